package chargeback

import (
	"context"
	"fmt"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/ledger"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

// Post brings the ledger in line with the spans, imports and rates, a dirty day at a time.
func (c *Chargeback) Post(ctx context.Context, actor access.Actor) error {
	if err := c.locked(ctx, actor, "charge.post", func(tx *change.Tx, _ ledger.Books) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		return markChanged(ctx, tx)
	}); err != nil {
		return err
	}
	days, err := ledger.DirtyDays(ctx, c.db)
	// The newest come first, so that this month does not wait behind an imported or repriced year.
	for i := len(days) - 1; i >= 0 && err == nil; i-- {
		err = c.locked(ctx, actor, "charge.post", func(tx *change.Tx, books ledger.Books) error { return post(ctx, tx, books, days[i]) })
	}
	return err
}

func post(ctx context.Context, tx *change.Tx, books ledger.Books, day ledger.Day) error {
	shifts := []int{0}
	if books.ZonesDiffer() {
		// Days are marked by today's zone, and in a closed month's the same hours may lie on the day before or after.
		shifts = []int{-1, 0, 1}
	}
	for _, shift := range shifts {
		day := ledger.Day{PoolID: day.PoolID, Date: day.Date.AddDate(0, 0, shift)}
		dues, err := dueOn(ctx, tx, books, day)
		if err != nil {
			return err
		}
		if err := books.Settle(ctx, tx, day, dues); err != nil {
			return err
		}
	}
	return nil
}

// markChanged marks the days whose charges have changed though their spans have not.
func markChanged(ctx context.Context, tx *change.Tx) error {
	if err := ledger.FindTeams(ctx, tx); err != nil {
		return fmt.Errorf("find the teams of those who had none: %w", err)
	}
	pools, err := pricing.TakeRepriced(ctx, tx)
	for i := 0; i < len(pools) && err == nil; i++ {
		err = ledger.MarkCharged(ctx, tx, pools[i])
	}
	return err
}

// postUpTo posts the dirty days of a month, and the day on either side.
func postUpTo(ctx context.Context, tx *change.Tx, books ledger.Books, month period.Month) error {
	if err := markChanged(ctx, tx); err != nil {
		return err
	}
	days, err := ledger.DirtyDays(ctx, tx)
	for i := 0; i < len(days) && err == nil; i++ {
		if date := days[i].Date; !date.Before(month.First().AddDate(0, 0, -1)) && !date.After(month.Add(1).First()) {
			err = post(ctx, tx, books, days[i])
		}
	}
	return err
}
