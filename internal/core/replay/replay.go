// Package replay puts a log of jobs through the planner, on a virtual clock.
package replay

import (
	"cmp"
	"container/heap"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// DefaultRestartCost is the work that an interruption is taken to lose.
const DefaultRestartCost = 5 * time.Minute

// longestReplay keeps every wait within what a Duration holds.
const longestReplay = 250 * 365 * 24 * time.Hour

// Job is one row of a log. It is booked as soon as possible.
type Job struct {
	// Line is where it stands in its file, for messages.
	Line           int
	ID, Team, User string
	Class          planner.Class
	Submit         time.Time
	GPUs           int
	// Duration is the work. Requested is what was asked for, if that is longer.
	Duration, Requested time.Duration
	// Firm is a job whose owner did not let it be interrupted.
	Firm bool
}

// Config is the cluster and the policy of a replay.
type Config struct {
	// Nodes has each node's number of GPUs.
	Nodes []int
	// A team without a quota may have the whole pool.
	Quotas Quotas
	// A team without a borrow limit may borrow every idle GPU.
	BorrowLimits Quotas
	// Weights are by Job.Team. A team without one has a weight of one in fair share.
	Weights map[string]float64
	// Rules are the planner's defaults unless they are set.
	Rules planner.Rules
	// NoBorrow makes no job interruptible.
	NoBorrow    bool
	RestartCost time.Duration

	// OnJob, if set, is given each job as it ends or is refused.
	OnJob func(Outcome)
}

// Outcome is what became of a job.
type Outcome struct {
	Job
	// Refusal is nil if the job ran.
	Refusal *planner.Reason
	// PromisedStart is that of the first promise given; zero if there was none.
	PromisedStart time.Time
	End           time.Time
	Runs          []Run
	Interruptions int
}

// Run is an interval in which a job held some GPUs.
type Run struct {
	Start, End time.Time
	GPUs       []GPU
}

// GPU is a GPU by its node's place in Config.Nodes and its own on the node, both from 0.
type GPU struct {
	Node, Index int
}

// Wait is all the time between the job's submission and its end in which it had no GPUs.
func (o Outcome) Wait() time.Duration {
	wait := o.End.Sub(o.Submit)
	for _, run := range o.Runs {
		wait -= run.End.Sub(run.Start)
	}
	return wait
}

// BrokenPromise reports whether the job, unfinished, had no GPUs at its first promised start.
func (o Outcome) BrokenPromise() bool {
	at := o.PromisedStart
	return !at.IsZero() && o.End.After(at) &&
		!slices.ContainsFunc(o.Runs, func(run Run) bool { return !run.Start.After(at) && run.End.After(at) })
}

// replaying is one replay under way.
type replaying struct {
	Config
	plan   *planner.Plan
	gpus   []GPU
	teams  map[string]planner.TeamID
	people map[string]planner.PersonID
	// live has the jobs that are in the plan.
	live     map[planner.BookingID]*progress
	releases releases
	tally    tally
}

type progress struct {
	Outcome
	// work is what is left to do when the present run began; done, when it will be.
	work planner.Seconds
	done planner.Time
}

// Replay plays all jobs to their ends. Those submitted in the same second keep their order.
func Replay(ctx context.Context, jobs []Job, config Config) (Result, error) {
	jobs = slices.Clone(jobs)
	for i := range jobs {
		jobs[i].Submit = planner.At(jobs[i].Submit).UTC()
	}
	slices.SortStableFunc(jobs, func(a, b Job) int { return a.Submit.Compare(b.Submit) })
	r, err := start(jobs, config)
	if err != nil {
		return Result{}, err
	}
	for next := 0; next < len(jobs) || len(r.live) > 0; {
		if err := ctx.Err(); err != nil {
			return Result{}, err
		}
		now := min(r.plan.Next(), r.releases.next())
		if next < len(jobs) {
			now = min(now, planner.At(jobs[next].Submit))
		}
		if now == planner.Forever {
			return Result{}, fmt.Errorf("%d jobs can never start", len(r.live))
		}
		if now.UTC().Sub(jobs[0].Submit) > longestReplay {
			return Result{}, problem.New(problem.Invalid, "the jobs would keep these nodes busy for over 250 years: check that durations are in seconds")
		}
		r.plan.Advance(now)
		r.observe()
		for r.releases.next() <= now {
			if due, _ := heap.Pop(&r.releases).(release); r.live[due.id] != nil && r.live[due.id].done == due.at {
				r.plan.Release(due.id)
				r.observe()
			}
		}
		for ; next < len(jobs) && planner.At(jobs[next].Submit) <= now && ctx.Err() == nil; next++ {
			r.submit(planner.BookingID(next+1), jobs[next])
		}
	}
	return r.tally.result(), nil
}

func start(jobs []Job, config Config) (*replaying, error) {
	r := &replaying{
		Config: config, teams: map[string]planner.TeamID{}, people: map[string]planner.PersonID{"": 0},
		live: map[planner.BookingID]*progress{}, tally: tally{},
	}
	pool := planner.Pool{Rules: cmp.Or(config.Rules, planner.DefaultRules())}
	pool.Rules.RestartCost = seconds(config.RestartCost)
	for n, size := range config.Nodes {
		node := planner.Node{ID: planner.NodeID(n)}
		for i := range size {
			node.GPUs = append(node.GPUs, planner.GPU{ID: planner.GPUID(len(r.gpus))})
			r.gpus = append(r.gpus, GPU{n, i})
		}
		pool.Nodes = append(pool.Nodes, node)
	}
	for _, job := range jobs {
		if job.GPUs > len(r.gpus) {
			return nil, problem.New(problem.Invalid, "line %d, column gpus: the job needs %d GPUs, and the nodes have only %d", job.Line, job.GPUs, len(r.gpus))
		}
		if _, known := r.people[job.User]; !known {
			r.people[job.User] = planner.PersonID(len(r.people))
		}
		if r.teams[job.Team] == 0 {
			r.teams[job.Team] = planner.TeamID(len(r.teams) + 1)
			team := planner.Team{ID: r.teams[job.Team], Quota: planner.Unlimited, BorrowLimit: planner.Unlimited, Weight: config.Weights[job.Team]}
			if quota, limited := config.Quotas.Of(job.Team); limited {
				team.Quota = quota
			}
			if limit, limited := config.BorrowLimits.Of(job.Team); limited {
				team.BorrowLimit = limit
			}
			pool.Teams = append(pool.Teams, team)
		}
	}
	r.plan = planner.New(pool, nil, 0)
	return r, nil
}

func seconds(d time.Duration) planner.Seconds { return planner.Seconds(d / time.Second) }

func (r *replaying) submit(id planner.BookingID, job Job) {
	p := &progress{Outcome: Outcome{Job: job, End: job.Submit}, work: seconds(job.Duration)}
	if p.work > 0 {
		class := cmp.Or(job.Class, planner.Standard)
		borrows := !r.NoBorrow && !job.Firm
		class.NoPromise = class.NoPromise && borrows
		p.Refusal = r.plan.Book(planner.Request{
			ID: id, Team: r.teams[job.Team], Person: r.people[job.User], Class: class, GPUs: job.GPUs,
			Duration: seconds(max(job.Duration, job.Requested)), Interruptible: borrows,
		})
	}
	if p.work == 0 || p.Refusal != nil {
		r.finish(p)
		return
	}
	r.live[id] = p
	r.observe()
}

// observe follows what the planner has done.
func (r *replaying) observe() {
	changes := r.plan.TakeChanges()
	for _, run := range changes.Runs {
		p := r.live[run.Booking]
		p.work -= run.Start.Until(run.End)
		p.addRun(r.runOf(run.Run))
	}
	for _, e := range changes.Events {
		switch p := r.live[e.Booking]; e.Kind {
		case planner.Promised, planner.Started, planner.TurnedFirm:
			if at := e.At; p.PromisedStart.IsZero() {
				if e.Kind == planner.Promised {
					at = e.Is
				}
				p.PromisedStart = at.UTC()
			}
		case planner.Interrupted:
			r.interrupted(e, p)
		case planner.Ended:
			p.End = e.At.UTC()
			delete(r.live, e.Booking)
			r.finish(p)
		default:
		}
	}
	// The planner ends a job by itself unless it asked for more than it needs.
	for _, b := range changes.Bookings {
		if p := r.live[b.ID]; p.Requested > p.Duration && p.work > 0 {
			r.releaseAt(b.ID, p, doneAt(b.Run, p.work))
		}
	}
}

func doneAt(run *planner.Run, work planner.Seconds) planner.Time {
	if run == nil {
		return planner.Forever
	}
	return run.Start.Add(work)
}

func (r *replaying) interrupted(e planner.Event, p *progress) {
	if p.work <= 0 {
		// It had just finished.
		r.releaseAt(e.Booking, p, e.At)
		return
	}
	p.Interruptions++
	p.work += e.Lost
}

func (r *replaying) releaseAt(id planner.BookingID, p *progress, at planner.Time) {
	if p.done != at && at != planner.Forever {
		heap.Push(&r.releases, release{at, id})
	}
	p.done = at
}

func (r *replaying) runOf(run planner.Run) Run {
	out := Run{Start: run.Start.UTC(), End: run.End.UTC(), GPUs: make([]GPU, len(run.GPUs))}
	for i, id := range run.GPUs {
		out.GPUs[i] = r.gpus[id]
	}
	return out
}

// addRun joins a run that has merely turned firm, or borrowed, to the one before.
func (o *Outcome) addRun(run Run) {
	if last := len(o.Runs) - 1; last >= 0 && o.Runs[last].End.Equal(run.Start) && slices.Equal(o.Runs[last].GPUs, run.GPUs) {
		o.Runs[last].End = run.End
	} else if run.End.After(run.Start) {
		o.Runs = append(o.Runs, run)
	}
}

func (r *replaying) finish(p *progress) {
	r.tally.add(p.Outcome)
	if r.OnJob != nil {
		r.OnJob(p.Outcome)
	}
}
