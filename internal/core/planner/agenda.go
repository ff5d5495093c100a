package planner

import (
	"cmp"
	"container/heap"
)

// duty is what falls due for a booking. At one instant they are done in this
// order, so that GPUs are given back before they are handed out.
type duty uint8

const (
	endRun duty = iota
	dropPromise
	lapse
	takeUpPromise
	spareLoan
	giveNotice
)

const notListed = -1

// appointment is a booking's next duty, and its place in the agenda.
type appointment struct {
	at    Time
	duty  duty
	index int
}

// agenda is a heap of the bookings that have a duty coming.
type agenda []*booking

func (a agenda) Len() int { return len(a) }

func (a agenda) Less(i, j int) bool {
	x, y := a[i], a[j]
	if x.due.at != y.due.at {
		return x.due.at < y.due.at
	}
	return cmp.Or(cmp.Compare(x.due.duty, y.due.duty), cmp.Compare(x.ID, y.ID)) < 0
}

func (a agenda) Swap(i, j int) {
	a[i], a[j] = a[j], a[i]
	a[i].due.index, a[j].due.index = i, j
}

func (a *agenda) Push(x any) {
	b, _ := x.(*booking)
	b.due.index = len(*a)
	*a = append(*a, b)
}

func (a *agenda) Pop() any {
	b := (*a)[len(*a)-1]
	*a, b.due.index = (*a)[:len(*a)-1], notListed
	return b
}

func (a agenda) next() Time {
	if len(a) == 0 {
		return Forever
	}
	return a[0].due.at
}

func (p *Plan) reschedule(b *booking) {
	b.due.at, b.due.duty = p.nextDuty(b)
	switch listed := b.due.index != notListed; {
	case listed && b.due.at == Forever:
		heap.Remove(&p.agenda, b.due.index)
	case listed:
		heap.Fix(&p.agenda, b.due.index)
	case b.due.at != Forever:
		heap.Push(&p.agenda, b)
	}
}

func (p *Plan) nextDuty(b *booking) (Time, duty) {
	if b.isPending() && p.bookings[b.ID] == b {
		return b.pendingDuty()
	}
	if b.run == nil {
		if b.promise == nil {
			return Forever, endRun
		}
		return max(b.promise.start, p.now), takeUpPromise
	}
	at, next := b.run.end, endRun
	sooner := func(t Time, d duty) {
		if t < at {
			at, next = t, d
		}
	}
	if b.promise != nil {
		sooner(b.promise.end, dropPromise)
	}
	if lastChance := b.run.end.Add(-nodeFixed); b.isCut() && b.isBorrowing() && lastChance > p.now {
		sooner(lastChance, spareLoan)
	}
	// A notice is given when the cut comes within reach, and taken back when it leaves.
	if warn := b.run.end.Add(-p.rules.Notice); b.isCut() && !b.noticed {
		sooner(max(warn, p.now), giveNotice)
	} else if b.noticed && (!b.isCut() || warn > p.now) {
		sooner(p.now, giveNotice)
	}
	return at, next
}
