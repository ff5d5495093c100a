package planner

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// team is a Team with its bookings.
type team struct {
	Team
	// promised counts the team's firm claims less its boosts, so that the quota
	// is one limit at all times.
	promised calendar
	byPerson map[PersonID]*calendar
	// line has all the team's bookings, running ones too, by rank and then age.
	line  []*booking
	tally tally
	// lent counts the GPUs that it borrows.
	lent int
	// share is fair share's figure as of the plan's time. Lower goes first.
	share float64
	// boostAhead adds up the boosts that are not over by the plan's time.
	boostAhead int
}

// tally counts the bookings that each step of planning looks for, so that a
// step can pass over a long line that has none.
type tally struct {
	lackPromise, wouldBorrow, waitByDay, cut int
}

// retally brings b's part in its team's tally up to date.
func (p *Plan) retally(b *booking) {
	var now tally
	if p.bookings[b.ID] == b {
		one := func(holds bool) int {
			if holds {
				return 1
			}
			return 0
		}
		now = tally{one(b.lacksPromise()), one(b.wouldBorrow()), one(b.waitsByDay()), one(b.isCut())}
	}
	sum := &b.team.tally
	sum.lackPromise += now.lackPromise - b.tally.lackPromise
	sum.wouldBorrow += now.wouldBorrow - b.tally.wouldBorrow
	sum.waitByDay += now.waitByDay - b.tally.waitByDay
	sum.cut += now.cut - b.tally.cut
	b.tally = now
}

func (t *team) count(now Time, c *claim, sign int) {
	if c.kind == loan {
		t.lent += sign * c.size()
		return
	}
	t.promised.add(now, c.start, c.end, sign*c.size())
	if own := t.personal(c.booking); own != nil {
		own.add(now, c.start, c.end, sign*c.size())
	}
}

// personal is the calendar of b's owner, or nil if no cap binds them.
func (t *team) personal(b *booking) *calendar {
	if t.PersonCap == 0 || b.Person == 0 {
		return nil
	}
	if t.byPerson[b.Person] == nil {
		t.byPerson[b.Person] = &calendar{}
	}
	return t.byPerson[b.Person]
}

// couldHold reports whether b would fit the quota if the team had nothing else.
func (t *team) couldHold(b *booking) bool {
	most := t.Quota + t.boostAhead
	return b.GPUs <= most && (t.personal(b) == nil || b.GPUs <= t.PersonCap)
}

// earliest is the first start from from on that the quota and the personal cap allow b.
func (t *team) earliest(b *booking, from Time, length Seconds, deadline Time) Time {
	own := t.personal(b)
	for {
		start := t.promised.firstFit(from, length, t.Quota-b.GPUs, deadline)
		if own == nil || start >= deadline {
			return start
		}
		if from = own.firstFit(start, length, t.PersonCap-b.GPUs, deadline); from == start || from >= deadline {
			return from
		}
	}
}

// room is how many GPUs the quota and the personal cap leave b throughout
// [from, to), if b gives up the promise that it has.
func (t *team) room(b *booking, from, to Time) (quota, personal int) {
	size := 0
	if b.promise != nil {
		size = b.promise.size()
	}
	quota, personal = t.Quota-t.promised.peakWithout(from, to, b.promise, size), Unlimited
	if own := t.personal(b); own != nil {
		personal = t.PersonCap - own.peakWithout(from, to, b.promise, size)
	}
	return quota, personal
}

func (t *team) allows(b *booking, from, to Time) bool {
	quota, personal := t.room(b, from, to)
	return b.GPUs <= min(quota, personal)
}

// After is b at now, for a team that has been borrowing gpus since b.At.
func (b Borrowing) After(now Time, gpus int, halfLife Seconds) Borrowing {
	if now <= b.At {
		return b
	}
	kept := math.Exp2(-float64(now-b.At) / float64(halfLife))
	added := float64(gpus) * float64(halfLife) / math.Ln2 * (1 - kept)
	// The conversions forbid a fused multiply-add, which would differ between processors.
	return Borrowing{GPUSeconds: float64(b.GPUSeconds*kept) + float64(added), At: now}
}

func (p *Plan) setTime(now Time) {
	p.now = now
	for _, t := range p.teams {
		t.share = t.Borrowing.After(now, t.lent, p.rules.HalfLife).GPUSeconds / cmp.Or(t.Weight, 1)
		t.boostAhead = 0
		for _, boost := range t.Boosts {
			if boost.End > now {
				t.boostAhead += boost.GPUs
			}
		}
	}
}

// accrue must be called before the number of GPUs that t borrows changes.
func (p *Plan) accrue(t *team) {
	t.Borrowing = t.Borrowing.After(p.now, t.lent, p.rules.HalfLife)
}

// compareTurns orders bookings for spare GPUs and earlier starts: by class rank,
// then fair share, then age. Interruptions go the other way round.
func compareTurns(a, b *booking) int {
	if a.Class.Rank != b.Class.Rank {
		return cmp.Compare(b.Class.Rank, a.Class.Rank)
	}
	if a.team.share != b.team.share {
		return cmp.Compare(a.team.share, b.team.share)
	}
	return cmp.Compare(a.ID, b.ID)
}

// inTurn yields bookings in the order of compareTurns. For each team, choose
// gives the test that its bookings must pass, or nil to leave the team out.
// A test may have gone stale by the time that its booking is yielded.
func (p *Plan) inTurn(choose func(*team) func(*booking) bool) iter.Seq[*booking] {
	type cursor struct {
		line  []*booking
		wants func(*booking) bool
	}
	seek := func(c *cursor) bool {
		for len(c.line) > 0 && !c.wants(c.line[0]) {
			c.line = c.line[1:]
		}
		return len(c.line) > 0
	}
	return func(yield func(*booking) bool) {
		var cursors []cursor
		for _, t := range p.teams {
			if c := (cursor{t.line, choose(t)}); c.wants != nil && seek(&c) {
				cursors = append(cursors, c)
			}
		}
		for len(cursors) > 0 {
			first := 0
			for i := 1; i < len(cursors); i++ {
				if compareTurns(cursors[i].line[0], cursors[first].line[0]) < 0 {
					first = i
				}
			}
			c := &cursors[first]
			if !yield(c.line[0]) {
				return
			}
			if c.line = c.line[1:]; !seek(c) {
				cursors = slices.Delete(cursors, first, first+1)
			}
		}
	}
}
