package level

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/berth-gpu/berth/db/leveldb"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/planning/answer"
	"github.com/berth-gpu/berth/internal/site/org"
)

var reports = answer.Kind{Name: "service levels", Every: 15 * time.Minute}

// Report is how well people were served.
type Report struct {
	Scope
	Zone  *time.Location `json:"-"`
	Steps []period.Interval
	// Standings have the missed targets first. With a pool, they leave out those of other pools.
	Standings []Standing
	Total     Service
	Pools     []Service
	Refusals  []Refusal
}

// Service is what became of the requests to a pool, or to all.
type Service struct {
	Pool string
	// Started counts the jobs whose wait is known, Imported those of them that are no bookings,
	// and WaitUnknown the imported jobs without a time of submission.
	Started, Imported, WaitUnknown int
	// P50 and P95 are of the waits for a first start, and nil below MinJobs.
	P50, P95 *time.Duration
	// These describe the queue now.
	Waiting, WaitingGPUs int
	Oldest               time.Duration

	Refused, Interruptions int
	RefusedGPUSeconds      int64
	// Other counts the ended jobs with another outcome, or none.
	Completed, Failed, Other int

	waits []time.Duration
}

// Refusal adds up the requests to a pool that were refused for one cause. An open-ended one adds no seconds.
type Refusal = leveldb.RefusalsRow

// Missed counts the targets that are missed now.
func (r Report) Missed() (count int) {
	for _, s := range r.Standings {
		if s.Status() == Missed {
			count++
		}
	}
	return count
}

// Report judges the targets, and adds up waits, refusals, interruptions and outcomes.
func (l *Levels) Report(ctx context.Context, actor access.Actor, q Query) (r Report, err error) {
	if _, err := l.List(ctx, actor); err != nil {
		return r, err
	}
	scope, err := q.Resolve(ctx, l.db)
	if err != nil {
		return r, err
	}
	settings, err := org.LoadSettings(ctx, l.db)
	if err != nil {
		return r, err
	}
	r, err = answer.Get(ctx, l.db, reports, scope.Question(), func() (Report, error) { return l.report(ctx, scope, settings.Zone) })
	r.Pool, r.Zone, r.Steps = scope.Pool, settings.Zone, stepsOf(r.Interval, settings.Zone)
	return r, err
}

func (l *Levels) report(ctx context.Context, scope Scope, zone *time.Location) (Report, error) {
	r := Report{Scope: scope, Steps: stepsOf(scope.Interval, zone)}
	if err := schedule.New(l.db).CatchUp(ctx); err != nil {
		return r, err
	}
	targets, err := Targets(ctx, l.db)
	if err != nil {
		return r, err
	}
	var jobs []leveldb.JobsRow
	if err := l.db.Survey(ctx, func(tx pgx.Tx) (err error) {
		if jobs, err = jobsFor(ctx, tx, targets, r.From, r.To); err != nil {
			return err
		}
		return r.addServices(ctx, leveldb.New(tx), jobs)
	}); err != nil {
		return r, err
	}
	for _, t := range targets {
		if r.Pool.ID == 0 || t.Pool == "" || t.Pool == r.Pool.Name {
			r.Standings = append(r.Standings, t.stand(jobs, r.Steps, r.To))
		}
	}
	order := []Status{Missed, Met, TooFew}
	slices.SortStableFunc(r.Standings, func(a, b Standing) int { return slices.Index(order, a.Status()) - slices.Index(order, b.Status()) })
	return r, nil
}

// jobsFor loads the jobs wanted since a time, and the older ones that are still recent for a target.
func jobsFor(ctx context.Context, db leveldb.DBTX, targets []Target, since, now time.Time) ([]leveldb.JobsRow, error) {
	for _, t := range targets {
		if recent := t.recentSince(now); recent.Before(since) {
			since = recent
		}
	}
	jobs, err := leveldb.New(db).Jobs(ctx, since, now)
	if err != nil {
		return nil, fmt.Errorf("list the jobs: %w", err)
	}
	return jobs, nil
}

func (r *Report) addServices(ctx context.Context, q *leveldb.Queries, jobs []leveldb.JobsRow) error {
	queue, errQueue := q.Queue(ctx, r.To, r.Pool.ID)
	interruptions, errInterruptions := q.Interruptions(ctx, r.From, r.Pool.ID)
	refusals, errRefusals := q.Refusals(ctx, r.From, r.Pool.ID)
	if err := cmp.Or(errQueue, errInterruptions, errRefusals); err != nil {
		return fmt.Errorf("add up the queue and its history: %w", err)
	}
	pools := map[string]*Service{}
	count := func(pool string, in func(*Service)) {
		if pools[pool] == nil {
			pools[pool] = &Service{Pool: pool}
		}
		in(pools[pool])
		in(&r.Total)
	}
	for _, j := range jobs {
		if !j.StartsAt.IsZero() && !j.WantedAt.Before(r.From) && (r.Pool.ID == 0 || j.Pool == r.Pool.Name) {
			count(j.Pool, func(s *Service) { s.addJob(j) })
		}
	}
	for _, b := range queue {
		count(b.Pool, func(s *Service) {
			s.Waiting, s.WaitingGPUs, s.Oldest = s.Waiting+1, s.WaitingGPUs+b.GPUs, max(s.Oldest, r.To.Sub(b.Since))
		})
	}
	for _, row := range interruptions {
		count(row.Pool, func(s *Service) { s.Interruptions += row.Interruptions })
	}
	for _, row := range refusals {
		count(row.Pool, func(s *Service) {
			s.Refused, s.RefusedGPUSeconds = s.Refused+row.Requests, s.RefusedGPUSeconds+row.GPUSeconds
		})
	}
	r.Total, r.Refusals = r.Total.summed(), refusals
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		r.Pools = append(r.Pools, pools[name].summed())
	}
	return nil
}

func (s *Service) addJob(j leveldb.JobsRow) {
	switch outcome := booking.Outcome(j.Outcome); {
	case outcome == booking.Completed:
		s.Completed++
	case outcome == booking.Failed:
		s.Failed++
	case !j.EndsAt.IsZero():
		s.Other++
	}
	if !j.WaitKnown {
		s.WaitUnknown++
		return
	}
	s.Started, s.waits = s.Started+1, append(s.waits, j.StartsAt.Sub(j.WantedAt))
	if j.Imported {
		s.Imported++
	}
}

// summed takes the percentiles by nearest rank.
func (s Service) summed() Service {
	if s.Started >= MinJobs {
		slices.Sort(s.waits)
		rank := func(percent int) *time.Duration { return new(s.waits[(s.Started*percent+99)/100-1]) }
		s.P50, s.P95 = rank(50), rank(95)
	}
	s.waits = nil
	return s
}
