package planner

// A pending booking waits for approval. It has a promise, so that nobody else is
// promised its place, but it costs others nothing more: it never starts, borrows
// or overtakes, and its GPUs are lent as if the promise were not there.

func (b *booking) isPending() bool { return b.PendingUntil != 0 }

// pendingDuty is nextDuty for a pending booking.
func (b *booking) pendingDuty() (Time, duty) {
	if b.promise != nil && b.promise.end < b.PendingUntil {
		return b.promise.end, dropPromise
	}
	return b.PendingUntil, lapse
}

// couldOvertake reports whether the pending b would find room once it may overtake.
func (p *Plan) couldOvertake(b *booking, from Time, length Seconds, deadline Time) bool {
	return b.isPending() && b.Class.Overtakes && p.could(func() bool {
		p.overtake(b, from, length, deadline)
		return b.promise != nil
	})
}

// stretch lengthens the promise of a pending booking without a fixed start, if
// there is room, so that it has all its time however late it is approved.
func (p *Plan) stretch(b *booking) {
	old := b.promise
	if !b.isPending() || !b.isASAP() || old == nil {
		return
	}
	if end := b.PendingUntil.Add(b.left()); end > old.end {
		p.try(func() bool {
			p.setPromise(b, nil)
			return b.team.allows(b, old.end, end) && p.putBackInPlace(old.as(promise, old.start, end))
		})
	}
}

// Approve lets a pending booking go ahead. One whose fixed start has passed
// keeps its end. If there is no room for it, Approve says why, and it stays pending.
func (p *Plan) Approve(id BookingID) (refusal *Reason) {
	b, found := p.bookings[id]
	if !found || !b.isPending() {
		return nil
	}
	was := b.promisedStart()
	var overtaken []*claim
	// Borrowers on its GPUs may be owed their notice first.
	for _, from := range []Time{p.now, p.recall()} {
		if p.try(func() bool {
			overtaken, refusal = p.admitApproved(b, from)
			return refusal == nil
		}) {
			break
		}
	}
	if refusal != nil {
		return refusal
	}
	p.emit(b, Event{Kind: Approved})
	if b.promise != nil && b.promise.start != was {
		p.emit(b, Event{Kind: Promised, Is: b.promise.start})
	}
	p.answerBreaks(overtaken, Overtaken)
	p.fill()
	return nil
}

func (p *Plan) admitApproved(b *booking, from Time) (overtaken []*claim, refusal *Reason) {
	r, held := b.Request, b.promise
	r.PendingUntil = 0
	if end := r.Start.Add(r.Duration); r.Start != 0 && r.Start < from {
		if end <= from {
			return nil, &Reason{Cause: Notice, Need: b.GPUs, Until: Forever}
		}
		if r.Start = from; r.Duration != Open {
			r.Duration = from.Until(end)
		}
	}
	p.setPromise(b, nil)
	p.amend(b, r)
	if held == nil || b.isASAP() && b.Class.Overtakes {
		return p.admit(b)
	}
	// What was held stands even if the quota has been lowered since.
	start := max(held.start, from)
	if end := start.Add(b.left()); end <= held.end && p.putBackInPlace(held.as(promise, start, end)) {
		return nil, nil
	}
	return p.admit(b)
}

// Reject takes a pending booking out of the plan.
func (p *Plan) Reject(id BookingID) {
	if b, found := p.bookings[id]; found && b.isPending() {
		p.leave(b, Rejected)
		p.fill()
	}
}
