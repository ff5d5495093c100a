package planner

import "slices"

// overtake promises b a start ahead of waiting bookings of lower rank, if that
// is sooner than it could start behind them. It returns the promises that found
// no room at their own times; they have been taken away.
func (p *Plan) overtake(b *booking, from Time, length Seconds, deadline Time) []*claim {
	p.could(func() bool {
		if p.promiseBest(b, from, length, deadline) {
			deadline = b.promise.start
		}
		return true
	})
	var lifted []*claim
	for other := range p.inTurn(func(*team) func(*booking) bool {
		return func(other *booking) bool {
			return other.Class.Rank < b.Class.Rank && other.isASAP() && other.run == nil && other.promise != nil
		}
	}) {
		lifted = append(lifted, other.promise)
	}
	if deadline <= from || !p.try(func() bool {
		p.lift(lifted)
		return p.promiseEarliest(b, from, length, deadline, p.quotaLimit(b, length))
	}) {
		return nil
	}

	// A lowered quota leaves promises standing, so only b's own use of it counts here.
	quotaAllows := func(c *claim) bool {
		return c.booking.team != b.team || !c.overlaps(b.promise.start, b.promise.end) ||
			c.booking.team.allows(c.booking, max(c.start, b.promise.start), min(c.end, b.promise.end))
	}
	lifted = slices.DeleteFunc(lifted, func(c *claim) bool { return quotaAllows(c) && p.putBackInPlace(c) })
	return slices.DeleteFunc(lifted, func(c *claim) bool { return quotaAllows(c) && p.putBackElsewhere(c) })
}

// answerBreaks gives a new promise to each booking whose old one has been taken
// away, and records the break.
func (p *Plan) answerBreaks(broken []*claim, cause BreakCause) {
	for _, old := range broken {
		p.answerBreak(old.booking, old.start, cause)
	}
}

func (p *Plan) answerBreak(b *booking, was Time, cause BreakCause) {
	p.promiseAgain(b, was)
	if b.promise != nil && b.promise.start <= was {
		p.emit(b, Event{Kind: Relocated, Was: was, Is: b.promise.start})
		return
	}
	p.emit(b, Event{Kind: Broken, Cause: cause, Was: was, Is: b.promisedStart()})
}

// promiseAgain gives b the earliest promise, but none before was unless its owner allows that.
func (p *Plan) promiseAgain(b *booking, was Time) {
	from, length := p.wanted(b)
	if b.Early != EarlyAlways && b.run == nil {
		from = max(from, was)
	}
	if b.lacksPromise() && b.mayGetPromise() {
		p.promiseEarliest(b, from, length, Forever, p.quotaLimit(b, length))
	}
}
