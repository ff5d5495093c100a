package booking

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/policy"
)

const (
	// otherPoolsTried bounds the plans that one refusal or quote loads.
	otherPoolsTried  = 4
	mostAlternatives = 3
)

// Refusal is the error of a request that cannot be promised.
type Refusal struct { //nolint:errname // A refusal is an answer, and goes by that word everywhere.
	Reason Reason
	// Alternatives are up to three requests that would be accepted now.
	Alternatives []Alternative
	// Edits are, for a refused extension, those that would be accepted: a
	// shorter one, and going on as a borrower.
	Edits []Extension
	// Clashes are, for a series, the occurrences that do not fit. Reason is the first one's.
	Clashes []Clash
	problem *problem.Error
}

// Alternative is a request that differs from a refused one in one way.
type Alternative struct {
	Differs Difference
	Input
}

// Difference is the way in which an Alternative differs.
type Difference string

// The differences.
const (
	OtherTime Difference = "time"
	FewerGPUs Difference = "gpus"
	OtherPool Difference = "pool"
	// Borrowing is for a request that is larger than its quota.
	Borrowing Difference = "interruptible"
	// Anywhere is for a request that is kept to the nodes that its data is on.
	Anywhere Difference = "anywhere"
	// OtherClass is only ever a cheaper choice.
	OtherClass Difference = "class"
)

func (r *Refusal) Error() string { return r.problem.Error() }

// Unwrap gives the refusal's code to whatever presents problems.
func (r *Refusal) Unwrap() error { return r.problem }

func (s scene) refuse(reason planner.Reason, now time.Time) *Refusal {
	refusal := &Refusal{Reason: s.explain(reason)}
	if until := refusal.Reason.Until; until != nil {
		refusal.Reason.Text += " It would fit from " + schedule.Moment(nextMinute(*until), now, s.zone) + "."
	}
	refusal.problem = problem.New(refusal.Reason.code(), "%s", refusal.Reason.Text)
	return refusal
}

// withAlternatives tries each alternative on the plan as it stands, so that all
// that it offers can really be booked.
func (b *Bookings) withAlternatives(ctx context.Context, r request, refusal *Refusal) error {
	var gpus int
	if err := b.askPlan(ctx, r, func(plan *schedule.Plan, planned planner.Request) error {
		refusal.Alternatives, gpus = r.alternativesIn(plan, planned), plan.MostGPUs(planned)
		return nil
	}); err != nil {
		return err
	}
	if refusal.Reason.Cause == OverBudget {
		gpus = b.affordableGPUs(ctx, r)
	}
	if gpus > 0 {
		refusal.Alternatives = append(refusal.Alternatives, r.alternative(FewerGPUs, func(in *Input) { in.GPUs = gpus }))
	}
	pool, err := b.otherPool(ctx, r)
	if err != nil {
		return err
	}
	if pool != "" {
		refusal.Alternatives = append(refusal.Alternatives, r.alternative(OtherPool, func(in *Input) { in.Pool = pool }))
	}
	hard, err := b.hasHardBudget(ctx, r.team.ID)
	if err != nil {
		return err
	}
	// The planner knows nothing of the longest duration or of budgets.
	refusal.Alternatives = slices.DeleteFunc(refusal.Alternatives, func(a Alternative) bool {
		other := r
		other.Start = a.Start
		return a.Differs == OtherTime && b.checkQuotedLimits(ctx, other) != nil || hard && b.overBudget(ctx, r, a) ||
			r.actor.Kind == access.ServiceAccount && b.try(ctx, r, a.Input) != nil
	})
	refusal.Alternatives = refusal.Alternatives[:min(len(refusal.Alternatives), mostAlternatives)]
	return refusal
}

func (r request) alternative(differs Difference, change func(*Input)) Alternative {
	in := r.Input
	change(&in)
	return Alternative{differs, in}
}

// alternativesIn finds those with the same pool and size that the plan admits.
func (r request) alternativesIn(plan *schedule.Plan, planned planner.Request) (found []Alternative) {
	borrower, anywhere := planned, planned
	borrower.Interruptible, anywhere.Wish.Nodes = true, nil
	if r.Start != nil {
		if start, exists := nearestStart(plan, planned); exists {
			found = append(found, r.alternative(OtherTime, func(in *Input) { in.Start = &start }))
		}
	} else if !r.Interruptible && plan.Admits(borrower) {
		found = append(found, r.alternative(Borrowing, func(in *Input) { in.Interruptible = true }))
	}
	if r.keptNearData() && plan.Admits(anywhere) {
		found = append(found, r.alternative(Anywhere, func(in *Input) { in.DataNodes = nil }))
	}
	return found
}

// nearestStart is within the horizon, and in a whole minute if that fits too, since people pick those.
func nearestStart(plan *schedule.Plan, planned planner.Request) (time.Time, bool) {
	start, found := plan.NearestStart(planned)
	if !found {
		return time.Time{}, false
	}
	rounded := planned
	if rounded.Start = planner.At(nextMinute(start.UTC())); rounded.Start != planned.Start && plan.Admits(rounded) {
		start = rounded.Start
	}
	_, err := fixedStart(start.UTC(), plan)
	return start.UTC(), err == nil
}

// otherPools are those that might stand in for r's, first the one whose GPUs
// have the nearest amount of memory that is no less.
func (b *Bookings) otherPools(ctx context.Context, r request) ([]fleet.Stock, error) {
	// Listing them counts every GPU.
	if others, err := bookingdb.New(b.db).HasOtherPools(ctx, r.pool.ID); err != nil || !others || len(r.GPUUUIDs) > 0 {
		return nil, err
	}
	pools, err := fleet.ListPools(ctx, b.db)
	if err != nil {
		return nil, err
	}
	var memory int64
	if i := slices.IndexFunc(pools, func(p fleet.Stock) bool { return p.ID == r.pool.ID }); i >= 0 {
		memory = pools[i].MemoryMiB
	}
	pools = slices.DeleteFunc(pools, func(p fleet.Stock) bool { return p.ID == r.pool.ID || p.GPUs < r.GPUs || p.WalkUp })
	slices.SortStableFunc(pools, func(a, b fleet.Stock) int {
		return cmp.Or(cmp.Compare(min(b.MemoryMiB, memory), min(a.MemoryMiB, memory)), cmp.Compare(a.MemoryMiB, b.MemoryMiB))
	})
	return pools[:min(len(pools), otherPoolsTried)], nil
}

// otherPool names the first of otherPools that would accept r. It is empty if there is none.
func (b *Bookings) otherPool(ctx context.Context, r request) (string, error) {
	pools, err := b.otherPools(ctx, r)
	if err != nil {
		return "", err
	}
	for _, pool := range pools {
		r.pool = pool.Pool
		if err := policy.RequireAccess(ctx, b.db, r.pool, r.team, r.class); problem.Is(err, problem.Forbidden) {
			continue
		} else if err != nil {
			return "", err
		}
		if r.wish, err = resolveWish(ctx, b.db, r.Input, r.pool); err != nil {
			return "", err
		}
		admitted := false
		if err := b.askPlan(ctx, r, func(plan *schedule.Plan, planned planner.Request) error {
			admitted = plan.Admits(planned)
			return nil
		}); err != nil || admitted {
			return pool.Name, err
		}
	}
	return "", nil
}

func nextMinute(t time.Time) time.Time {
	return t.Add(time.Minute - time.Second).Truncate(time.Minute)
}
