package capacity

import (
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/capacitydb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
)

const (
	// settleTime is longer than any transaction that ends a booking, and than portals' clocks differ by.
	settleTime     = time.Hour
	bookingsAtOnce = 20_000
)

// SumDemand adds the bookings that are over to the hourly sums of demand. It
// only saves time: those that it has not reached are read from their rows.
func (c *Capacity) SumDemand(ctx context.Context, actor access.Actor) error {
	goal := c.db.Now().Add(-settleTime)
	// After a pause, bookings are still to be stored as having ended long ago.
	err := schedule.New(c.db).CatchUp(ctx)
	for until := (time.Time{}); until.Before(goal) && err == nil; {
		err = c.db.Do(ctx, actor, "demand.sum", func(tx *change.Tx) (err error) {
			if err := actor.RequireAdmin(); err != nil {
				return err
			}
			if err := change.PrepareToAddUp(ctx, tx); err != nil {
				return err
			}
			q := capacitydb.New(tx)
			if until, err = q.LockDemandSummed(ctx); err == nil && until.Before(goal) {
				until, err = q.SumDemand(ctx, until, goal, bookingsAtOnce)
			}
			if err != nil {
				return fmt.Errorf("add up demand: %w", err)
			}
			return nil
		})
	}
	return err
}
