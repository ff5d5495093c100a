package fleet

import (
	"cmp"
	"context"
	"fmt"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/fleetdb"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// RenamePool gives a pool another name. Its bookings, quotas and rates go with it.
func RenamePool(ctx context.Context, tx *change.Tx, pool Pool, name string) (change.Outcome, error) {
	if err := cmp.Or(tx.Actor.RequireAdmin(), problem.CheckName("name", name)); err != nil || name == pool.Name {
		return change.Unchanged, err
	}
	if err := tx.Lock(ctx, change.LockPools); err != nil {
		return change.Unchanged, err
	}
	before := pool
	pool.Name = name
	switch err := fleetdb.New(tx).UpdatePool(ctx, pool.row()); {
	case change.IsDuplicate(err):
		return change.Unchanged, problem.Field("name", "there is already a pool %s", name)
	case err != nil:
		return change.Unchanged, fmt.Errorf("rename the pool: %w", err)
	}
	return change.Updated, tx.Audit(ctx, change.Event{Action: "pool.rename", Subject: "pool/" + name, Before: before, After: pool})
}
