package booking

import (
	"context"
	"fmt"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// Extension is an edit that would be accepted in place of a refused one.
type Extension struct {
	EditInput
	// By is the time that it adds; period.Open if it takes the end away.
	By time.Duration
	// Cost is that of the added time, or of its first 30 days if it has no end. It is nil if some of that is unpriced.
	Cost     *decimal.Decimal
	Currency money.Currency
}

// withExtensions holds a refusal's extensions, which the planner has found, to hard budgets, and prices them.
func (b *Bookings) withExtensions(ctx context.Context, actor access.Actor, id int64, refusal *Refusal) error {
	was, err := get(ctx, b.db, actor, id)
	if err != nil {
		return err
	}
	hard, err := b.hasHardBudget(ctx, was.TeamID)
	if err != nil {
		return err
	}
	var kept []Extension
	for _, e := range refusal.Edits {
		if e.By, err = period.ParseDuration(*e.Duration); err != nil {
			return fmt.Errorf("read an extension: %w", err)
		}
		if e.By != period.Open {
			e.By -= was.Duration
		}
		if hard {
			if e, err = b.affordable(ctx, actor, was, e); err != nil {
				return err
			}
		}
		// Borrowing is no use for less time than can be promised.
		if e.By <= 0 || len(kept) > 0 && e.By <= kept[0].By {
			continue
		}
		if err := b.priceExtension(ctx, was, &e); err != nil {
			return err
		}
		kept = append(kept, e)
	}
	refusal.Edits = kept
	return refusal
}

// affordable shortens an extension, in whole minutes, to what hard budgets allow. That may be nothing.
func (b *Bookings) affordable(ctx context.Context, actor access.Actor, was Booking, e Extension) (Extension, error) {
	if fits, err := b.wouldAccept(ctx, actor, was, e.EditInput); fits || err != nil {
		return e, err
	}
	by := func(minutes int64) Extension {
		more := time.Duration(minutes) * time.Minute
		return Extension{EditInput: EditInput{Duration: new(period.FormatDuration(was.Duration + more)), Overtime: e.Overtime}, By: more}
	}
	most, tooMany := int64(0), int64(min(e.By, furthestStart)/time.Minute)
	for tooMany-most > 1 {
		minutes := (most + tooMany) / 2
		switch fits, err := b.wouldAccept(ctx, actor, was, by(minutes).EditInput); {
		case err != nil:
			return e, err
		case fits:
			most = minutes
		default:
			tooMany = minutes
		}
	}
	return by(most), nil
}

// wouldAccept tries an edit against the plan and the budgets, and keeps nothing.
func (b *Bookings) wouldAccept(ctx context.Context, actor access.Actor, was Booking, in EditInput) (bool, error) {
	err := b.db.DryRun(ctx, actor, "booking.quote", func(tx *change.Tx) error {
		plan, err := schedule.Open(ctx, tx, was.PoolID)
		if err != nil {
			return err
		}
		if err := replan(ctx, tx, plan, was, in); err != nil {
			return err
		}
		if err := plan.Save(ctx, tx); err != nil {
			return err
		}
		return guardLimits(ctx, tx, was.TeamID, was.ID)
	})
	if problem.Is(err, problem.Internal) {
		return false, err
	}
	return err == nil, nil
}

// otherExtensions finds what could be had in place of a refused extension. It
// tries them on the plan, which the refusal has made worthless anyway.
func otherExtensions(plan *schedule.Plan, b planner.Booking, refused planner.Edit) []EditInput {
	if refused.Overtime || refused.GPUs != b.GPUs || refused.Start != b.Start || refused.Duration <= b.Duration {
		return nil
	}
	total := func(s planner.Seconds) *string { return new(period.FormatDuration(schedule.Duration(s))) }
	var edits []EditInput
	if fits, _ := longestExtension(plan, b, min(refused.Duration, schedule.Seconds(furthestStart))-b.Duration); fits > 0 {
		edits = append(edits, EditInput{Duration: total(b.Duration + fits)})
	}
	if refused.Overtime = true; b.Run != nil && plan.Edit(b.ID, refused) == nil {
		edits = append(edits, EditInput{Duration: total(refused.Duration), Overtime: true})
	}
	return edits
}
