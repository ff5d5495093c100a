package planner

import "slices"

// fill hands out whatever room there is. Each step can open room for an earlier
// one, so it goes round until all is still. That comes, since every step moves
// some start earlier, and none moves one later.
func (p *Plan) fill() {
	p.settle()
	p.repair()
	steps := [...]func() bool{p.turnFirm, p.startNow, p.promiseWaiting, p.moveHeadsUp, p.lend}
	for i, still := 0, 0; still < len(steps); i = (i + 1) % len(steps) {
		if still++; steps[i]() {
			still = 0
		}
		p.settle()
		if len(p.missed) > 0 {
			p.repair()
		}
	}
}

// startNow starts the waiting bookings that have room from now to their end.
func (p *Plan) startNow() bool {
	roomy := p.roomyNodes()
	if len(roomy) == 0 {
		return false
	}
	started := false
	for b := range p.inTurn(p.quotaAllowsNow) {
		end := p.now.Add(b.left())
		if !p.mightFit(b, roomy, end) || !b.team.allows(b, p.now, end) {
			continue
		}
		was := b.promisedStart()
		if p.try(func() bool {
			p.setPromise(b, nil)
			return p.promiseAt(b, p.now, b.left())
		}) {
			started = true
			p.emitEarlier(b, was)
			if roomy = p.roomyNodes(); len(roomy) == 0 {
				break
			}
		}
	}
	return started
}

// quotaAllowsNow is a quick first test for startNow, since lines can be long.
func (p *Plan) quotaAllowsNow(t *team) func(*booking) bool {
	free := t.Quota - t.promised.at(p.now)
	if free <= 0 {
		return nil
	}
	// fullAt remembers, for small sizes, when the quota first lacks room.
	var fullAt [17]Time
	return func(b *booking) bool {
		if b.run != nil || b.GPUs > free || b.Class.NoPromise {
			return false
		}
		until := p.now.Add(b.left())
		if b.promise != nil {
			until = min(until, b.promise.start)
		}
		if b.GPUs < len(fullAt) {
			if fullAt[b.GPUs] == 0 {
				fullAt[b.GPUs] = t.promised.firstOver(p.now, Forever, t.Quota-b.GPUs)
			}
			if fullAt[b.GPUs] < until {
				return false
			}
		}
		return until > p.now && b.nextEarlyStart(p.now) == p.now
	}
}

// roomyNodes have a GPU that is neither held nor promised now.
func (p *Plan) roomyNodes() []*node {
	return slices.DeleteFunc(p.idleNodes(), func(n *node) bool { return n.promised.at(p.now) >= n.capacity })
}

// HasIdle reports whether some GPU in service is not held. Without one, no new booking starts now.
func (p *Plan) HasIdle() bool {
	return slices.ContainsFunc(p.nodes, func(n *node) bool { return n.idle() != 0 })
}

func (p *Plan) idleNodes() []*node {
	var nodes []*node
	for _, n := range p.nodes {
		if n.idle() != 0 {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// mightFit is false if too few of nodes could take a part of b from now to end.
func (p *Plan) mightFit(b *booking, nodes []*node, end Time) bool {
	s := p.shapeOf(b)
	if len(s.parts) == 0 {
		return false
	}
	gpus, need := s.parts[len(s.parts)-1].gpus, s.nodeCount()
	for _, n := range nodes {
		if n.idle().count() >= gpus && n.promised.peakWithout(p.now, end, b.promise, b.promise.countOn(n))+gpus <= n.capacity {
			if need--; need == 0 {
				return true
			}
		}
	}
	return len(b.Wish.GPUs) > 0
}

// promiseWaiting gives a promise to those that are due one and have none.
func (p *Plan) promiseWaiting() bool {
	lacking := func(b *booking) bool { return b.lacksPromise() && b.mayGetPromise() && !b.isPending() }
	given := false
	for b := range p.inTurn(func(t *team) func(*booking) bool {
		if t.tally.lackPromise == 0 {
			return nil
		}
		return lacking
	}) {
		if from, length := p.wanted(b); p.hasTurn(b) && p.promiseEarliest(b, from, length, Forever, p.quotaLimit(b, length)) {
			given = true
			p.emit(b, Event{Kind: Promised, Is: b.promise.start})
		}
	}
	return given
}

// moveHeadsUp gives the first waiting booking of each team the earliest promise
// there is. The others stay where they are, so that one release does not
// rewrite, and announce, a whole line of promises.
func (p *Plan) moveHeadsUp() bool {
	var heads []*booking
	for _, t := range p.teams {
		if i := slices.IndexFunc(t.line, p.couldMoveUp); i >= 0 {
			heads = append(heads, t.line[i])
		}
	}
	slices.SortFunc(heads, compareTurns)
	moved := false
	for _, b := range heads {
		if was := b.promise.start; p.moveUp(b) {
			moved = true
			p.emitEarlier(b, was)
		}
	}
	return moved
}

func (p *Plan) couldMoveUp(b *booking) bool {
	return b.run == nil && b.promise != nil && b.promise.start > max(p.now, b.Start) && b.Early != EarlyNever && !b.isPending()
}

func (p *Plan) moveUp(b *booking) bool {
	deadline, length := b.promise.start, b.left()
	if !p.quotaHasRoomBefore(b) {
		return false
	}
	return p.try(func() bool {
		p.setPromise(b, nil)
		return p.promiseEarliest(b, p.now, length, deadline, p.earlyLimit(b, length))
	})
}

// quotaHasRoomBefore is a quick first test for moveUp: an earlier start needs a
// gap that is long enough, or one that leads into the promise itself.
func (p *Plan) quotaHasRoomBefore(b *booking) bool {
	t, start := b.team, b.promise.start
	limit := t.Quota - b.GPUs
	return t.promised.at(start-1) <= limit || t.promised.firstFit(p.now, b.left(), limit, start) < start
}

// earlyLimit is the quota, and the hours at which b's owner allows an early start.
func (p *Plan) earlyLimit(b *booking, length Seconds) limit {
	return func(from, deadline Time) Time {
		for {
			start := b.team.earliest(b, from, length, deadline)
			if from = b.nextEarlyStart(start); from == start || from >= deadline {
				return from
			}
		}
	}
}

func (p *Plan) emitEarlier(b *booking, was Time) {
	kind := MovedUp
	if was == 0 {
		kind = Promised
	}
	p.emit(b, Event{Kind: kind, Was: was, Is: b.promise.start})
}
