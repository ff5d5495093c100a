package booking

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/budget"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/pricing"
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
	budgets, err := budget.List(ctx, b.db, was.TeamID)
	if err != nil {
		return err
	}
	hard := slices.ContainsFunc(budgets, func(b budget.Budget) bool { return b.Hard })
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
	by := func(minutes time.Duration) Extension {
		more := minutes * time.Minute
		return Extension{EditInput: EditInput{Duration: new(period.FormatDuration(was.Duration + more)), Overtime: e.Overtime}, By: more}
	}
	most, tooMany := time.Duration(0), min(e.By, furthestStart)/time.Minute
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
		return guardBudget(ctx, tx, was.TeamID, was.ID)
	})
	if problem.Is(err, problem.Internal) {
		return false, err
	}
	return err == nil, nil
}

func (b *Bookings) priceExtension(ctx context.Context, was Booking, e *Extension) error {
	factor, err := bookingdb.New(b.db).PriceFactor(ctx, was.ID)
	if err != nil {
		return fmt.Errorf("load the booking's price factor: %w", err)
	}
	settings, err := org.LoadSettings(ctx, b.db)
	if err != nil {
		return err
	}
	tariff, err := pricing.LoadTariff(ctx, b.db, was.PoolID, settings)
	if err != nil {
		return err
	}
	e.Currency = settings.Currency
	during := pricedTime(*cmp.Or(was.End, new(b.db.Now())), e.By)
	if cost, priced := tariff.Estimate(during, was.GPUs, pricing.Use{ClassFactor: &factor, Borrowed: e.Overtime}); priced {
		e.Cost = &cost
	}
	return nil
}
