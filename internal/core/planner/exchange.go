package planner

import (
	"cmp"
	"slices"
)

// exchangeAttempts bounds the sets of nodes that one request tries to clear.
// Finding the best exchange is bin packing, and the first few nearly always decide.
const exchangeAttempts = 4

// promiseByExchange is promiseAt that may also move other promises to other
// nodes. None of them changes its time.
func (p *Plan) promiseByExchange(b *booking, start Time, length Seconds) bool {
	if p.promiseAt(b, start, length) {
		return true
	}
	s, end := p.shapeOf(b), start.Add(length)
	if len(s.parts) == 0 || p.freeAt(start) < b.GPUs {
		return false
	}
	take := s.nodeCount()
	nodes := p.clearable(s, start, end, take+exchangeAttempts-1)
	for i := 0; i+take <= len(nodes); i++ {
		if p.clearing(nodes[i:i+take], start, end, func() bool { return p.promiseAt(b, start, length) }) {
			return true
		}
	}
	return false
}

func (p *Plan) freeAt(t Time) int {
	free := 0
	for _, n := range p.nodes {
		free += max(0, n.capacity-n.promised.at(t))
	}
	return free
}

// clearable lists up to most nodes that would have room for a part of s without the
// promises that may move, the least full first.
func (p *Plan) clearable(s *shape, from, to Time, most int) []*node {
	best := make([]offer, 0, most+1)
	for i := range s.parts {
		pt := &s.parts[i]
		for _, n := range pt.among {
			if !pt.suits(n) {
				continue
			}
			o := offer{node: n, slack: n.promised.peak(from, to) - n.capacity}
			if len(best) == most && compareOffers(o, best[most-1]) > 0 {
				continue
			}
			if place, listed := slices.BinarySearchFunc(best, o, compareOffers); !listed && p.staying(n, from, to)+pt.gpus <= n.capacity {
				best = slices.Insert(best, place, o)
				best = best[:min(len(best), most)]
			}
		}
	}
	nodes := make([]*node, len(best))
	for i, o := range best {
		nodes[i] = o.node
	}
	return nodes
}

// staying is the most GPUs that the claims which cannot leave a node take of it during [from, to).
func (p *Plan) staying(n *node, from, to Time) int {
	var staying calendar
	for _, seat := range n.seats {
		if c := seat.claim; c.overlaps(from, to) && !p.mayChangeNodes(c) {
			staying.add(p.now, c.start, c.end, seat.count)
		}
	}
	return staying.peak(from, to)
}

func (p *Plan) mayChangeNodes(c *claim) bool {
	return c.kind == promise && c.start >= p.now.Add(nodeFixed) && len(c.booking.Wish.GPUs) == 0
}

// clearing lifts the promises that may move off nodes during [from, to), lets
// add use the room, and puts them all back, somewhere, at their own times.
// If any step fails, nothing changes.
func (p *Plan) clearing(nodes []*node, from, to Time, add func() bool) bool {
	var lifted []*claim
	for _, n := range nodes {
		for _, s := range n.seats {
			if c := s.claim; c.overlaps(from, to) && p.mayChangeNodes(c) && !slices.Contains(lifted, c) {
				lifted = append(lifted, c)
			}
		}
	}
	// Large ones are the hardest to place elsewhere, so they get the first chance to stay.
	slices.SortFunc(lifted, func(a, b *claim) int {
		return cmp.Or(cmp.Compare(b.size(), a.size()), cmp.Compare(a.id, b.id))
	})
	return p.try(func() bool {
		p.lift(lifted)
		if !add() {
			return false
		}
		moved := slices.DeleteFunc(lifted, p.putBackInPlace)
		return !slices.ContainsFunc(moved, func(c *claim) bool { return !p.putBackElsewhere(c) })
	})
}

func (p *Plan) lift(promises []*claim) {
	for _, c := range promises {
		p.setPromise(c.booking, nil)
	}
}

// putBackInPlace restores a lifted promise on its own nodes.
func (p *Plan) putBackInPlace(old *claim) bool {
	return p.putBackOn(old.as(promise, old.start, old.end))
}

// putBackOn lists the draft c if its nodes have room.
func (p *Plan) putBackOn(c *claim) bool {
	return p.hasRoom(c, max(c.start, p.now)) && p.try(func() bool {
		p.setPromise(c.booking, c)
		return p.seatAll(c) == nil
	})
}

// putBackElsewhere restores a lifted promise at its own time, on any nodes.
func (p *Plan) putBackElsewhere(old *claim) bool {
	start := max(old.start, p.now)
	return p.promiseAt(old.booking, start, start.Until(old.end))
}
