package planner

import "slices"

type claimKind uint8

const (
	firmRun claimKind = iota
	loan
	promise
	window
)

// claim is some GPUs for an interval. Once it is listed, only its seats' GPUs
// change in place; for anything else it is replaced.
type claim struct {
	start, end Time
	// needFrom and needTo are the part that counts as busy. They are Forever for
	// a promise that lies dormant while its booking borrows elsewhere.
	needFrom, needTo Time
	kind             claimKind
	// id is the booking's, or a negative number for a window.
	id      BookingID
	booking *booking
	seats   []*seat
}

// seat is a claim's part on one node.
type seat struct {
	claim *claim
	node  *node
	// gpus is empty in a new promise until it is seated.
	gpus gpuSet
	// count is how many of them are in service.
	count int
	// fixed says that gpus cannot be exchanged for others on the node.
	fixed bool
}

func newClaim(b *booking, kind claimKind, start, end Time) *claim {
	return &claim{start: start, end: end, needFrom: start, needTo: end, kind: kind, id: b.ID, booking: b}
}

// on adds a seat on the given GPUs.
func (c *claim) on(n *node, gpus gpuSet) *claim {
	fixed := c.kind != promise || len(c.booking.Wish.GPUs) > 0 || !n.open.has(gpus)
	c.seats = append(c.seats, &seat{claim: c, node: n, gpus: gpus, count: (gpus & n.open).count(), fixed: fixed})
	return c
}

// onAny adds a seat on count GPUs that are still to be picked.
func (c *claim) onAny(n *node, count int) *claim {
	c.seats = append(c.seats, &seat{claim: c, node: n, count: count})
	return c
}

// as is a new claim on the same GPUs.
func (c *claim) as(kind claimKind, start, end Time) *claim {
	next := newClaim(c.booking, kind, start, end)
	for _, s := range c.seats {
		next.on(s.node, s.gpus)
	}
	return next
}

func (c *claim) isRun() bool                 { return c.kind == firmRun || c.kind == loan }
func (c *claim) overlaps(from, to Time) bool { return c.start < to && from < c.end }

// size is how many GPUs the claim takes of its team's quota.
func (c *claim) size() int {
	size := 0
	for _, s := range c.seats {
		size += max(s.count, s.gpus.count())
	}
	return size
}

// countOn is how many of n's GPUs the claim takes. The claim may be nil.
func (c *claim) countOn(n *node) int {
	if c != nil {
		for _, s := range c.seats {
			if s.node == n {
				return s.count
			}
		}
	}
	return 0
}

func (c *claim) outage() Outage {
	worst := InService
	for _, s := range c.seats {
		worst = max(worst, s.node.outage(s.gpus))
	}
	return worst
}

func (c *claim) nodes() []*node {
	nodes := make([]*node, len(c.seats))
	for i, s := range c.seats {
		nodes[i] = s.node
	}
	return nodes
}

func (c *claim) gpuIDs() []GPUID {
	var ids []GPUID
	for _, s := range c.seats {
		for i := range s.gpus.members() {
			ids = append(ids, s.node.GPUs[i].ID)
		}
	}
	slices.Sort(ids)
	return ids
}

// pinned reports whether s takes certain GPUs of its node and leaves others, so
// that a fit by counting is no longer sure to be a real one.
func (s *seat) pinned() bool {
	return s.fixed && s.count > 0 && s.count < s.node.capacity
}

// setRun and setPromise are the only ways in which a booking's claims change.
// They keep every calendar in step, and can be undone by try.
func (p *Plan) setRun(b *booking, run *claim) {
	p.replace(b, &b.run, run)
}

func (p *Plan) setPromise(b *booking, promised *claim) {
	p.replace(b, &b.promise, promised)
}

func (p *Plan) replace(b *booking, slot **claim, next *claim) {
	old := *slot
	if old == next {
		return
	}
	p.onUndo(func() { p.replace(b, slot, old) })
	if old != nil {
		p.list(old, -1)
	}
	*slot = next
	if next != nil {
		p.list(next, +1)
	}
	p.updateNeed(b)
	p.touch(b)
}

// list enters c in every count (sign +1), or takes it out (-1).
func (p *Plan) list(c *claim, sign int) {
	for _, s := range c.seats {
		if sign > 0 {
			s.node.addSeat(s)
		} else {
			s.node.removeSeat(s)
			p.noteFreed(s.node)
		}
		if c.kind != loan {
			s.node.promised.add(p.now, c.start, c.end, sign*s.count)
		}
	}
	p.listNeed(c, sign)
	if c.booking != nil {
		c.booking.team.count(p.now, c, sign)
	}
	if c.kind == promise && c.booking.takesTurns() {
		p.waitingPromises[c.booking.Person] += sign
	}
}

func (p *Plan) listNeed(c *claim, sign int) {
	for _, s := range c.seats {
		s.node.busy.add(p.now, c.needFrom, c.needTo, sign*s.count)
		p.markStale(s.node)
	}
}

// updateNeed works out when b will really use its promise: not before its run
// ends, and not at all if that run sees it through.
func (p *Plan) updateNeed(b *booking) {
	c := b.promise
	if c == nil {
		return
	}
	from, length := max(c.start, p.now), b.left()
	if b.run != nil {
		from, length = max(c.start, b.run.end), p.rest(b)
	}
	to := min(c.end, from.Add(length))
	if from >= to || b.isPending() {
		from, to = Forever, Forever
	}
	if from != c.needFrom || to != c.needTo {
		p.listNeed(c, -1)
		c.needFrom, c.needTo = from, to
		p.listNeed(c, +1)
	}
}

// try keeps what attempt does to claims and requests if it returns true, and
// undoes it otherwise. An attempt must emit no event.
func (p *Plan) try(attempt func() bool) bool {
	mark, stale := len(p.undo), len(p.stale)
	p.tries++
	ok := attempt()
	p.tries--
	if !ok {
		steps := p.undo[mark:]
		p.undo = p.undo[:mark]
		tries := p.tries
		p.tries = 0
		for _, undo := range slices.Backward(steps) {
			undo()
		}
		p.tries = tries
		p.forgetStale(stale)
	}
	if p.tries == 0 {
		p.undo = p.undo[:0]
	}
	return ok
}

// could reports whether attempt succeeds, and undoes it either way.
func (p *Plan) could(attempt func() bool) bool {
	ok := false
	p.try(func() bool {
		ok = attempt()
		return false
	})
	return ok
}

func (p *Plan) onUndo(undo func()) {
	if p.tries > 0 {
		p.undo = append(p.undo, undo)
	}
}
