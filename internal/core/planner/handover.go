package planner

import (
	"cmp"
	"slices"
)

// Processes are no part of the plan: they hold nothing, and keep nobody from a
// start. They only decide which of several equal GPUs a starting booking gets.

// occupancy splits the GPUs with a process on them into those that only b's own people use, and the rest.
func (n *node) occupancy(b *booking) (own, others gpuSet) {
	for i := range n.used.members() {
		if slices.ContainsFunc(n.GPUs[i].Users, func(user PersonID) bool { return !slices.Contains(b.Users, user) }) {
			others |= 1 << i
		} else {
			own |= 1 << i
		}
	}
	return own, others
}

// welcome is higher the better gpus suit b: first for fewer with someone
// else's process, then for more on which b's own work already runs.
func (n *node) welcome(b *booking, gpus gpuSet) int {
	own, others := n.occupancy(b)
	return (gpus & own).count() - (gpus&others).count()*(maxNodeGPUs+1)
}

// cleanest picks the count GPUs in from that are most welcome.
func (n *node) cleanest(b *booking, from gpuSet, count int) gpuSet {
	own, others := n.occupancy(b)
	var picked gpuSet
	for _, tier := range [...]gpuSet{own, ^(own | others), others} {
		picked |= n.neighbours(from&tier, count-picked.count())
	}
	return picked
}

// startCleaner starts b, whose promise is due, on more welcome GPUs than it was
// promised, if there are any that nobody else's promise needs.
func (p *Plan) startCleaner(b *booking) bool {
	if !p.inUse || len(b.Wish.GPUs) > 0 || len(p.shapeOf(b).parts) == 0 {
		return false
	}
	promised := b.promise
	end := min(promised.end, p.now.Add(b.left()))
	return p.try(func() bool {
		p.setPromise(b, nil)
		run, gain := newClaim(b, firmRun, p.now, end), 0
		for _, s := range promised.seats {
			best, found := p.mostWelcome(b, s, end, func(n *node) bool {
				return n != s.node && (promised.countOn(n) > 0 || run.countOn(n) > 0)
			})
			if !found {
				return false
			}
			run.on(best.node, best.gpus)
			gain += best.welcome - s.node.welcome(b, s.gpus)
		}
		if gain <= 0 {
			return false
		}
		p.setRun(b, run)
		return p.seatAll(run) == nil
	})
}

// mostWelcome finds the best stand-in for a seat that has been lifted: on its own node, unless another is better.
func (p *Plan) mostWelcome(b *booking, s *seat, end Time, skip func(*node) bool) (best lease, found bool) {
	count := s.gpus.count()
	away := func(n *node) int {
		if n == s.node {
			return 0
		}
		return 1
	}
	for _, n := range p.shapeOf(b).parts[0].among {
		if n.idle().count() < count || skip(n) {
			continue
		}
		l := lease{node: n, gpus: n.cleanest(b, n.idle(), count)}
		l.welcome = n.welcome(b, l.gpus)
		if found && cmp.Or(cmp.Compare(l.welcome, best.welcome), cmp.Compare(away(best.node), away(n))) <= 0 {
			continue
		}
		// Cleanliness is not worth a borrower's interruption.
		if max(n.promised.peak(p.now, end), n.busy.peak(p.now, end))+count <= n.capacity {
			best, found = l, true
		}
	}
	return best, found
}
