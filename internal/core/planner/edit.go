package planner

import (
	"cmp"
	"slices"
)

// Edit is what a booking shall be. Give its present values for what stays.
type Edit struct {
	// Start counts only for a booking that has never run.
	Start Time
	// Duration is the new total, which must be more than it has had.
	Duration Seconds
	GPUs     int
	// Keep lists the GPUs that a running booking would rather not give up, best first.
	Keep []GPUID
	// Overtime asks that a running booking go on as a borrower when its promise
	// ends, in place of a longer promise.
	Overtime bool
}

// Edit changes a booking that is in the plan, as a whole. If the change is
// refused, Edit says why, and the booking stays as it was.
func (p *Plan) Edit(id BookingID, e Edit) *Reason {
	b := p.bookings[id]
	r := b.Request
	r.Duration, r.GPUs = e.Duration, e.GPUs

	var refusal *Reason
	switch {
	case b.run == nil:
		if !b.resumes {
			r.Start = e.Start
		}
		refusal = p.editWaiting(b, r)
	case e.Overtime:
		refusal = p.allowOvertime(b, e.Duration)
	default:
		refusal = p.editRunning(b, r, e.Keep)
	}
	p.fill()
	return refusal
}

// MakeUp adds time to a running booking that has been kept out of its GPUs. It
// runs on where it is if there is room, and else waits for the added time.
func (p *Plan) MakeUp(id BookingID, lost Seconds) {
	b, found := p.bookings[id]
	if !found || b.run == nil || b.Duration == Open {
		return
	}
	r, promised := b.Request, b.promise
	r.Duration += lost
	p.setPromise(b, nil)
	p.amend(b, r)
	p.markNodesStale(b.run)
	// A promise that it has stays as it is, and what that does not cover is queued afresh.
	p.setPromise(b, promised)
	p.fill()
}

// amend gives b, which has no promise, a new request. It can be undone by try.
func (p *Plan) amend(b *booking, r Request) {
	old := b.Request
	p.onUndo(func() { p.amend(b, old) })
	b.Request, b.shape = r, nil
	p.touch(b)
}

func (p *Plan) editWaiting(b *booking, r Request) (refusal *Reason) {
	old, sameStart := b.promise, r.Start == b.Start
	var overtaken []*claim
	if !p.try(func() bool {
		p.setPromise(b, nil)
		p.amend(b, r)
		if old != nil && sameStart && p.keepStart(b, old) {
			return true
		}
		overtaken, refusal = p.admit(b)
		if refusal == nil && old != nil && b.promise == nil && !b.Interruptible && p.hasTurn(b) {
			// An edit may make a promise later, but it does not trade it for a hope.
			refusal = p.explain(b, max(p.now, b.Start), b.left())
		}
		return refusal == nil
	}) {
		return refusal
	}
	p.stretch(b)
	if b.promise != nil && (old == nil || old.start != b.promise.start) {
		p.emit(b, Event{Kind: Promised, Is: b.promise.start})
	}
	p.answerBreaks(overtaken, Overtaken)
	return nil
}

// keepStart gives the amended b a promise from the start of its old one, on the
// same nodes if it can. Asking for less never needs quota.
func (p *Plan) keepStart(b *booking, old *claim) bool {
	start, length := max(old.start, p.now), b.left()
	if b.run != nil {
		_, length = p.wanted(b)
	}
	end, checkFrom := start.Add(length), start
	if b.GPUs <= old.size() {
		checkFrom = old.end
	}
	if !b.team.allows(b, checkFrom, end) {
		return false
	}
	switch {
	case b.GPUs == old.size() && (end <= old.end || old.outage() == InService) && p.putBackInPlace(old.as(promise, start, end)):
		return true
	case len(old.seats) == 1 && b.Wish.isZero() && old.outage() == InService &&
		p.putBackOn(newClaim(b, promise, start, end).onAny(old.seats[0].node, b.GPUs)):
		return true
	}
	return p.promiseByExchange(b, start, length)
}

func (p *Plan) allowOvertime(b *booking, duration Seconds) *Reason {
	r := b.Request
	r.Duration, r.Interruptible, r.Overtime = duration, true, true
	probe := p.candidate(r)
	if b.GPUs > b.team.BorrowLimit {
		return &Reason{Cause: BorrowLimit, Need: b.GPUs, Have: b.team.BorrowLimit, Limit: b.team.BorrowLimit, Until: Forever}
	}
	if slices.ContainsFunc(b.run.seats, func(s *seat) bool { return !p.mayBorrowOn(probe, s.node) }) {
		return &Reason{Cause: Unstoppable, Need: b.GPUs, Until: Forever}
	}
	p.setPromise(b, nil)
	p.amend(b, r)
	p.markNodesStale(b.run)
	return nil
}

