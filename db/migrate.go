package db

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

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

// Migrate brings River's schema and Berth's up to date. Any number of portals
// may call it at once: one migrates while the others wait. If either schema is
// newer than this program, it changes nothing.
func Migrate(ctx context.Context, pool *pgxpool.Pool) error {
	m, err := newMigrator(pool, "")
	if err != nil {
		return err
	}
	defer m.close()

	unlock, err := LockSchema(ctx, pool)
	if err != nil {
		return fmt.Errorf("lock the database for migration: %w", err)
	}
	defer unlock()

	latest := m.Latest()
	for _, s := range []schema{ourSchema(latest.Schema), jobQueueSchema(latest.JobQueue)} {
		if err := s.refuseNewer(ctx, pool); err != nil {
			return err
		}
	}
	return m.MigrateTo(ctx, latest)
}

// migrator runs both lines of migrations, River's and Berth's.
type migrator struct {
	ours   *goose.Provider
	rivers *rivermigrate.Migrator[pgx.Tx]
}

// newMigrator works in the named Postgres schema, or without a name in the pool's own.
func newMigrator(pool *pgxpool.Pool, in string) (*migrator, error) {
	table := SchemaVersionTable
	if in != "" {
		table = in + "." + table
	}
	rivers, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Schema: in, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, fmt.Errorf("read the job queue's migrations: %w", err)
	}
	sqlDB := stdlib.OpenDBFromPool(pool)
	ours, err := goose.NewProvider(goose.DialectPostgres, sqlDB, migrations.Files, goose.WithTableName(table))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("read the migrations: %w", err), sqlDB.Close())
	}
	return &migrator{ours, rivers}, nil
}

// close only hands connections back to the pool.
func (m *migrator) close() { _ = m.ours.Close() }

// Latest is where this program's migrations end.
func (m *migrator) Latest() Versions {
	sources, versions := m.ours.ListSources(), m.rivers.AllVersions()
	return Versions{Schema: sources[len(sources)-1].Version, JobQueue: int64(versions[len(versions)-1].Version)}
}

// MigrateTo runs the migrations up to and including those versions.
func (m *migrator) MigrateTo(ctx context.Context, v Versions) error {
	opts := &rivermigrate.MigrateOpts{TargetVersion: int(v.JobQueue)}
	if v.JobQueue == m.Latest().JobQueue {
		opts = nil // River refuses a target that has been reached.
	}
	if _, err := m.rivers.Migrate(ctx, rivermigrate.DirectionUp, opts); err != nil {
		return fmt.Errorf("migrate the job queue: %w", err)
	}
	if _, err := m.ours.UpTo(ctx, v.Schema); err != nil {
		return fmt.Errorf("migrate the database: %w", err)
	}
	return nil
}
