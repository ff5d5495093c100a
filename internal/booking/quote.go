package booking

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/site/budget"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

// quoteID is younger than every booking, as the quoted one would be.
const quoteID planner.BookingID = math.MaxInt64

// Quote is what a request would get if it were sent now.
type Quote struct {
	// Start is nil if none is in sight, End also if the booking has no end.
	Start, End *time.Time
	// PromisedStart is nil without a promise. It is later than Start for a borrower.
	PromisedStart *time.Time
	StartsNow     bool
	Borrowed      bool
	// Reason says why it would wait.
	Reason *Reason
	// GPUSeconds and Cost are those of the first 30 days if the booking has no end.
	GPUSeconds int64
	// Cost is nil if some of the time is unpriced.
	Cost     *decimal.Decimal
	Currency money.Currency
	// Budget is how the tightest budget that it draws on would stand afterwards; nil if there is none.
	Budget *budget.Status
}

// Quote answers a request as Create would, refusal included, and stores nothing.
func (b *Bookings) Quote(ctx context.Context, actor access.Actor, in Input) (Quote, error) {
	r, err := resolve(ctx, b.db, actor, in)
	if err != nil {
		return Quote{}, b.db.Check(ctx, actor, "booking.quote", err)
	}
	quote, err := b.quote(ctx, r)
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		return Quote{}, b.withAlternatives(ctx, r, refusal)
	}
	return quote, err
}

func (b *Bookings) quote(ctx context.Context, r request) (Quote, error) {
	plan, planned, err := b.preview(ctx, r)
	if err != nil {
		return Quote{}, err
	}
	if reason := plan.Book(planned); reason != nil {
		return Quote{}, r.scene().refuse(*reason, plan.Now().UTC())
	}
	if err := checkQuotedStay(ctx, b, r); err != nil {
		return Quote{}, err
	}
	quote := timesOf(plan.Plan, r)
	return quote, b.price(ctx, r, plan.Settings, &quote)
}

func (b *Bookings) preview(ctx context.Context, r request) (*schedule.Plan, planner.Request, error) {
	plan, err := b.schedule.Preview(ctx, r.pool.ID)
	if err != nil {
		return nil, planner.Request{}, err
	}
	planned, err := r.in(plan)
	return plan, planned, err
}

func timesOf(plan *planner.Plan, r request) Quote {
	var quote Quote
	booked, _ := plan.Booking(quoteID)
	start := planner.Forever
	if booked.Promise != nil {
		start, quote.PromisedStart = booked.Promise.Start, schedule.TimeOrNil(booked.Promise.Start)
	}
	for _, wait := range plan.Waits(quoteID) {
		if wait.Booking == quoteID {
			start, quote.Reason = wait.Expected, new(r.scene().explain(wait.Reason))
		}
	}
	if run := booked.Run; run != nil {
		start, quote.StartsNow, quote.Borrowed = run.Start, true, run.Borrowed
		if !run.Borrowed {
			quote.PromisedStart = schedule.TimeOrNil(run.Start)
		}
	}
	quote.Start, quote.End = schedule.TimeOrNil(start), schedule.TimeOrNil(start.Add(booked.Duration))
	return quote
}

func (b *Bookings) price(ctx context.Context, r request, settings org.Settings, quote *Quote) error {
	tariff, err := pricing.LoadTariff(ctx, b.db, r.pool.ID, settings)
	if err != nil {
		return err
	}
	start, length := b.db.Now(), r.duration
	if quote.Start != nil {
		start = *quote.Start
	}
	if length == period.Open {
		length = 30 * 24 * time.Hour
	}
	during := period.Interval{From: start, To: start.Add(length)}
	quote.GPUSeconds, quote.Currency = during.Seconds()*int64(r.GPUs), settings.Currency
	use := pricing.Use{ClassFactor: &r.class.PriceFactor, Borrowed: !r.class.Promise}
	if cost, priced := tariff.Estimate(during, r.GPUs, use); priced {
		quote.Cost = &cost
	}
	if r.duration == period.Open {
		during.To = planner.Forever.UTC()
	}
	quote.Budget, err = budget.After(ctx, b.db, r.team.ID, b.db.Now(), budget.Commitment{
		PoolID: r.pool.ID, Project: r.Project, ClassFactor: r.class.PriceFactor, Holds: []budget.Hold{{Interval: during, GPUs: r.GPUs, Borrowed: use.Borrowed}},
	})
	if err == nil && quote.Budget != nil && quote.Budget.Exceeded() {
		return refuseForBudget(*quote.Budget)
	}
	return err
}
