package whatif

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/berth-gpu/berth/db/whatifdb"
	"github.com/berth-gpu/berth/internal/core/replay"
	"github.com/berth-gpu/berth/internal/planning/level"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// copySpread is how far a copy of a job is moved, at most: enough to part the two, and little enough to keep the shape of a day.
const copySpread = time.Hour

// job is a job of the period, with what really became of it.
type job struct {
	replay.Job
	class, workload  string
	start, end       time.Time
	waitKnown, ended bool
	// carried jobs were wanted before the period. What was left of them takes up GPUs, and their waits do not count.
	carried bool
	// reclaimable is the part of its Duration that the question's idle reclaim takes back.
	reclaimable time.Duration
}

// teamKey stands for a team in a replay, which would take two similar names for one.
func teamKey(id int64) string { return strconv.FormatInt(id, 10) }

// judge is Target.Judge, had the job started and ended then. One that still runs says nothing about ends.
func (j job) judge(t level.Target, pool string, start, end time.Time) (covered, met bool) {
	if j.carried || t.Measure == level.End && !j.ended {
		return false, false
	}
	return t.Judge(level.Job{Pool: pool, Class: j.class, Workload: j.workload, Wanted: j.Submit, Start: start, End: end})
}

// loadJobs reads the jobs that were wanted in the period, or under way as it began, in order.
func (s study) loadJobs(ctx context.Context, db whatifdb.DBTX, now time.Time) ([]job, error) {
	imported, err := whatifdb.New(db).ImportedJobs(ctx, s.pool.ID, s.during.To, s.during.From)
	if err != nil {
		return nil, fmt.Errorf("list the imported jobs: %w", err)
	}
	jobs, err := s.loadBookings(ctx, db, now)
	if err != nil {
		return nil, err
	}
	for _, row := range imported {
		jobs = append(jobs, job{
			Job:   replay.Job{Team: teamKey(row.TeamID), User: row.UnixUser, Submit: row.WantedAt, GPUs: row.GPUs, Duration: row.EndsAt.Sub(row.StartsAt)},
			start: row.StartsAt, end: row.EndsAt, waitKnown: row.WaitKnown, ended: !row.Running,
		})
	}
	slices.SortStableFunc(jobs, func(a, b job) int { return a.Submit.Compare(b.Submit) })
	for i := range jobs {
		jobs[i].carryInto(s.during.From)
	}
	return jobs, nil
}

func (j *job) carryInto(from time.Time) {
	if !j.Submit.Before(from) {
		return
	}
	done := min(j.Duration, max(0, from.Sub(j.start)))
	j.carried, j.Submit, j.start = true, from, j.start.Add(done)
	j.Duration, j.Requested = j.Duration-done, max(0, j.Requested-done)
}

func (s study) loadBookings(ctx context.Context, db whatifdb.DBTX, now time.Time) ([]job, error) {
	q := whatifdb.New(db)
	rows, err := q.Bookings(ctx, whatifdb.BookingsParams{PoolID: s.pool.ID, FromAt: s.during.From, ToAt: s.during.To, Now: now})
	if err != nil {
		return nil, fmt.Errorf("list the bookings: %w", err)
	}
	classes, err := policy.ListClasses(ctx, db)
	if err != nil {
		return nil, err
	}
	jobs, reclaimed := make([]job, len(rows)), map[int64]*job{}
	var ids []int64
	for i, row := range rows {
		class := classes[slices.IndexFunc(classes, func(c policy.Class) bool { return c.ID == row.ClassID })]
		jobs[i] = job{
			Job: replay.Job{
				Team: teamKey(row.TeamID), User: fmt.Sprint("#", row.OwnerID), Class: class.ToPlanner(), Submit: row.WantedAt, GPUs: row.GPUs,
				Duration: seconds(row.HeldS), Requested: seconds(*cmp.Or(row.DurationS, &row.HeldS)), Firm: !row.Interruptible,
			},
			class: class.Name, workload: row.Workload, start: row.StartsAt, end: row.EndsAt, waitKnown: true, ended: row.Ended,
		}
		if s.reclaimAfter > 0 && !class.Exempt {
			ids, reclaimed[row.BookingID] = append(ids, row.BookingID), &jobs[i]
		}
	}
	idle, err := q.Reclaimable(ctx, int64(s.reclaimAfter/time.Second), s.during.From, ids)
	if err != nil {
		return nil, fmt.Errorf("find idle time: %w", err)
	}
	for _, row := range idle {
		reclaimed[row.BookingID].reclaimable = seconds(row.Seconds)
	}
	return jobs, nil
}

func seconds(s int64) time.Duration { return time.Duration(s) * time.Second }

// changedJobs are the jobs as the question would have them.
func (s study) changedJobs(past []job) []job {
	random := rand.New(rand.NewPCG(uint64(s.Seed), 0)) //nolint:gosec // The same question must give the same answer.
	var jobs []job
	for _, j := range past {
		j.Firm = j.Firm && (s.Borrowing != BorrowOn || j.Class.AlwaysOn)
		if j.reclaimable > 0 {
			j.Duration = max(time.Second, j.Duration-j.reclaimable)
		}
		for n := range int(s.Demand + random.Float64()) {
			jobs = append(jobs, s.copyOf(j, n, random))
		}
	}
	return jobs
}

// copyOf is the nth copy of a job, which is a teammate's. Copy zero is the job itself.
func (s study) copyOf(j job, n int, random *rand.Rand) job {
	if n == 0 {
		return j
	}
	if j.User != "" {
		j.User = fmt.Sprint(j.User, " ", n)
	}
	if !j.carried {
		earliest, latest := max(j.Submit.Add(-copySpread).Unix(), s.during.From.Unix()), min(j.Submit.Add(copySpread).Unix(), s.during.To.Unix())
		j.Submit = time.Unix(earliest+random.Int64N(latest-earliest), 0)
	}
	return j
}
