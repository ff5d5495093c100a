package change

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Survey is Snapshot for queries that add up many rows.
func (d *DB) Survey(ctx context.Context, fn func(pgx.Tx) error) error {
	return d.Snapshot(ctx, func(tx pgx.Tx) error {
		if err := PrepareToAddUp(ctx, tx); err != nil {
			return err
		}
		return fn(tx)
	})
}

// PrepareToAddUp sets Postgres up for such queries until the transaction ends. Compiling one, or starting
// workers for it, takes longer than running it, and a plan that is made without its interval reads whole tables.
func PrepareToAddUp(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, `SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL plan_cache_mode = force_custom_plan;
		SET LOCAL work_mem = '32MB'; SET LOCAL random_page_cost = 1.1`)
	if err != nil {
		return fmt.Errorf("prepare to add up: %w", err)
	}
	return nil
}
