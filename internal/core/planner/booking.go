package planner

// booking is a Booking inside a Plan.
type booking struct {
	run, promise *claim
	Request
	used              Seconds
	resumes, replaced bool
	noticed           bool

	team  *team
	shape *shape
	// safeUntil is the end that a loan had before its cut was lifted for a moment.
	// Its holder knows of that end, so it needs no fresh notice.
	safeUntil Time

	due     appointment
	tally   tally
	touched bool
}

// left is the time still to serve when the present run began, or now if there is none.
func (b *booking) left() Seconds {
	if b.Duration == Open {
		return Open
	}
	return b.Duration - b.used
}

// finish is when the present run would end if nothing stopped it.
func (b *booking) finish() Time { return b.run.start.Add(b.left()) }

// isCut reports whether b runs, and will be stopped before it has finished.
func (b *booking) isCut() bool { return b.run != nil && b.run.end < b.finish() }

func (b *booking) isBorrowing() bool { return b.run != nil && b.run.kind == loan }

func (b *booking) isASAP() bool { return b.Start == 0 || b.resumes }

// lacksPromise reports whether some of b's time is covered by no promise.
func (b *booking) lacksPromise() bool {
	return b.promise == nil && !b.Overtime && !b.Class.NoPromise && (b.run == nil || b.isBorrowing() || b.isCut())
}

func (b *booking) wouldBorrow() bool {
	return b.run == nil && b.Interruptible && !b.Banned && b.isASAP() && !b.isPending()
}

func (b *booking) waitsByDay() bool { return b.run == nil && b.Early == EarlyByDay }

// takesTurns reports whether b counts toward its owner's waiting promises.
func (b *booking) takesTurns() bool { return b.Person != 0 && b.Start == 0 }

// rest is the time that b will still want after its present run.
func (p *Plan) rest(b *booking) Seconds {
	if !b.isCut() || b.Overtime {
		return 0
	}
	return b.run.end.Until(b.finish()) + p.redone(b.run.start, b.run.end)
}

func (p *Plan) redone(start, end Time) Seconds {
	return min(p.rules.RestartCost, start.Until(end))
}

// wanted is the earliest start and the length of a new promise for b.
func (p *Plan) wanted(b *booking) (from Time, length Seconds) {
	switch {
	case b.run == nil:
		return max(p.now, b.Start), b.left()
	case b.isBorrowing():
		return p.now, p.now.Until(b.finish())
	default:
		return b.run.end, p.rest(b)
	}
}

// nextEarlyStart is the first instant from t on at which b's owner lets it
// start without a promise falling due.
func (b *booking) nextEarlyStart(t Time) Time {
	t = max(t, b.Start)
	switch {
	case b.isPending():
		return Forever
	case b.Early == EarlyByDay && t < Forever:
		return nextDaytime(t, b.Zone)
	case b.Early == EarlyNever && b.mayGetPromise():
		return Forever
	}
	return t
}

// mayGetPromise is false for a booking that can only ever borrow.
func (b *booking) mayGetPromise() bool {
	return !b.Class.NoPromise && b.team.couldHold(b)
}

func (b *booking) export() Booking {
	out := Booking{Request: b.Request, Used: b.used, Resumes: b.resumes, Replaced: b.replaced}
	if c := b.promise; c != nil {
		out.Promise = &Promise{Start: c.start, End: c.end, GPUs: c.gpuIDs()}
	}
	if b.run != nil {
		out.Run = new(b.exportRun())
	}
	return out
}

func (b *booking) exportRun() Run {
	return Run{Start: b.run.start, End: b.run.end, GPUs: b.run.gpuIDs(), Borrowed: b.isBorrowing(), Noticed: b.noticed}
}

// promisedStart is zero without a promise.
func (b *booking) promisedStart() Time {
	if b.promise == nil {
		return 0
	}
	return b.promise.start
}
