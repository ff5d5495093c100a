package whatif

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/replay"
	"github.com/berth-gpu/berth/internal/planning/level"
)

// scenario is the jobs and the pool of one replay.
type scenario struct {
	jobs   []job
	config replay.Config
}

func (s study) unchanged(past []job) scenario {
	config := replay.Config{
		Nodes: s.Nodes, Quotas: replay.Quotas{}, BorrowLimits: replay.Quotas{}, Weights: map[string]float64{},
		RestartCost: replay.DefaultRestartCost,
		Rules: planner.Rules{
			Notice: planner.Seconds(s.settings.Notice / time.Second), HalfLife: planner.Seconds(s.settings.HalfLife / time.Second),
			WaitingPromises: s.settings.WaitingPromises,
		},
	}
	for _, team := range s.Teams {
		key := teamKey(team.ID)
		config.Weights[key] = team.Weight
		if team.Quota != nil {
			config.Quotas[key] = *team.Quota
		}
		if team.BorrowLimit != nil {
			config.BorrowLimits[key] = *team.BorrowLimit
		}
	}
	return scenario{past, config}
}

func (s study) changed(past []job) scenario {
	c := s.unchanged(s.changedJobs(past))
	c.config.Nodes, c.config.NoBorrow = s.nodesAt(len(s.Nodes)+s.AddNodes), s.Borrowing == BorrowOff
	if s.Borrowing == BorrowOn {
		c.config.BorrowLimits = nil
	}
	for _, quota := range s.Quotas {
		team := s.Teams[slices.IndexFunc(s.Teams, func(t Team) bool { return t.Name == quota.Team })]
		c.config.Quotas[teamKey(team.ID)] = quota.GPUs
	}
	return c
}

// nodesAt is the pool with count nodes. The last by name go first.
func (s study) nodesAt(count int) []int {
	kept := min(count, len(s.Nodes))
	return slices.Concat(s.Nodes[:kept], slices.Repeat([]int{s.NodeGPUs}, count-kept))
}

// targets are the pool's, after the one that is searched for.
func (s study) targets() []level.Target {
	if s.Fewest == nil {
		return s.Targets
	}
	others := slices.DeleteFunc(slices.Clone(s.Targets), func(t level.Target) bool { return t.ID == s.goal.ID })
	return append([]level.Target{s.goal}, others...)
}

// tally gathers what became of the jobs, in a replay or really.
type tally struct {
	study   *study
	targets []level.Target
	figures Figures
	waits   map[string][]time.Duration
	refused map[string]int
	// levels are in the order of targets.
	levels []Attainment
	near   int
}

func (s study) newTally(nodes []int) *tally {
	targets := s.targets()
	return &tally{
		study: &s, targets: targets, waits: map[string][]time.Duration{}, refused: map[string]int{}, levels: make([]Attainment, len(targets)),
		figures: Figures{Nodes: len(nodes), GPUs: sum(nodes), InstalledSeconds: int64(sum(nodes)) * s.during.Seconds()},
	}
}

func (t *tally) hold(j job, from, to time.Time) {
	t.figures.HeldSeconds += int64(j.GPUs) * t.study.during.Intersect(period.Interval{From: from, To: to}).Seconds()
}

func (t *tally) count(j job) {
	t.figures.Jobs++
	t.figures.GPUSeconds += int64(j.GPUs) * int64(j.Duration/time.Second)
}

func (t *tally) judge(j job, start, end time.Time) {
	for i, target := range t.targets {
		covered, met := j.judge(target, t.study.Pool, start, end)
		l := &t.levels[i]
		if covered {
			l.Jobs++
		}
		if met {
			l.InTime++
		}
		l.Attained = target.Attained(l.InTime, l.Jobs)
	}
}

func (t *tally) refuse(j job) {
	if !j.carried {
		t.figures.Refused++
		t.refused[j.Team]++
		t.judge(j, time.Time{}, time.Time{})
	}
}

