package booking

import (
	"context"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/internal/site/budget"
)

// guardLimits refuses stored bookings that take a hard budget past its amount,
// or a service account past its limits.
func guardLimits(ctx context.Context, tx *change.Tx, teamID int64, bookingIDs ...int64) error {
	exceeded, err := budget.Guard(ctx, tx, teamID, bookingIDs...)
	switch {
	case err != nil:
		return err
	case exceeded != nil:
		return refuseForBudget(*exceeded)
	}
	return guardAccount(ctx, tx, bookingIDs)
}

// checkQuotedLimits holds a quote to the longest stay and to a service account's terms. That
// takes a dry run, so it is done only where one of them applies.
func (b *Bookings) checkQuotedLimits(ctx context.Context, r request) error {
	applies := r.class.Longest > 0 && r.Start != nil
	if !applies && r.actor.Kind == access.ServiceAccount {
		account, err := auth.LoadTerms(ctx, b.db, r.actor.ID)
		if err != nil {
			return err
		}
		applies = account.BindsBookings()
	}
	if !applies {
		return nil
	}
	return b.db.DryRun(ctx, r.actor, "booking.quote", func(tx *change.Tx) error {
		_, err := createOne(ctx, tx, r)
		return err
	})
}
