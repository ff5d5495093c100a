package planner

import "slices"

// A loan has no end of its own choosing: it runs to its booking's finish, or is
// cut at the first instant at which its node needs the GPUs. A cut wakes the
// borrower's dormant promise, which may cut further loans elsewhere.

func (p *Plan) markStale(n *node) {
	if !n.stale {
		n.stale = true
		p.stale = append(p.stale, n)
	}
}

// forgetStale unmarks all but the first kept of the stale nodes.
func (p *Plan) forgetStale(kept int) {
	for _, n := range p.stale[kept:] {
		n.stale = false
	}
	p.stale = p.stale[:kept]
}

// cutLoans works out afresh the ends of the loans on the stale nodes, and on
// all that those affect. Starting from no cuts, and cutting in order of time,
// leaves no cut that only another needless cut calls for.
func (p *Plan) cutLoans() {
	var lifted []*booking
	// A cut that reaches a further node may make those already there needless.
	for reached := 0; reached != len(p.stale); {
		lifted = append(lifted, p.liftCuts()...)
		reached = len(p.stale)
		for at := p.nextClash(); at != Forever; at = p.nextClash() {
			p.cutAt(at)
		}
	}
	for _, b := range lifted {
		b.safeUntil = Forever
	}
	p.forgetStale(0)
}

func (p *Plan) liftCuts() (lifted []*booking) {
	// Lifting a cut makes more nodes stale, so the list grows as it is read.
	for i := 0; i < len(p.stale); i++ { //nolint:intrange // See above.
		n := p.stale[i]
		for j := range n.loans {
			if b := n.loans[j].claim.booking; b.isCut() {
				b.safeUntil = min(b.safeUntil, b.run.end)
				lifted = append(lifted, b)
				p.endLoanAt(b, b.finish())
			}
		}
	}
	return lifted
}

func (p *Plan) nextClash() Time {
	at := Forever
	for _, n := range p.stale {
		at = min(at, p.firstClash(n))
	}
	return at
}

func (p *Plan) endLoanAt(b *booking, end Time) {
	p.setRun(b, b.run.as(loan, b.run.start, end))
}

// safeUntil is the earliest instant at which b's loan may be cut.
func (p *Plan) safeUntil(b *booking) Time { return min(b.safeUntil, p.recall()) }

func (p *Plan) firstClash(n *node) Time {
	if len(n.loans) == 0 || n.pins == 0 && n.capacity == len(n.GPUs) && n.busy.firstOver(p.now, Forever, n.capacity) == Forever {
		return Forever
	}
	first := Forever
	for _, l := range n.loans {
		first = min(first, l.clash(p.safeUntil(l.claim.booking)))
	}
	return first
}

// clash is the first instant from from on at which the loan's seat l is in the
// way: by count, or where there are pins or outages, on its very GPUs.
func (l *seat) clash(from Time) Time {
	n, end := l.node, l.claim.end
	first := end
	if n.pins == 0 && l.count > 0 {
		first = n.busy.firstOver(from, end, n.capacity)
	}
	for i := 0; i < len(n.seats) && (n.pins > 0 || l.count < l.gpus.count()); i++ {
		s := n.seats[i]
		if at := max(s.claim.needFrom, from); s.gpus&l.gpus != 0 && at < s.claim.needTo && (n.pins > 0 || s.fixed) {
			first = min(first, at)
		}
	}
	if first >= end {
		return Forever
	}
	return first
}

// cutAt ends the least deserving loans at the instant at until all else fits,
// and then spares each that the rest would do without.
func (p *Plan) cutAt(at Time) {
	inTheWay := func(l *seat) bool { return p.safeUntil(l.claim.booking) <= at && l.clash(at) == at }
	var victims []*booking
	for {
		var last *booking
		for _, n := range p.stale {
			for _, l := range n.loans {
				if b := l.claim.booking; (last == nil || compareTurns(b, last) > 0) && inTheWay(l) {
					last = b
				}
			}
		}
		if last == nil {
			break
		}
		victims = append(victims, last)
		p.endLoanAt(last, at)
	}
	slices.SortFunc(victims, compareTurns)
	for again := len(victims) > 1; again; {
		count := len(victims)
		victims = slices.DeleteFunc(victims, func(b *booking) bool {
			return p.try(func() bool {
				p.endLoanAt(b, b.finish())
				return !slices.ContainsFunc(b.run.seats, inTheWay)
			})
		})
		again = len(victims) < count
	}
}

// victim is the most deserving borrower that would have to go for n to free
// gpus from start on; nil if nobody would.
func (n *node) victim(start Time, gpus int) *booking {
	if gpus <= 0 {
		return nil
	}
	loans := slices.DeleteFunc(slices.Clone(n.loans), func(l *seat) bool { return l.claim.end <= start })
	slices.SortFunc(loans, func(a, b *seat) int { return compareTurns(b.claim.booking, a.claim.booking) })
	var victim *booking
	for i := 0; i < len(loans) && gpus > 0; i++ {
		victim, gpus = loans[i].claim.booking, gpus-loans[i].count
	}
	return victim
}

// spare tries to send the promises that cut b's loan to nodes where they
// interrupt nobody. It is done just before their nodes are fixed, when most is known.
func (p *Plan) spare(b *booking) {
	at := b.run.end
	for _, own := range b.run.seats {
		for _, s := range slices.Clone(own.node.seats) {
			c := s.claim
			if c.needFrom != at || !p.mayChangeNodes(c) || c.booking.promise != c {
				continue
			}
			p.try(func() bool {
				// With the cut in place, the promise's own node would look harmless.
				p.endLoanAt(b, b.finish())
				p.setPromise(c.booking, nil)
				moved := p.putBackElsewhere(c)
				p.endLoanAt(b, at)
				return moved && !slices.ContainsFunc(c.booking.promise.seats, func(s *seat) bool {
					return s.node == own.node || p.firstClash(s.node) != Forever
				})
			})
		}
	}
}
