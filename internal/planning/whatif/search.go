package whatif

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/internal/core/problem"
)

// search finds the fewest nodes that meet the goal, and gives the replay on those; nil if there are none.
// It adds nodes in doubling steps until the goal is met, and then halves the gap, taking it that more nodes never do worse.
func (s study) search(ctx context.Context, c scenario, p *progress) (*Search, *tally, error) {
	covered := 0
	for _, j := range c.jobs {
		if under, _ := j.judge(s.goal, s.Pool, time.Time{}, time.Time{}); under {
			covered++
		}
	}
	if covered < LeastJobs {
		return nil, nil, problem.New(problem.Invalid, "A search needs %d jobs under its target, and this period has %d.", LeastJobs, covered)
	}
	// An overloaded pool is the slowest to replay, so a trial ends once too many jobs have been late.
	hopeless := func(t *tally) bool { return !s.goal.Attained(covered-(t.levels[0].Jobs-t.levels[0].InTime), covered) }

	found := &Search{Words: s.goal.Words()}
	var best *tally
	tooFew, most := s.leastNodes(c.jobs)-1, len(s.Nodes)+min(s.plenty(c.jobs), s.mostAdded())
	for step := 1; best == nil && tooFew < most || found.Nodes > tooFew+1; {
		count := (tooFew + found.Nodes) / 2
		if best == nil {
			count, step = min(max(tooFew+step, len(s.Nodes)), most), 2*step
		}
		c.config.Nodes = s.nodesAt(count)
		t, err := s.play(ctx, c, p, fmt.Sprintf("Replay %d: trying %d nodes", len(found.Trials)+2, count), hopeless)
		switch {
		case errors.Is(err, errGivenUp), err == nil && !t.levels[0].Attained:
			tooFew = count
		case err != nil:
			return nil, nil, err
		default:
			found.Nodes, best = count, t
		}
		found.Trials = append(found.Trials, Trial{Nodes: count, Attained: found.Nodes == count})
	}
	slices.SortFunc(found.Trials, func(a, b Trial) int { return a.Nodes - b.Nodes })
	return found, best, nil
}

// leastNodes is the fewest that hold the largest job: a target is not to be met by turning jobs away.
func (s study) leastNodes(jobs []job) int {
	missing := slices.MaxFunc(jobs, func(a, b job) int { return a.GPUs - b.GPUs }).GPUs
	for i, gpus := range s.Nodes {
		if missing -= gpus; missing <= 0 {
			return i + 1
		}
	}
	return len(s.Nodes) + s.nodesFor(missing)
}

func (s study) nodesFor(gpus int) int { return (gpus + s.NodeGPUs - 1) / s.NodeGPUs }

// plenty is the added nodes with which every job could have nodes to itself as soon as it is wanted.
func (s study) plenty(jobs []job) (peak int) {
	type step struct {
		at    time.Time
		nodes int
	}
	steps := make([]step, 0, 2*len(jobs))
	for _, j := range jobs {
		steps = append(steps, step{j.Submit, s.nodesFor(j.GPUs)}, step{j.Submit.Add(j.Duration), -s.nodesFor(j.GPUs)})
	}
	slices.SortFunc(steps, func(a, b step) int { return cmp.Or(a.at.Compare(b.at), b.nodes-a.nodes) })
	nodes := 0
	for _, step := range steps {
		nodes += step.nodes
		peak = max(peak, nodes)
	}
	return peak
}
