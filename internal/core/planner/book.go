package planner

// Book enters a request, and starts it if it can start now. If the request is
// refused, Book says why, and the plan stays as it was.
func (p *Plan) Book(r Request) *Reason {
	b, freed := p.candidate(r), p.freed
	overtaken, refusal := p.admit(b)
	if refusal != nil {
		return refusal
	}
	p.join(b)
	p.stretch(b)
	if b.promise != nil {
		p.emit(b, Event{Kind: Promised, Is: b.promise.start})
	}
	p.answerBreaks(overtaken, Overtaken)
	p.settle()
	// Whoever has just asked is awake, whatever the hour.
	if b.wouldBorrow() && b.nextEarlyStart(p.now) != Forever {
		p.borrow(b, p.idleNodes())
	}
	// One that waits for its promise, and has moved nothing, leaves nothing to hand out.
	if p.freed != freed || b.run != nil || b.promise == nil {
		p.fill()
	}
	return nil
}

// admit gives b, which has no promise, the one that it is due, if any. It
// returns the promises that b has overtaken, or the reason for a refusal.
func (p *Plan) admit(b *booking) (overtaken []*claim, refusal *Reason) {
	from, length := p.wanted(b)
	if len(p.shapeOf(b).parts) == 0 {
		return nil, p.explain(b, from, length)
	}
	if b.mayGetPromise() {
		if !p.hasTurn(b) {
			return nil, nil
		}
		deadline := Forever
		if !b.isASAP() {
			deadline = from + 1
		}
		if b.Class.Overtakes && !b.isPending() {
			overtaken = p.overtake(b, from, length, deadline)
		}
		if b.promise != nil || p.promiseBest(b, from, length, deadline) || p.couldOvertake(b, from, length, deadline) {
			return overtaken, nil
		}
		// What only an outage keeps from a promise waits for the GPUs to return.
		if b.isASAP() && p.shapeOf(b).hasOutage() && b.team.earliest(b, from, length, Forever) != Forever {
			return nil, nil
		}
	}
	if b.isASAP() && b.Interruptible && !b.Banned && b.GPUs <= b.team.BorrowLimit && p.mayBorrowSomewhere(b) {
		return nil, nil
	}
	return nil, p.explain(b, from, length)
}

// hasTurn reports whether b's owner may have one more waiting promise.
func (p *Plan) hasTurn(b *booking) bool {
	return !b.takesTurns() || b.resumes || b.run != nil && !b.isBorrowing() ||
		p.waitingPromises[b.Person] < p.rules.WaitingPromises
}

// promiseBest is promiseEarliest that also tries an exchange at the first
// instant that the quota allows.
func (p *Plan) promiseBest(b *booking, from Time, length Seconds, deadline Time) bool {
	from = b.team.earliest(b, from, length, deadline)
	return from < deadline &&
		(p.promiseByExchange(b, from, length) || p.promiseEarliest(b, from, length, deadline, p.quotaLimit(b, length)))
}

// Release ends a booking that has run, and cancels one that has not.
func (p *Plan) Release(id BookingID) {
	b, found := p.bookings[id]
	if !found {
		return
	}
	outcome := Cancelled
	if b.run != nil || b.resumes {
		outcome = Ended
	}
	if b.run != nil {
		p.endRun(b)
	}
	p.leave(b, outcome)
	p.fill()
}

// Requeue ends a booking's run at its owner's wish, and has it wait for other
// GPUs with the time that it has left.
func (p *Plan) Requeue(id BookingID) {
	if b, found := p.bookings[id]; found && b.run != nil {
		// In overtime it would end instead, and lose time that it was promised.
		b.Overtime = false
		p.interrupt(b)
		p.fill()
	}
}
