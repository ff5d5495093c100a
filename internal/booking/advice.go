package booking

import (
	"context"
	"slices"
	"time"

	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// worthChanging is the least by which two starts must differ for one to count as sooner.
const worthChanging = time.Minute

// Advice is a quote, with what would do better. A choice is nil if there is none.
type Advice struct {
	Quote
	// Sooner is promised an earlier start. Cheaper costs less, and starts no later.
	Sooner, Cheaper *Choice
	// Interruptible is the same request as a borrower, if that starts it now.
	Interruptible *Choice
}

// Choice is a request that differs from a quoted one in one way, and can be booked as it is.
type Choice struct {
	Alternative
	Quote Quote
	// MemoryMiB is, for another pool, that of its GPUs; zero if unknown.
	MemoryMiB int64
}

// Advise is Quote, and also looks for a sooner and a cheaper choice.
func (b *Bookings) Advise(ctx context.Context, actor access.Actor, in Input) (advice Advice, err error) {
	r, quote, err := b.resolveAndQuote(ctx, actor, in)
	if err != nil {
		return advice, err
	}
	advice.Quote = quote
	waits := r.Start == nil && !quote.StartsNow
	if waits && r.keptNearData() {
		if err := b.weigh(ctx, r, &advice, r.choice(Anywhere, func(in *Input) { in.DataNodes = nil })); err != nil {
			return advice, err
		}
	}
	if err := b.weighPools(ctx, r, &advice, waits); err != nil {
		return advice, err
	}
	if err := b.weighClasses(ctx, r, &advice); err != nil || !waits || quote.crowded {
		return advice, err
	}
	if err := b.weighFewerGPUs(ctx, r, &advice); err != nil || r.Interruptible {
		return advice, err
	}
	return advice, b.weigh(ctx, r, &advice, r.choice(Borrowing, func(in *Input) { in.Interruptible = true }))
}

func (r request) choice(differs Difference, change func(*Input)) Choice {
	return Choice{Alternative: r.alternative(differs, change)}
}

// weigh quotes a choice, and keeps it if it does better.
func (b *Bookings) weigh(ctx context.Context, r request, advice *Advice, c Choice) error {
	other, err := resolve(ctx, b.db, r.actor, c.Input)
	if err == nil {
		c.Quote, err = b.draftQuote(ctx, other)
	}
	if err == nil {
		place := advice.placeFor(c)
		if place == nil {
			return nil
		}
		if err = b.confirm(ctx, other, &c.Quote, advice.budgets); err == nil {
			*place = &c
		}
	}
	if problem.Is(err, problem.Internal) {
		return err
	}
	// What cannot be booked is no choice.
	return nil
}

// placeFor is where a choice belongs, or nil if it does no better. The first of equals stays.
func (advice *Advice) placeFor(c Choice) **Choice {
	soonest := advice.Quote
	if advice.Sooner != nil {
		soonest = advice.Sooner.Quote
	}
	switch {
	case c.Differs == Borrowing:
		if c.Quote.StartsNow {
			return &advice.Interruptible
		}
	case c.Differs != OtherClass && c.Quote.startsBefore(soonest):
		return &advice.Sooner
	case c.Differs != FewerGPUs && advice.Cheaper == nil && c.Quote.costsLess(advice.Quote) && c.Quote.Start != nil && !advice.startsBefore(c.Quote):
		return &advice.Cheaper
	}
	return nil
}

func (b *Bookings) weighPools(ctx context.Context, r request, advice *Advice, waits bool) error {
	pools, err := b.otherPools(ctx, r)
	if err != nil {
		return err
	}
	for _, pool := range pools {
		// A price is quicker to load than a plan.
		other, priced := r, advice.Quote
		other.pool = pool.Pool
		if err := b.cost(ctx, other, &priced); err != nil {
			return err
		}
		if !waits && (advice.Cheaper != nil || !priced.costsLess(advice.Quote)) {
			continue
		}
		c := r.choice(OtherPool, func(in *Input) { in.Pool = pool.Name })
		c.MemoryMiB = pool.MemoryMiB
		if err := b.weigh(ctx, r, advice, c); err != nil {
			return err
		}
	}
	return nil
}

// weighClasses tries the cheaper classes, from the highest rank down.
func (b *Bookings) weighClasses(ctx context.Context, r request, advice *Advice) error {
	classes, err := policy.ListClasses(ctx, b.db)
	if err != nil {
		return err
	}
	slices.SortStableFunc(classes, func(a, b policy.Class) int { return b.Rank - a.Rank })
	for _, class := range classes {
		if advice.Cheaper != nil || advice.Cost == nil || !class.PriceFactor.LessThan(r.class.PriceFactor) || !class.OpenTo(r.team.ID) {
			continue
		}
		c := r.choice(OtherClass, func(in *Input) { in.Class, in.Interruptible = class.Name, in.Interruptible || !class.Promise })
		if err := b.weigh(ctx, r, advice, c); err != nil {
			return err
		}
	}
	return nil
}

// weighFewerGPUs halves the request until it would be promised a start now.
func (b *Bookings) weighFewerGPUs(ctx context.Context, r request, advice *Advice) error {
	if r.GPUs == 1 || len(r.GPUUUIDs) > 0 || advice.Sooner != nil && advice.Sooner.Quote.StartsNow {
		return nil
	}
	gpus := r.GPUs / 2
	if err := b.askPlan(ctx, r, func(plan *schedule.Plan, planned planner.Request) error {
		for ; gpus > 0; gpus /= 2 {
			planned.GPUs = gpus
			if _, reason := plan.Prospect(planned); reason == nil {
				break
			}
		}
		return nil
	}); err != nil || gpus == 0 {
		return err
	}
	return b.weigh(ctx, r, advice, r.choice(FewerGPUs, func(in *Input) { in.GPUs = gpus }))
}

func (q Quote) startsBefore(other Quote) bool {
	return q.Start != nil && (other.Start == nil || !other.StartsNow && other.Start.Sub(*q.Start) >= worthChanging)
}

func (q Quote) costsLess(other Quote) bool {
	return q.Cost != nil && other.Cost != nil && q.Cost.LessThan(*other.Cost)
}
