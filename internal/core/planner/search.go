package planner

import (
	"cmp"
	"slices"
)

// limit is one more thing besides the nodes that a start must wait for, such as
// a quota. It returns the first start from from on that it allows, giving up
// at deadline.
type limit func(from, deadline Time) Time

func (p *Plan) quotaLimit(b *booking, length Seconds) limit {
	return func(from, deadline Time) Time { return b.team.earliest(b, from, length, deadline) }
}

// promiseEarliest gives b, which has no promise, the earliest one that starts
// from from on and before deadline.
func (p *Plan) promiseEarliest(b *booking, from Time, length Seconds, deadline Time, also limit) bool {
	s := p.shapeOf(b)
	if len(s.parts) == 0 {
		return false
	}
	for {
		start := p.earliest(s, from, length, deadline, also)
		if start >= deadline {
			return false
		}
		if p.promiseAt(b, start, length) {
			return true
		}
		// Counting said yes and the real GPUs said no, which takes a pin. Only
		// the end of some claim, or of the notice, can change that.
		from = Forever
		for _, n := range p.nodes {
			from = min(from, n.nextEnd(start))
		}
		if start < p.recall() {
			from = min(from, p.recall())
		}
	}
}

// earliest is the first start at which, by counting, all of a shape's parts and
// the other limit agree. Each can only push the start later, so going round
// until none does finds the first.
func (p *Plan) earliest(s *shape, from Time, length Seconds, deadline Time, also limit) Time {
	for start := from; ; {
		start = also(start, deadline)
		agreed := start
		for i := 0; i < len(s.parts) && start < deadline; i++ {
			start = p.earliestFor(&s.parts[i], start, length, deadline)
		}
		if start == agreed || start >= deadline {
			return start
		}
	}
}

// earliestFor is a time before which too few nodes have room for a part. If it
// is from itself, enough have room then.
func (p *Plan) earliestFor(pt *part, from Time, length Seconds, deadline Time) Time {
	need := pt.rivals + pt.take
	// soonest holds the earliest starts seen, in order, at most need of them.
	soonest := p.starts[:0]
	for i, full := range p.fullStretches(pt) {
		if full.end >= deadline && full.blocks(from, length) {
			continue
		}
		start := p.earliestOn(pt, i, from, length, deadline)
		if start >= deadline {
			continue
		}
		soonest = soonest[:min(len(soonest), need-1)]
		place, _ := slices.BinarySearch(soonest, start)
		soonest = slices.Insert(soonest, place, start)
		if len(soonest) == need {
			if deadline = soonest[need-1]; deadline == from {
				break
			}
		}
	}
	return deadline
}

// fullStretches lets a search pass over most of a crowded pool's nodes without
// opening their calendars: where there was no room, more claims make none.
func (p *Plan) fullStretches(pt *part) []stretch {
	forget := func(i int) {
		if pt.full[i] = (stretch{}); !pt.suits(pt.among[i]) {
			pt.full[i].end = Forever
		}
	}
	if pt.full == nil || p.freed-pt.asOf > len(p.lastFreed) {
		pt.full, pt.asOf = slices.Grow(pt.full[:0], len(pt.among))[:len(pt.among)], p.freed
		for i := range pt.among {
			forget(i)
		}
	}
	for ; pt.asOf < p.freed; pt.asOf++ {
		if i, found := pt.find(p.lastFreed[pt.asOf%len(p.lastFreed)]); found {
			forget(i)
		}
	}
	return pt.full
}

func (p *Plan) noteFreed(n *node) {
	p.lastFreed[p.freed%len(p.lastFreed)] = n
	p.freed++
}

// earliestOn is node.earliest for the part's node i. It uses and renews what is remembered.
func (p *Plan) earliestOn(pt *part, i int, from Time, length Seconds, deadline Time) Time {
	n, full := pt.among[i], &pt.full[i]
	for from < deadline {
		if !full.blocks(from, length) {
			// Bridging longer gaps would serve fewer of the requests to come.
			next := n.promised.firstFull(from, from.Add(length), n.capacity-pt.gpus, length/4)
			if next.end == 0 && (from >= p.recall() || len(n.loans) == 0) {
				return from
			}
			if next.end == 0 {
				return n.earliest(from, length, pt.gpus, p.recall(), deadline)
			}
			*full = next
		}
		from = full.end
	}
	return from
}

