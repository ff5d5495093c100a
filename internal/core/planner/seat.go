package planner

import (
	"cmp"
	"slices"
)

// seatAll finds real GPUs for a claim that has just been listed, exchanging
// those of other promises on its nodes if need be. It returns the node on which
// that cannot be done, or nil. Call it inside try.
func (p *Plan) seatAll(c *claim) *node {
	if p.sketch {
		return nil
	}
	for _, s := range c.seats {
		if !p.seatBeside(s) && !p.rearrange(s.node) {
			return s.node
		}
	}
	return nil
}

// seatBeside seats s without disturbing any other seat.
func (p *Plan) seatBeside(s *seat) bool {
	n, c := s.node, s.claim
	if n.pins > 0 && len(n.loans) > 0 {
		// The other seats may have been given lent GPUs while counting ruled.
		return false
	}
	var taken gpuSet
	for _, other := range n.seats {
		if other.claim.start >= c.end {
			break
		}
		if other != s && other.claim.end > max(c.start, p.now) {
			taken |= other.gpus
		}
	}
	if s.fixed {
		return s.gpus&taken == 0
	}
	gpus := p.pick(s, n.open&^taken, 0)
	p.assign(s, gpus)
	return gpus != 0
}

// rearrange assigns all of a node's exchangeable seats afresh, in order of time.
// Runs all began in the past, so without pins this is the colouring of an
// interval graph, and succeeds whenever the counts fit. With pins it is a
// heuristic, and changes nothing if it fails.
func (p *Plan) rearrange(n *node) bool {
	var fixed, loose []*seat
	for _, s := range n.seats {
		if s.fixed {
			fixed = append(fixed, s)
		} else {
			loose = append(loose, s)
		}
	}
	for i, s := range fixed {
		if s.gpus&takenBy(fixed[:i], max(s.claim.start, p.now), s.claim.end) != 0 || s.gpus&p.unrecallable(s) != 0 {
			return false
		}
	}
	// Of those that are due, the ones that need their GPUs now choose first.
	slices.SortStableFunc(loose, func(a, b *seat) int {
		return cmp.Or(
			cmp.Compare(max(a.claim.start, p.now), max(b.claim.start, p.now)),
			cmp.Compare(a.claim.needFrom, b.claim.needFrom))
	})
	picked := p.colour(n, fixed, loose, false)
	if picked == nil && n.pins > 0 {
		picked = p.colour(n, fixed, loose, true)
	}
	for i, gpus := range picked {
		p.assign(loose[i], gpus)
	}
	return picked != nil
}

// colour picks GPUs for each loose seat, or returns nil. With hugPins it uses
// up the time before a pin first, and keeps unpinned GPUs for longer seats.
func (p *Plan) colour(n *node, fixed, loose []*seat, hugPins bool) []gpuSet {
	picked := make([]gpuSet, len(loose))
	var freeFrom [maxNodeGPUs]Time
	for i, s := range loose {
		from := max(s.claim.start, p.now)
		free := n.open &^ takenBy(fixed, from, s.claim.end)
		for gpu := range free.members() {
			if freeFrom[gpu] > from {
				free &^= 1 << gpu
			}
		}
		var first gpuSet
		if hugPins {
			first = takenBy(fixed, s.claim.end, Forever)
		}
		if picked[i] = p.pick(s, free, first); picked[i] == 0 {
			return nil
		}
		for gpu := range picked[i].members() {
			freeFrom[gpu] = s.claim.end
		}
	}
	return picked
}

func takenBy(seats []*seat, from, to Time) gpuSet {
	var taken gpuSet
	for _, s := range seats {
		if s.claim.overlaps(from, to) {
			taken |= s.gpus
		}
	}
	return taken
}

// pick chooses s's GPUs among free, or none if there are too few. It takes those
// in first if it can, then those that interrupt nobody, then those that s has.
func (p *Plan) pick(s *seat, free, first gpuSet) gpuSet {
	n := s.node
	free &^= p.unrecallable(s)
	if free.count() < s.count {
		return 0
	}
	if hugged := (free & first).lowest(s.count); hugged != 0 {
		return hugged | (free &^ hugged).lowest(s.count-hugged.count())
	}
	unlent := free
	for _, l := range n.loans {
		if l.claim.booking.finish() > s.claim.needFrom {
			unlent &^= l.gpus
		}
	}
	if unlent.count() >= s.count {
		free = unlent
	}
	if s.gpus != 0 && free.has(s.gpus) {
		return s.gpus
	}
	if unlent.count() < s.count && n.pins > 0 {
		return unlent | n.neighbours(free&^unlent, s.count-unlent.count())
	}
	return n.neighbours(free, s.count)
}

// unrecallable is the GPUs that borrowers will still hold, by right, when s is
// needed. Without pins that matters only at the start itself, for then any
// GPUs will do, and the counts make sure that there are enough.
func (p *Plan) unrecallable(s *seat) gpuSet {
	need := max(s.claim.needFrom, p.now)
	if need > p.now && s.node.pins == 0 || s.claim.kind == window {
		return 0
	}
	var held gpuSet
	for _, l := range s.node.loans {
		if need < min(l.claim.end, max(p.recall(), p.now+1)) {
			held |= l.gpus
		}
	}
	return held
}

func (p *Plan) assign(s *seat, gpus gpuSet) {
	if old := s.gpus; old != gpus {
		p.onUndo(func() { s.gpus = old })
		s.gpus = gpus
		p.touch(s.claim.booking)
		p.markStale(s.node)
	}
}
