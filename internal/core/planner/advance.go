package planner

// Advance brings the plan up to now. What was promised happens at its own time,
// however late the call, so a right never depends on punctuality. What is
// merely possible, such as an early start, happens only now.
func (p *Plan) Advance(now Time) {
	for p.agenda.next() <= now {
		p.setTime(max(p.now, p.agenda.next()))
		p.settle()
	}
	p.setTime(max(p.now, now))
	// The fleet, and with time fair share, may have changed since the loans were cut.
	for _, n := range p.nodes {
		if len(n.loans) > 0 {
			p.markStale(n)
		}
	}
	p.fill()
}

// Next is the first instant at which Advance will have something to do, if
// nothing else happens first.
func (p *Plan) Next() Time {
	next := p.agenda.next()
	consider := func(t Time) {
		if t > p.now {
			next = min(next, t)
		}
	}
	for _, w := range p.pool.Windows {
		consider(w.End)
	}
	for _, n := range p.troubled {
		for _, s := range n.seats {
			if s.claim.kind == promise && !n.open.has(s.gpus) {
				consider(s.claim.start.Add(-nodeFixed))
			}
		}
	}
	for _, t := range p.teams {
		for _, boost := range t.Boosts {
			consider(boost.Start)
		}
		for i := 0; i < len(t.line) && t.tally.waitByDay > 0; i++ {
			if b := t.line[i]; b.waitsByDay() {
				consider(b.nextEarlyStart(p.now))
			}
		}
	}
	return next
}

// settle does all that is due by the plan's time, and leaves every loan's end right.
func (p *Plan) settle() {
	for p.cutLoans(); p.agenda.next() <= p.now; p.cutLoans() {
		b := p.agenda[0]
		switch b.due.duty {
		case endRun:
			p.runOut(b)
		case dropPromise:
			p.setPromise(b, nil)
		case lapse:
			p.leave(b, Lapsed)
		case takeUpPromise:
			p.takeUp(b)
		case spareLoan:
			p.spare(b)
		case giveNotice:
			p.notify(b)
		}
		p.reschedule(b)
	}
}

// takeUp starts b on the GPUs of its promise.
func (p *Plan) takeUp(b *booking) {
	c := b.promise
	if p.startCleaner(b) {
		p.emit(b, Event{Kind: Started, Is: b.run.end})
		return
	}
	for _, s := range c.seats {
		if n := s.node; !n.idle().has(s.gpus) && (s.fixed || !p.rearrange(n) || !n.idle().has(s.gpus)) {
			p.setPromise(b, nil)
			p.missed = append(p.missed, c)
			return
		}
	}
	p.setPromise(b, nil)
	p.setRun(b, c.as(firmRun, p.now, min(c.end, p.now.Add(b.left()))))
	p.emit(b, Event{Kind: Started, Is: b.run.end})
}

// runOut deals with a run that has reached its end.
func (p *Plan) runOut(b *booking) {
	switch {
	case !b.isCut():
		p.endRun(b)
		p.leave(b, Ended)
	case b.isBorrowing() || !p.goOnBorrowing(b):
		p.interrupt(b)
	}
}

func (p *Plan) interrupt(b *booking) {
	redone := p.redone(b.run.start, p.now)
	p.endRun(b)
	if b.Overtime {
		p.leave(b, Ended)
		return
	}
	b.used -= redone
	b.resumes = true
	p.updateNeed(b)
	p.touch(b)
	p.emit(b, Event{Kind: Interrupted, Is: b.promisedStart(), Lost: redone})
}

func (p *Plan) endRun(b *booking) {
	p.nextRun(b, nil)
	b.noticed = false
}

// nextRun ends b's run now, if it has one, and begins next, if that is not nil.
func (p *Plan) nextRun(b *booking, next *claim) {
	p.accrue(b.team)
	if b.run != nil {
		p.recordRun(b, b.exportRun())
	}
	p.setRun(b, next)
}

func (p *Plan) recordRun(b *booking, run Run) {
	run.End = p.now
	p.changes.Runs = append(p.changes.Runs, FinishedRun{b.ID, run})
	b.used += run.Start.Until(p.now)
}

func (p *Plan) notify(b *booking) {
	b.noticed = !b.noticed
	if b.noticed {
		p.emit(b, Event{Kind: Noticed, Is: b.run.end})
	} else {
		p.emit(b, Event{Kind: Reprieved, Is: b.run.end})
	}
	p.touch(b)
}