func (n *node) nextEnd(after Time) Time {
	next := Forever
	for _, s := range slices.Concat(n.seats, n.loans) {
		if s.claim.end > after {
			next = min(next, s.claim.end)
		}
	}
	return next
}

// offer is a node that has room for a part.
type offer struct {
	node *node
	// slack is how many GPUs would stay free at the tightest instant.
	slack int
	// victim is the most deserving borrower that would be interrupted, if any.
	victim *booking
}

// compareOffers puts first the node that interrupts nobody, or else the least
// deserving, and among those the one that packs most tightly.
func compareOffers(a, b offer) int {
	switch {
	case a.victim == b.victim:
		return cmp.Or(cmp.Compare(a.slack, b.slack), cmp.Compare(a.node.index, b.node.index))
	case a.victim == nil:
		return -1
	case b.victim == nil:
		return +1
	}
	return compareTurns(b.victim, a.victim)
}

// bestOffers returns, best first, as many nodes as a part takes, or all that
// have room for it if there are fewer. It leaves out those that skip picks.
func (p *Plan) bestOffers(pt *part, start Time, length Seconds, skip func(*node) bool) []offer {
	best, end := make([]offer, 0, pt.take+1), start.Add(length)
	for i, full := range p.fullStretches(pt) {
		if full.blocks(start, length) || p.earliestOn(pt, i, start, length, start+1) != start || skip(pt.among[i]) {
			continue
		}
		o := pt.among[i].offer(pt.gpus, start, end)
		if len(best) == pt.take && compareOffers(o, best[pt.take-1]) > 0 {
			continue
		}
		place, _ := slices.BinarySearchFunc(best, o, compareOffers)
		if best = slices.Insert(best, place, o); len(best) >= pt.take {
			best = best[:pt.take]
			if worst := best[pt.take-1]; worst.slack == 0 && worst.victim == nil {
				break
			}
		}
	}
	return best
}

func (n *node) offer(gpus int, start, end Time) offer {
	o := offer{node: n, slack: n.capacity - gpus - n.promised.peak(start, end)}
	if len(n.loans) > 0 {
		spare := n.capacity - gpus - n.busy.peak(start, end)
		o.slack, o.victim = min(o.slack, max(spare, 0)), n.victim(start, -spare)
	}
	return o
}

// promiseAt gives b, which has no promise, one on the best nodes that have room
// at start. The quota is the caller's to check.
func (p *Plan) promiseAt(b *booking, start Time, length Seconds) bool {
	var refused []*node
	for {
		c := p.choose(b, start, length, refused)
		if c == nil {
			return false
		}
		var failed *node
		if p.try(func() bool {
			p.setPromise(b, c)
			failed = p.seatAll(c)
			return failed == nil
		}) {
			return true
		}
		refused = append(refused, failed)
	}
}

// choose drafts a promise on the best nodes but those given; nil if too few have room.
func (p *Plan) choose(b *booking, start Time, length Seconds, but []*node) *claim {
	c := newClaim(b, promise, start, start.Add(length))
	s := p.shapeOf(b)
	for i := range s.parts {
		pt := &s.parts[i]
		offers := p.bestOffers(pt, start, length, func(n *node) bool { return c.countOn(n) > 0 || slices.Contains(but, n) })
		if len(offers) < pt.take {
			return nil
		}
		for _, o := range offers {
			c.onPart(o.node, pt)
		}
	}
	if len(c.seats) == 0 {
		return nil
	}
	return c
}

func (c *claim) onPart(n *node, pt *part) {
	if pt.exact != 0 {
		c.on(n, pt.exact)
	} else {
		c.onAny(n, pt.gpus)
	}
}

// hasRoom reports whether, by counting, c's own nodes could take it during
// [from, c.end). c must not be listed.
func (p *Plan) hasRoom(c *claim, from Time) bool {
	for _, s := range c.seats {
		if from < c.end && s.node.earliest(from, from.Until(c.end), s.count, p.recall(), from+1) != from {
			return false
		}
	}
	return true
}
