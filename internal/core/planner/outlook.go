package planner

import (
	"cmp"
	"slices"
)

// Wait is how things stand for a booking that has no GPUs.
type Wait struct {
	Booking BookingID
	// Expected is an estimate, never later than the promise; Forever if there is none.
	Expected Time
	Reason   Reason
	// Obstacle is empty unless one thing alone is behind the Reason.
	Obstacle Obstacle
}

// Outlook estimates when each waiting as-soon-as-possible booking will start, if
// all that runs now runs to its end, and says why it waits. It changes nothing.
func (p *Plan) Outlook() []Wait {
	var waiting []*booking
	for b := range p.inTurn(func(*team) func(*booking) bool { return p.isWaiting }) {
		waiting = append(waiting, b)
	}
	if len(waiting) == 0 {
		return nil
	}
	// Promises move up in the order in which they stand; the rest follow in turn.
	slices.SortStableFunc(waiting, func(a, b *booking) int {
		return cmp.Compare(cmp.Or(a.promisedStart(), Forever), cmp.Or(b.promisedStart(), Forever))
	})
	expected, pool := p.sketchStarts(waiting), p.stockNow()
	waits := make([]Wait, len(waiting))
	for i, b := range waiting {
		waits[i] = p.wait(b, expected[i], pool)
	}
	return waits
}

// mostSketched is the most bookings that Waits plans afresh for the sake of one estimate.
const mostSketched = 500

// Waits is the Outlook of at least those of the given bookings that wait. It is
// quick: it takes a promise as the estimate, and in a large plan the first gap.
func (p *Plan) Waits(ids ...BookingID) []Wait {
	var waits []Wait
	pool := p.stockNow()
	for _, id := range ids {
		switch b := p.bookings[id]; {
		case b == nil || !p.isWaiting(b):
		case b.promise != nil:
			waits = append(waits, p.wait(b, b.promise.start, pool))
		case len(p.bookings) > mostSketched:
			waits = append(waits, p.wait(b, p.firstGap(b), pool))
		default:
			return p.Outlook()
		}
	}
	return waits
}

// firstGap is when b, which has no promise, would fit if no other booking moved.
func (p *Plan) firstGap(b *booking) Time {
	also := p.quotaLimit(b, b.left())
	if !b.mayGetPromise() {
		also = func(from, _ Time) Time { return b.nextEarlyStart(from) }
	}
	if s := p.shapeOf(b); len(s.parts) > 0 && (b.mayGetPromise() || !b.Banned) {
		return min(Forever, p.earliest(s, p.now, b.left(), Forever, also))
	}
	return Forever
}

func (p *Plan) isWaiting(b *booking) bool {
	return b.run == nil && !b.isPending() && (b.isASAP() || b.promisedStart() != b.Start)
}

func (p *Plan) stockNow() stock {
	return p.stock(slices.DeleteFunc(slices.Clone(p.nodes), func(n *node) bool {
		return min(n.promised.at(p.now), n.busy.at(p.now)) >= n.capacity
	}))
}

func (p *Plan) wait(b *booking, expected Time, pool stock) Wait {
	w := Wait{Booking: b.ID, Expected: expected}
	start := max(p.now, b.Start)
	w.Reason = p.shortage(b, start, b.left(), pool)
	nothingShort := w.Reason.Cause == Notice || w.Reason.Cause == Shape && p.mightFit(b, pool.roomy, start.Add(b.left()))
	switch {
	case b.Banned && b.Interruptible && b.promise == nil && !b.mayGetPromise():
		w.Reason = Reason{Cause: Banned}
	case b.lacksPromise() && b.mayGetPromise() && !p.hasTurn(b):
		w.Reason = Reason{Cause: Turn, Limit: p.rules.WaitingPromises}
	case nothingShort && b.nextEarlyStart(p.now) > p.now:
		w.Reason = Reason{Cause: Choice}
	}
	w.Reason.Until, w.Obstacle = expected, p.obstacle(b, w.Reason, start, pool)
	return w
}

// sketchStarts plans the waiting bookings afresh, in order, in a copy of the plan.
func (p *Plan) sketchStarts(waiting []*booking) []Time {
	pool := p.pool
	pool.Teams = p.Teams()
	stored := p.Bookings()
	for i := range stored {
		if b := p.bookings[stored[i].ID]; p.isWaiting(b) && b.Early != EarlyNever {
			stored[i].Promise = nil
		}
	}
	sketch := New(pool, stored, p.now)
	sketch.sketch = true

	starts := make([]Time, len(waiting))
	var borrowers []int
	for i, real := range waiting {
		b := sketch.bookings[real.ID]
		switch {
		case b.promise != nil:
		case real.promise != nil:
			if !sketch.promiseEarliest(b, p.now, b.left(), real.promise.start, sketch.earlyLimit(b, b.left())) {
				// Others may have moved into its place, but the promise holds all the same.
				sketch.setPromise(b, sketch.onGPUs(newClaim(b, promise, real.promise.start, real.promise.end), real.promise.gpuIDs()))
			}
		case b.mayGetPromise():
			sketch.promiseAgain(b, p.now)
		case !b.Banned:
			borrowers = append(borrowers, i)
		}
		starts[i] = cmp.Or(b.promisedStart(), Forever)
	}

	borrowed := sketch.countLoansAsFirm()
	for _, i := range borrowers {
		b := sketch.bookings[waiting[i].ID]
		lent := borrowed[b.team]
		if sketch.promiseEarliest(b, p.now, b.left(), Forever, func(from, deadline Time) Time {
			return b.nextEarlyStart(lent.firstFit(from, b.left(), b.team.BorrowLimit-b.GPUs, deadline))
		}) {
			starts[i] = b.promise.start
			lent.add(p.now, b.promise.start, b.promise.end, b.GPUs)
		}
	}
	return starts
}

// countLoansAsFirm makes a sketch's loans stand in the way, as they do for
// other borrowers, and returns what each team borrows over time.
func (p *Plan) countLoansAsFirm() map[*team]*calendar {
	borrowed := map[*team]*calendar{}
	for _, t := range p.teams {
		borrowed[t] = &calendar{}
	}
	for _, n := range p.nodes {
		for _, l := range n.loans {
			n.promised.add(p.now, p.now, l.claim.end, l.count)
			borrowed[l.claim.booking.team].add(p.now, p.now, l.claim.end, l.count)
		}
	}
	return borrowed
}
