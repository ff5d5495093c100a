package db

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Builder runs the migrations in a Postgres schema of its own, beside the live
// one, and can stop at an earlier release. It takes no lock.
type Builder struct {
	// Pool finds that schema first, and makes its tables there.
	Pool *pgxpool.Pool
	*migrator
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
	m, err := newMigrator(pool, schema)
	if err != nil {
		pool.Close()
		return nil, err
	}
	return &Builder{pool, m}, nil
}

// Close ends its connections.
func (b *Builder) Close() {
	b.close()
	b.Pool.Close()
}
