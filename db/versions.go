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

// LockSchema keeps others from migrating, and so any portal from starting, until unlock is called.
func LockSchema(ctx context.Context, pool *pgxpool.Pool) (unlock func(), err error) {
	return lockSchema(ctx, pool)
}

// Builder runs the migrations in a Postgres schema of its own, beside the live
// one, and can stop at an earlier release. It takes no lock.
type Builder struct {
	// Pool finds that schema first, and makes its tables there.
	Pool *pgxpool.Pool

	ours   *goose.Provider
	rivers *rivermigrate.Migrator[pgx.Tx]
}

// NewBuilder connects as live does. Extensions are looked for in the schema home.
func NewBuilder(ctx context.Context, live *pgxpool.Pool, schema, home string) (*Builder, error) {
	config := live.Config()
	config.ConnConfig.RuntimeParams["search_path"] = pgx.Identifier{schema}.Sanitize() + "," + pgx.Identifier{home}.Sanitize()
	config.ConnConfig.RuntimeParams["statement_timeout"] = "0"
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	b := &Builder{Pool: pool}
	var errs [2]error
	b.ours, errs[0] = goose.NewProvider(goose.DialectPostgres, stdlib.OpenDBFromPool(pool), migrations.Files,
		goose.WithTableName(schema+"."+SchemaVersionTable))
	b.rivers, errs[1] = rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Schema: schema, Logger: slog.New(slog.DiscardHandler)})
	if err := errors.Join(errs[:]...); err != nil {
		pool.Close()
		return nil, fmt.Errorf("read the migrations: %w", err)
	}
	return b, nil
}

// Latest is where this program's migrations end.
func (b *Builder) Latest() Versions {
	sources, versions := b.ours.ListSources(), b.rivers.AllVersions()
	return Versions{Schema: sources[len(sources)-1].Version, JobQueue: int64(versions[len(versions)-1].Version)}
}

// MigrateTo runs the migrations up to and including those versions.
func (b *Builder) MigrateTo(ctx context.Context, v Versions) error {
	opts := &rivermigrate.MigrateOpts{TargetVersion: int(v.JobQueue)}
	if v.JobQueue == b.Latest().JobQueue {
		opts = nil // River refuses a target that has been reached.
	}
	if _, err := b.rivers.Migrate(ctx, rivermigrate.DirectionUp, opts); err != nil {
		return fmt.Errorf("migrate the job queue: %w", err)
	}
	if _, err := b.ours.UpTo(ctx, v.Schema); err != nil {
		return fmt.Errorf("migrate the database: %w", err)
	}
	return nil
}

// Close ends its connections.
func (b *Builder) Close() {
	_ = b.ours.Close() // That only hands connections back to the pool.
	b.Pool.Close()
}
