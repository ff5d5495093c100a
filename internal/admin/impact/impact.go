// Package impact makes changes to the fleet that touch bookings, and shows beforehand whom they touch.
package impact

import (
	"context"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
)

// Impact has the operations whose effect can be previewed.
type Impact struct {
	db *change.DB
}

// New makes an Impact.
func New(db *change.DB) *Impact { return &Impact{db: db} }

// advance brings plans up to date, and returns their bookings.
func advance(ctx context.Context, tx *change.Tx, poolIDs []int64) (bookings []planner.Booking, err error) {
	for _, id := range poolIDs {
		plan, err := schedule.Open(ctx, tx, id)
		if err != nil {
			return nil, err
		}
		if err := plan.Save(ctx, tx); err != nil {
			return nil, err
		}
		bookings = append(bookings, plan.Bookings()...)
	}
	return bookings, nil
}

// lockAsAdmin locks every plan: GPUs may change pools, which no booking may race with.
func lockAsAdmin(ctx context.Context, tx *change.Tx) error {
	if err := tx.Actor.RequireAdmin(); err != nil {
		return err
	}
	return schedule.Lock(ctx, tx, 0)
}

// do runs a change, and rolls it back if it is a dry run.
func (i *Impact) do(ctx context.Context, actor access.Actor, action string, dryRun bool, fn func(*change.Tx) error) error {
	if dryRun {
		return i.db.DryRun(ctx, actor, action, fn)
	}
	return i.db.Do(ctx, actor, action, fn)
}