func (t *tally) add(j job, o replay.Outcome) {
	if o.Refusal != nil {
		t.refuse(j)
		return
	}
	for _, run := range o.Runs {
		t.hold(j, run.Start, run.End)
	}
	if j.carried {
		return
	}
	start := o.End
	if len(o.Runs) > 0 {
		start = o.Runs[0].Start
	}
	t.count(j)
	t.judge(j, start, o.End)
	t.figures.Interrupted += min(o.Interruptions, 1)
	t.waits[j.Team] = append(t.waits[j.Team], o.Wait())
	if j.waitKnown && start.Sub(j.start).Abs() <= Near {
		t.near++
	}
}

func (t *tally) total() Figures {
	var all []time.Duration
	for _, team := range t.study.Teams {
		all = append(all, t.waits[teamKey(team.ID)]...)
	}
	figures := t.figures
	figures.Waits = waitsOf(all)
	return figures
}

func (t *tally) of(team Team, config replay.Config) TeamResult {
	key := teamKey(team.ID)
	result := TeamResult{Refused: t.refused[key], Waits: waitsOf(t.waits[key])}
	if quota, limited := config.Quotas.Of(key); limited {
		result.Quota = &quota
	}
	return result
}

// really tallies the records. A job is taken to have held its GPUs in one piece.
func (s study) really(past []job) *tally {
	t := s.newTally(s.Nodes)
	for _, j := range past {
		t.hold(j, j.start, j.start.Add(j.Duration))
		if j.carried {
			continue
		}
		t.count(j)
		if j.waitKnown {
			t.judge(j, j.start, j.end)
			t.waits[j.Team] = append(t.waits[j.Team], max(0, j.end.Sub(j.Submit)-j.Duration))
		}
	}
	return t
}

var errGivenUp = errors.New("the replay was given up")

// play replays a scenario. If hopeless is given, and says so after some job, the error is errGivenUp.
func (s study) play(ctx context.Context, c scenario, p *progress, step string, hopeless func(*tally) bool) (*tally, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	t := s.newTally(c.config.Nodes)
	jobs := make([]replay.Job, 0, len(c.jobs))
	for i, j := range c.jobs {
		if j.Line = i; j.GPUs > t.figures.GPUs {
			t.refuse(j)
		} else {
			jobs = append(jobs, j.Job)
		}
	}
	p.begin(step, len(jobs))
	c.config.OnJob = func(o replay.Outcome) {
		p.advance()
		t.add(c.jobs[o.Line], o)
		if hopeless != nil && hopeless(t) {
			stop(errGivenUp)
		}
	}
	_, err := replay.Replay(ctx, jobs, c.config)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("replay: %w", err)
	}
	return t, nil
}

// answer does all the replays. It touches no database.
func (s study) answer(ctx context.Context, past []job, p *progress) (a Answer, err error) {
	before, after := s.unchanged(past), s.changed(past)
	unchanged, err := s.play(ctx, before, p, "Replay 1: unchanged", nil)
	if err != nil {
		return a, err
	}
	var changed *tally
	if s.Fewest != nil {
		if a.Search, changed, err = s.search(ctx, after, p); err != nil {
			return a, err
		}
	} else if len(s.Changes()) == 0 {
		changed = unchanged
	}
	if changed == nil {
		if changed, err = s.play(ctx, after, p, "Last replay: with the changes", nil); err != nil {
			return a, err
		}
	}
	actual := s.really(past)
	a.During, a.Real, a.Unchanged, a.Changed, a.StartedNear = s.during, actual.total(), unchanged.total(), changed.total(), unchanged.near
	a.Carried = len(past) - a.Real.Jobs
	for _, j := range past {
		if j.reclaimable > 0 {
			a.Reclaimed++
		}
	}
	for i, target := range actual.targets {
		if unchanged.levels[i].Jobs > 0 {
			a.Levels = append(a.Levels, Level{target.Name, target.Words(), actual.levels[i], unchanged.levels[i], changed.levels[i]})
		}
	}
	for _, team := range s.Teams {
		if was := unchanged.of(team, before.config); was.Waits.Jobs+was.Refused > 0 {
			a.Teams = append(a.Teams, TeamWaits{team.Name, was, changed.of(team, after.config)})
		}
	}
	return a, nil
}
