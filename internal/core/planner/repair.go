package planner

import "slices"

// addWindows lists the windows as claims. Those that overlap on a GPU are
// joined first, so that no GPU is counted twice.
func (p *Plan) addWindows(windows []Window) {
	byGPU := map[GPUID]*calendar{}
	for _, w := range windows {
		for _, id := range w.GPUs {
			if byGPU[id] == nil {
				byGPU[id] = &calendar{}
			}
			byGPU[id].add(p.now, w.Start, w.End, 1)
		}
	}
	for _, n := range p.nodes {
		var intervals []interval
		gpus := map[interval]gpuSet{}
		for i, gpu := range n.GPUs {
			for c, from := byGPU[gpu.ID], p.now; c != nil; {
				in := interval{start: c.firstOver(from, Forever, 0)}
				if in.start == Forever {
					break
				}
				in.end = c.firstFit(in.start, 1, 0, Forever)
				if gpus[in] == 0 {
					intervals = append(intervals, in)
				}
				gpus[in] |= 1 << i
				from = in.end
			}
		}
		for i, in := range intervals {
			c := &claim{start: in.start, end: in.end, needFrom: in.start, needTo: in.end, kind: window, id: BookingID(-1 - i)}
			p.list(c.on(n, gpus[in]), +1)
		}
	}
}

// windowOver is the start of the first window that c runs into, or Forever.
func (p *Plan) windowOver(c *claim) Time {
	first := Forever
	for _, s := range c.seats {
		for _, w := range s.node.seats {
			if w.claim.kind == window && w.gpus&s.gpus != 0 && w.claim.overlaps(max(c.start, p.now), c.end) {
				first = min(first, w.claim.start)
			}
		}
	}
	return max(first, p.now)
}

// repair gets claims out of the way of windows and outages. Promises keep their
// times if equal GPUs can be found; each of the others is a break.
func (p *Plan) repair() {
	runs, promises := p.troubledClaims()
	var shortened []*claim
	for _, c := range runs {
		b := c.booking
		if c.kind == firmRun && b.Overtime && (c.outage() == Retired || p.windowOver(c) < c.end) {
			// Overtime is only for where it stands. What it was promised, it keeps.
			b.Overtime, b.Duration = false, b.used+c.start.Until(c.end)
		}
		if c.outage() == Retired {
			p.interrupt(b)
			shortened = append(shortened, c)
		} else if end := p.windowOver(c); c.kind == firmRun && end < c.end {
			// What was promised for after the run no longer covers the rest.
			p.setPromise(b, nil)
			p.setRun(b, c.as(firmRun, c.start, end))
			shortened = append(shortened, c)
		}
	}

	lost, hopeful := p.missed, []*claim(nil)
	p.missed = nil
	for _, c := range promises {
		soon := c.start <= p.now.Add(nodeFixed)
		switch outage := c.outage(); {
		case c.booking.promise != c:
		case p.windowOver(c) < c.end || outage == Retired || outage == Failed && soon:
			lost = append(lost, c)
			p.setPromise(c.booking, nil)
		case outage == Cordoned || outage == Silent && soon:
			hopeful = append(hopeful, c)
		}
	}
	slices.SortFunc(lost, func(a, b *claim) int { return compareTurns(a.booking, b.booking) })
	lost = slices.DeleteFunc(lost, func(c *claim) bool { return p.bookings[c.id] != c.booking || p.relocate(c) })
	// These GPUs may be back in time, so a promise that cannot move stays until it is due.
	for _, c := range hopeful {
		if c.booking.promise == c {
			p.relocate(c)
		}
	}
	for _, c := range slices.Concat(shortened, lost) {
		if p.bookings[c.id] == c.booking {
			p.answerLoss(c)
		}
	}
	p.settle()
}

// troubledClaims lists the claims on nodes with a window or an outage, in turn.
// It drops the windows that are over.
func (p *Plan) troubledClaims() (runs, promises []*claim) {
	for _, n := range p.troubled {
		for _, s := range slices.Concat(n.seats, n.loans) {
			switch c := s.claim; {
			case c.isRun():
				runs = append(runs, c)
			case c.kind == promise:
				promises = append(promises, c)
			case c.end <= p.now:
				p.list(c, -1)
			}
		}
	}
	inTurn := func(claims []*claim) []*claim {
		slices.SortFunc(claims, func(a, b *claim) int { return compareTurns(a.booking, b.booking) })
		return slices.Compact(claims)
	}
	return inTurn(runs), inTurn(promises)
}

// relocate moves a promise to other GPUs at the same time, or leaves all as it is.
func (p *Plan) relocate(old *claim) bool {
	b, start := old.booking, max(old.start, p.now)
	if b.run == nil && old.start < p.now && !b.resumes || start >= old.end || !p.try(func() bool {
		p.setPromise(b, nil)
		return p.promiseByExchange(b, start, start.Until(old.end))
	}) {
		return false
	}
	p.emit(b, Event{Kind: Relocated, Was: old.start, Is: start})
	return true
}

func (p *Plan) answerLoss(c *claim) {
	cause := Maintenance
	if outage := c.outage(); outage != Cordoned && p.windowOver(c) >= c.end || outage == Retired {
		cause = LostHardware
	}
	b := c.booking
	if !c.isRun() {
		p.answerBreak(b, c.start, cause)
		return
	}
	// The part that is lost was promised from the instant at which the run now stops.
	stops := p.now
	if b.run != nil {
		stops = b.run.end
	}
	p.promiseAgain(b, stops)
	p.emit(b, Event{Kind: Broken, Cause: cause, Was: stops, Is: b.promisedStart()})
}
