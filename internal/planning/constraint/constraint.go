// Package constraint finds what really keeps bookings waiting, and ranks the remedies.
package constraint

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/constraintdb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/planning/answer"
	"github.com/berth-gpu/berth/internal/planning/level"
)

const (
	// MinBookings is the fewest bookings that must have waited, other than by choice, before remedies are ranked.
	MinBookings  = 3
	longestShown = 10
)

var reports = answer.Kind{Name: "constraint", Every: time.Hour}

// Constraint has the operation that finds it.
type Constraint struct {
	db *change.DB
}

// New makes a Constraint.
func New(db *change.DB) *Constraint { return &Constraint{db: db} }

// Report splits waiting by its cause. Waiting is counted in GPU-seconds: the GPUs asked for, times the wait.
type Report struct {
	level.Scope
	// Shares has every cause, the largest first. They add up to Known.
	Shares []Share
	Known  int64
	// Bookings counts those that waited other than by choice.
	Bookings int
	// Unknown is the waiting of imported jobs, whose files do not say why.
	Unknown     int64
	UnknownJobs int
	Starved     []StarvedTime
	Longest     []Waiter
}

// Share is the waiting that had one cause.
type Share struct {
	Cause      Cause
	GPUSeconds int64
	Bookings   int
	// Pool is where most of it was, and PoolGPUSeconds how much.
	Pool           string
	PoolGPUSeconds int64
}

// StarvedTime is held time in which GPUs waited for one input: storage, network or cpu.
type StarvedTime = constraintdb.StarvedRow

// Waiter is one booking's waiting, and its largest cause.
type Waiter struct {
	BookingID        int64
	Name, Team, Pool string
	GPUSeconds       int64
	Cause            Cause

	byCause map[Cause]int64
}

// Remedies are the shares that something can be done about, by the waiting that it would end.
// With too little history there are none.
func (r Report) Remedies() []Share {
	if r.Bookings < MinBookings {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Shares), func(s Share) bool { return s.GPUSeconds == 0 || s.Cause.Words().Remedy == "" })
}

// Report finds what bookings waited for.
func (c *Constraint) Report(ctx context.Context, actor access.Actor, query level.Query) (r Report, err error) {
	if err := c.db.Check(ctx, actor, "constraint.read", actor.RequirePlanner()); err != nil {
		return r, err
	}
	scope, err := query.Resolve(ctx, c.db)
	if err != nil {
		return r, err
	}
	r, err = answer.Get(ctx, c.db, reports, scope.Question(), func() (Report, error) { return c.report(ctx, scope) })
	r.Pool = scope.Pool
	return r, err
}

func (c *Constraint) report(ctx context.Context, scope level.Scope) (Report, error) {
	r := Report{Scope: scope}
	if err := schedule.New(c.db).CatchUp(ctx); err != nil {
		return r, err
	}
	err := c.db.Survey(ctx, func(tx pgx.Tx) error {
		q := constraintdb.New(tx)
		waiters, err := r.waiters(ctx, q)
		if err != nil {
			return err
		}
		r.rank(waiters)
		imported, err := q.ImportedWaits(ctx, r.To, r.From, r.Pool.ID)
		if err != nil {
			return fmt.Errorf("add up the waits of imported jobs: %w", err)
		}
		r.Unknown, r.UnknownJobs = imported.GPUSeconds, imported.Jobs
		return r.addStarved(ctx, q)
	})
	return r, err
}

// waiters splits each booking's waiting, a pool at a time.
func (r *Report) waiters(ctx context.Context, q *constraintdb.Queries) ([]*Waiter, error) {
	waits, err := q.Waits(ctx, r.From, r.To, r.Pool.ID)
	if err != nil {
		return nil, fmt.Errorf("list the waits: %w", err)
	}
	byPool := map[int64][]wait{}
	for _, w := range waits {
		byPool[w.PoolID] = append(byPool[w.PoolID], w)
	}
	waiters := map[int64]*Waiter{}
	for poolID, waits := range byPool {
		last := slices.MaxFunc(waits, func(a, b wait) int { return a.ToAt.Compare(b.ToAt) })
		changes, err := q.SupplyChanges(ctx, waits[0].FromAt, poolID, last.ToAt)
		if err != nil {
			return nil, fmt.Errorf("count the spare GPUs: %w", err)
		}
		split(waits, changes, func(w *wait, cause Cause, gpuSeconds int64) {
			waiter := waiters[w.BookingID]
			if waiter == nil {
				waiter = &Waiter{BookingID: w.BookingID, Name: w.Name, Team: w.Team, Pool: w.Pool, byCause: map[Cause]int64{}}
				waiters[w.BookingID] = waiter
			}
			waiter.GPUSeconds += gpuSeconds
			waiter.byCause[cause] += gpuSeconds
		})
	}
	return slices.SortedFunc(maps.Values(waiters), func(a, b *Waiter) int {
		return cmp.Or(cmp.Compare(b.GPUSeconds, a.GPUSeconds), cmp.Compare(a.BookingID, b.BookingID))
	}), nil
}

// rank takes the waiters, the longest first.
func (r *Report) rank(waiters []*Waiter) {
	for _, cause := range causes {
		share, byPool := Share{Cause: cause}, map[string]int64{}
		for _, w := range waiters {
			if seconds := w.byCause[cause]; seconds > 0 {
				share.GPUSeconds, share.Bookings = share.GPUSeconds+seconds, share.Bookings+1
				if byPool[w.Pool] += seconds; byPool[w.Pool] > share.PoolGPUSeconds {
					share.Pool, share.PoolGPUSeconds = w.Pool, byPool[w.Pool]
				}
			}
		}
		r.Shares, r.Known = append(r.Shares, share), r.Known+share.GPUSeconds
	}
	slices.SortStableFunc(r.Shares, func(a, b Share) int { return cmp.Compare(b.GPUSeconds, a.GPUSeconds) })
	for _, w := range waiters {
		if w.GPUSeconds > w.byCause[Choice] {
			r.Bookings++
		}
		if len(r.Longest) < longestShown {
			w.Cause = slices.MaxFunc(causes, func(a, b Cause) int { return cmp.Compare(w.byCause[a], w.byCause[b]) })
			r.Longest = append(r.Longest, *w)
		}
	}
}

func (r *Report) addStarved(ctx context.Context, q *constraintdb.Queries) error {
	rows, err := q.Starved(ctx, r.To, r.From, r.Pool.ID)
	if err != nil {
		return fmt.Errorf("add up starved time: %w", err)
	}
	for _, input := range []string{"storage", "network", "cpu"} {
		starved := StarvedTime{Input: input}
		if i := slices.IndexFunc(rows, func(row StarvedTime) bool { return row.Input == input }); i >= 0 {
			starved = rows[i]
		}
		r.Starved = append(r.Starved, starved)
	}
	return nil
}
