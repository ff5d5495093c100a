package booking

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/internal/booking/approval"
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
	// Quota and PersonCap are how these would stand during its promise; nil if there is no such limit, or no promise.
	Quota, PersonCap *planner.Allowance
	// DataNodes are those of the request's to which it would be kept.
	DataNodes []string
	// Approval is nil unless a rule covers it. Then the times are those of an approval at once.
	Approval *approval.Need

	// These spare the quotes that it is compared with some work. crowded says that the pool has no idle GPU.
	crowded  bool
	settings org.Settings
	budgets  *budget.Standing
}

// Quote answers a request as Create would, refusal included, and stores nothing.
func (b *Bookings) Quote(ctx context.Context, actor access.Actor, in Input) (Quote, error) {
	_, quote, err := b.resolveAndQuote(ctx, actor, in)
	return quote, err
}

func (b *Bookings) resolveAndQuote(ctx context.Context, actor access.Actor, in Input) (request, Quote, error) {
	r, err := resolve(ctx, b.db, actor, in)
	if err != nil {
		return r, Quote{}, b.db.Check(ctx, actor, "booking.quote", err)
	}
	quote, err := b.quote(ctx, r)
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		return r, Quote{}, b.withAlternatives(ctx, r, refusal)
	}
	return r, quote, err
}

func (b *Bookings) quote(ctx context.Context, r request) (Quote, error) {
	quote, err := b.draftQuote(ctx, r)
	if err == nil {
		err = b.confirm(ctx, r, &quote, nil)
	}
	return quote, err
}

// draftQuote has the times and the cost, which is enough to compare it with another.
func (b *Bookings) draftQuote(ctx context.Context, r request) (quote Quote, err error) {
	if err := b.askPlan(ctx, r, func(plan *schedule.Plan, planned planner.Request) error {
		crowded := !plan.HasIdle()
		if reason := plan.Book(planned); reason != nil {
			return r.scene().refuse(*reason, plan.Now().UTC())
		}
		quote = timesOf(plan.Plan, r)
		quote.Quota, quote.PersonCap = plan.Allowances(quoteID)
		quote.crowded, quote.settings = crowded, plan.Settings
		return nil
	}); err != nil {
		return quote, err
	}
	if r.keptNearData() {
		quote.DataNodes = r.wish.Nodes
	}
	err = b.cost(ctx, r, &quote)
	return quote, err
}

// askPlan puts a question about a request to its pool's plan.
func (b *Bookings) askPlan(ctx context.Context, r request, question func(*schedule.Plan, planner.Request) error) error {
	return b.schedule.Ask(ctx, r.pool.ID, func(plan *schedule.Plan) error {
		planned, err := r.in(plan)
		if err != nil {
			return err
		}
		return question(plan, planned)
	})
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

func (b *Bookings) quotedTime(r request, quote *Quote) period.Interval {
	return pricedTime(*cmp.Or(quote.Start, new(b.db.Now())), r.duration)
}

// cost sets the cost of a quote that has its start.
func (b *Bookings) cost(ctx context.Context, r request, quote *Quote) error {
	tariff, err := pricing.LoadTariff(ctx, b.db, r.pool.ID, quote.settings)
	if err != nil {
		return err
	}
	during := b.quotedTime(r, quote)
	quote.GPUSeconds, quote.Currency, quote.Cost = during.Seconds()*int64(r.GPUs), quote.settings.Currency, nil
	if cost, priced := tariff.Estimate(during, r.GPUs, r.use()); priced {
		quote.Cost = &cost
	}
	return nil
}

// confirm refuses a draft that a limit outside the plan would, and adds the need for approval and the budget.
// The team's budgets are loaded if they are nil.
func (b *Bookings) confirm(ctx context.Context, r request, quote *Quote, budgets *budget.Standing) (err error) {
	if err := b.checkQuotedLimits(ctx, r); err != nil {
		return err
	}
	c := r.approvalCase()
	c.Cost, c.Currency = quote.Cost, quote.Currency
	if quote.Approval, err = approval.Needed(ctx, b.db, c); err != nil {
		return err
	}
	if quote.budgets = budgets; budgets == nil {
		if quote.budgets, err = budget.LoadStanding(ctx, b.db, r.team.ID, b.db.Now()); err != nil {
			return err
		}
	}
	during := b.quotedTime(r, quote)
	if r.duration == period.Open {
		during.To = planner.Forever.UTC()
	}
	quote.Budget, err = quote.budgets.After(ctx, budget.Commitment{
		PoolID: r.pool.ID, Project: r.Project, ClassFactor: r.class.PriceFactor, Holds: []budget.Hold{{Interval: during, GPUs: r.GPUs, Borrowed: !r.class.Promise}},
	})
	if err == nil && quote.Budget != nil && quote.Budget.Exceeded() {
		return refuseForBudget(*quote.Budget)
	}
	return err
}
