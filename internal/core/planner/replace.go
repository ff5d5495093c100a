package planner

import (
	"math"
	"slices"
)

// handover is how long a service and its replacement run side by side, if there is time.
const handover Seconds = 15 * 60

// Replaceable finds a running service that a window will stop, or that is on a
// failed GPU, and for which Replace would find room. It changes nothing.
func (p *Plan) Replaceable() (BookingID, bool) {
	runs, _ := p.troubledClaims()
	for _, c := range runs {
		b := c.booking
		if c.kind == firmRun && b.Class.AlwaysOn && !b.replaced && (b.isCut() || c.outage() == Failed) &&
			p.could(func() bool { return p.promiseSuccessor(b, math.MaxInt64) != nil }) {
			return b.ID, true
		}
	}
	return 0, false
}

// Replace enters a booking with the id successor that takes over from one that
// Replaceable has just found, and has that one end after the handover. The
// successor may exceed the quota, and counts against it for other bookings.
func (p *Plan) Replace(id, successor BookingID) {
	b := p.bookings[id]
	next := p.promiseSuccessor(b, successor)
	p.join(next)

	end := min(b.run.end, next.Start.Add(handover))
	b.Duration, b.replaced = b.used+b.run.start.Until(end), true
	p.setRun(b, b.run.as(firmRun, b.run.start, end))
	// The service is not interrupted after all.
	p.changes.Events = slices.DeleteFunc(p.changes.Events, func(e Event) bool {
		return e.Booking == id && e.At == p.now && (e.Kind == Broken || e.Kind == Noticed)
	})
	b.noticed = false
	p.touch(b)
	p.emit(b, Event{Kind: Replaced, Was: end, Is: next.Start})
	p.emit(next, Event{Kind: Promised, Is: next.Start})
	p.fill()
}

// promiseSuccessor returns a booking, in no line yet, that is promised the rest
// of b's time from before b stops. If there is no room, it returns nil.
func (p *Plan) promiseSuccessor(b *booking, id BookingID) *booking {
	r := b.Request
	r.ID, r.Early, r.Interruptible, r.Wish.GPUs = id, EarlyNever, false, nil
	next, finish, stop := p.candidate(r), b.finish(), b.run.end
	from := p.now
	if b.run.outage() != Failed {
		from = max(from, stop.Add(-handover))
	}
	// It asks for no quota: it stands for a promise that was made, which a lowered quota leaves standing.
	p.setPromise(b, nil)
	start := p.earliest(p.shapeOf(next), from, from.Until(finish), min(stop+1, finish), func(from, _ Time) Time { return from })
	next.Start, next.Duration = start, start.Until(finish)
	if start > stop || start >= finish || !p.promiseAt(next, start, next.Duration) {
		return nil
	}
	return next
}