func (p *Plan) markNodesStale(c *claim) {
	for _, s := range c.seats {
		p.markStale(s.node)
	}
}

func (p *Plan) editRunning(b *booking, r Request, keep []GPUID) (refusal *Reason) {
	run, promised, was := b.run, b.promise, b.Request
	gpus := p.resize(b, r, keep)
	if gpus == nil {
		return p.explainGrowth(b, r)
	}
	finish := max(p.now, run.start.Add(r.Duration-b.used))
	if r.Duration == Open {
		finish = Forever
	}
	asksMore := r.GPUs > was.GPUs || finish > b.finish() && !b.isBorrowing()
	if asksMore {
		p.try(func() bool {
			p.setPromise(b, nil)
			r.Overtime = false
			p.amend(b, r)
			refusal = p.hold(b, gpus, finish, true)
			return refusal == nil
		})
		return refusal
	}

	// Less is always possible, and so is more time for a loan, which is cut where it must be.
	p.setPromise(b, nil)
	p.amend(b, r)
	if end := min(run.end, finish); r.GPUs == was.GPUs {
		p.setRun(b, run.as(run.kind, run.start, end))
	} else {
		p.nextRun(b, gpus.as(run.kind, p.now, end))
	}
	if promised != nil && b.lacksPromise() && finish > p.now {
		p.keepStart(b, promised)
	}
	return nil
}

// resize drafts a claim on the GPUs that b would hold as r: some of its own, or
// all of them and more that are idle. It returns nil if there are none to add.
func (p *Plan) resize(b *booking, r Request, keep []GPUID) *claim {
	c := newClaim(b, firmRun, p.now, Forever)
	if r.GPUs <= b.GPUs {
		own := b.run.gpuIDs()
		place := func(id GPUID) int { return cmp.Or(slices.Index(keep, id)+1, len(keep)+1) }
		slices.SortStableFunc(own, func(x, y GPUID) int { return place(x) - place(y) })
		return p.onGPUs(c, own[:r.GPUs])
	}

	// A running booking is never moved, so its own nodes take the largest shares.
	own := slices.Clone(b.run.seats)
	slices.SortFunc(own, func(x, y *seat) int {
		return cmp.Or(y.gpus.count()-x.gpus.count(), x.node.index-y.node.index)
	})
	s := p.makeShape(r.GPUs, r.Wish)
	for i := range s.parts {
		pt := &s.parts[i]
		offers := p.bestOffers(pt, p.now, p.now.Until(b.finish()), func(n *node) bool { return b.run.countOn(n)+c.countOn(n) > 0 })
		for range pt.take {
			var next seat
			switch {
			case len(own) > 0:
				next, own = *own[0], own[1:]
			case len(offers) > 0:
				next, offers = seat{node: offers[0].node}, offers[1:]
			default:
				return nil
			}
			gpus := next.gpus | next.node.neighbours(next.node.idle(), pt.gpus-next.gpus.count())
			if gpus.count() != pt.gpus {
				return nil
			}
			c.on(next.node, gpus)
		}
	}
	if len(own) > 0 || len(c.seats) == 0 {
		return nil
	}
	return c
}

// hold makes b's run firm on the GPUs of on, until end, and drops its promise.
// With exchange, other promises may move to other nodes to make room.
// If it cannot be done, hold says why and changes nothing.
func (p *Plan) hold(b *booking, on *claim, end Time, exchange bool) (refusal *Reason) {
	old := b.run
	same := old.kind == firmRun && on.size() == old.size()
	// Only what b does not hold firmly yet needs room.
	start, from := p.now, p.now
	if same {
		start = old.start
	}
	if old.kind == firmRun && on.size() <= old.size() {
		from = old.end
	}
	next, finished := on.as(firmRun, start, end), b.exportRun()
	add := func() bool {
		return p.hasRoom(next, from) && p.try(func() bool {
			p.setRun(b, next)
			return p.seatAll(next) == nil
		})
	}
	p.accrue(b.team)
	if !p.try(func() bool {
		p.setPromise(b, nil)
		p.setRun(b, nil)
		// A silent node may well be working; the other outages are meant to drain.
		if next.outage() <= Silent && b.team.allows(b, from, end) && !b.Class.NoPromise &&
			(add() || exchange && p.clearing(next.nodes(), from, end, add)) {
			return true
		}
		refusal = p.explainStay(b, next, from)
		return false
	}) {
		return refusal
	}
	if !same {
		p.recordRun(b, finished)
		p.touch(b)
	}
	return nil
}
