package db

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/berth-gpu/berth/migrations"
)

// ErrNewer is what Migrate's error wraps when a later release has already
// migrated the database.
var ErrNewer = errors.New("the database is newer than this program")

const (
	migrationLock = 0x6265727468 // "berth"
	lockRetry     = 100 * time.Millisecond
)

// Migrate brings River's schema and Berth's up to date. Any number of portals
// may call it at once: one migrates while the others wait. If either schema is
// newer than this program, it changes nothing.
func Migrate(ctx context.Context, pool *pgxpool.Pool) error {
	sqlDB := stdlib.OpenDBFromPool(pool)
	defer sqlDB.Close()
	ours, err := goose.NewProvider(goose.DialectPostgres, sqlDB, migrations.Files)
	if err != nil {
		return fmt.Errorf("read the migrations: %w", err)
	}
	rivers, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return fmt.Errorf("read the job queue's migrations: %w", err)
	}

	unlock, err := lockSchema(ctx, pool)
	if err != nil {
		return fmt.Errorf("lock the database for migration: %w", err)
	}
	defer unlock()

	for _, s := range schemas(ours, rivers) {
		if err := s.refuseNewer(ctx, pool); err != nil {
			return err
		}
	}
	if _, err := rivers.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return fmt.Errorf("migrate the job queue: %w", err)
	}
	if _, err := ours.Up(ctx); err != nil {
		return fmt.Errorf("migrate the database: %w", err)
	}
	return nil
}

// lockSchema holds an advisory lock in a transaction of its own. That works
// through PgBouncer, and takes no connection from a pool that may have only one.
func lockSchema(ctx context.Context, pool *pgxpool.Pool) (unlock func(), err error) {
	conn, err := pgx.ConnectConfig(ctx, pool.Config().ConnConfig)
	if err != nil {
		return nil, err
	}
	// Closing the connection ends the transaction, and so the lock.
	unlock = func() { _ = conn.Close(context.WithoutCancel(ctx)) }
	if err := awaitLock(ctx, conn); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// awaitLock polls, because a statement that waited would hold a snapshot, and
// the migrating portal's CREATE INDEX CONCURRENTLY would wait for that in turn.
func awaitLock(ctx context.Context, conn *pgx.Conn) error {
	const begin = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 0"
	for {
		if _, err := conn.Exec(ctx, begin); err != nil {
			return err
		}
		var locked bool
		err := conn.QueryRow(ctx, "SELECT pg_try_advisory_xact_lock($1)", pgx.QueryExecModeSimpleProtocol, migrationLock).Scan(&locked)
		if err != nil || locked {
			return err
		}
		// Behind PgBouncer an open transaction keeps a server connection, which the migrating portal may need.
		if _, err := conn.Exec(ctx, "ROLLBACK"); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(lockRetry):
		}
	}
}

// schema is one line of migrations: where the database records it, and the
// last version that this program has.
type schema struct {
	name, table, column string
	known               int64
}

func schemas(ours *goose.Provider, rivers *rivermigrate.Migrator[pgx.Tx]) []schema {
	sources, versions := ours.ListSources(), rivers.AllVersions()
	return []schema{
		ourSchema(sources[len(sources)-1].Version),
		{name: "job queue", table: "river_migration", column: "version", known: int64(versions[len(versions)-1].Version)},
	}
}

func ourSchema(known int64) schema {
	return schema{name: "schema", table: goose.DefaultTablename, column: "version_id", known: known}
}

func (s schema) version(ctx context.Context, pool *pgxpool.Pool) (found int64, err error) {
	var exists bool
	err = pool.QueryRow(ctx, "SELECT to_regclass($1) IS NOT NULL", s.table).Scan(&exists)
	if err == nil && exists {
		err = pool.QueryRow(ctx, "SELECT coalesce(max("+s.column+"), 0) FROM "+s.table).Scan(&found)
	}
	if err != nil {
		return 0, fmt.Errorf("read the version of the database's %s: %w", s.name, err)
	}
	return found, nil
}

func (s schema) refuseNewer(ctx context.Context, pool *pgxpool.Pool) error {
	found, err := s.version(ctx, pool)
	if err != nil {
		return err
	}
	if found > s.known {
		return fmt.Errorf("%w: its %s is at version %d, and this release of Berth knows only up to %d; "+
			"run the later release, or restore a backup from before the upgrade", ErrNewer, s.name, found, s.known)
	}
	return nil
}
