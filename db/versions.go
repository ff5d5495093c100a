package db

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/pressly/goose/v3"

	"github.com/berth-gpu/berth/migrations"
)

// The tables in which the two lines of migrations record how far they have come.
const (
	SchemaVersionTable   = goose.DefaultTablename
	JobQueueVersionTable = "river_migration"
)

// Versions are the last of Berth's migrations, and of River's.
type Versions struct {
	Schema   int64 `json:"schema"`
	JobQueue int64 `json:"job_queue"`
}

// ReadVersions says how far a database has been migrated.
func ReadVersions(ctx context.Context, tx pgx.Tx) (v Versions, err error) {
	err = tx.QueryRow(ctx, "SELECT (SELECT max(version_id) FROM "+SchemaVersionTable+"), (SELECT max(version) FROM "+JobQueueVersionTable+")").
		Scan(&v.Schema, &v.JobQueue)
	return v, err
}

// schema is one line of migrations: where the database records it, and the
// last version that this program has.
type schema struct {
	name, table, column string
	known               int64
}

func ourSchema(known int64) schema {
	return schema{name: "schema", table: SchemaVersionTable, column: "version_id", known: known}
}

func jobQueueSchema(known int64) schema {
	return schema{name: "job queue", table: JobQueueVersionTable, column: "version", known: known}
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

// RequireMigrated fails unless the schema is this program's. It is for commands that must change nothing.
func RequireMigrated(ctx context.Context, pool *pgxpool.Pool) error {
	files, err := fs.Glob(migrations.Files, "*.sql")
	if err != nil {
		return err
	}
	known, err := goose.NumericComponent(files[len(files)-1])
	if err != nil {
		return err
	}
	found, err := ourSchema(known).version(ctx, pool)
	switch {
	case err != nil:
		return err
	case found == 0:
		return errors.New("this is not Berth's database, or no portal has run on it yet")
	case found != known:
		return fmt.Errorf("the database's schema is at version %d, and this release of Berth has %d; use the release that the portals run", found, known)
	}
	return nil
}
