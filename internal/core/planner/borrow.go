package planner

import (
	"cmp"
	"slices"
)

// lend starts waiting interruptible bookings on idle GPUs.
func (p *Plan) lend() bool {
	idle := p.lendableNodes()
	if len(idle) == 0 {
		return false
	}
	lent := false
	for b := range p.inTurn(func(t *team) func(*booking) bool {
		if t.tally.wouldBorrow == 0 || t.lent >= t.BorrowLimit {
			return nil
		}
		return func(b *booking) bool {
			return b.wouldBorrow() && b.nextEarlyStart(p.now) == p.now
		}
	}) {
		if p.borrow(b, idle) {
			lent = true
			if idle = p.lendableNodes(); len(idle) == 0 {
				break
			}
		}
	}
	return lent
}

func (p *Plan) lendableNodes() []*node {
	return slices.DeleteFunc(p.idleNodes(), func(n *node) bool { return n.busy.at(p.now) >= n.capacity })
}

// lease is what a node could lend: these GPUs, until they are needed.
type lease struct {
	node    *node
	gpus    gpuSet
	until   Time
	welcome int
}

// compareLeases puts first the cleanest lease, then the one that lasts longest, then the tightest fit.
func compareLeases(a, b lease) int {
	return cmp.Or(
		cmp.Compare(b.welcome, a.welcome),
		cmp.Compare(b.until, a.until),
		cmp.Compare(a.node.idle().count(), b.node.idle().count()),
		cmp.Compare(a.node.index, b.node.index))
}

// borrow starts b, which waits, on the idle GPUs of nodes where it will last longest.
func (p *Plan) borrow(b *booking, nodes []*node) bool {
	s := p.shapeOf(b)
	if len(s.parts) == 0 || b.team.lent+b.GPUs > b.team.BorrowLimit {
		return false
	}
	var taken []lease
	finish := p.now.Add(b.left())
	for i := range s.parts {
		pt := &s.parts[i]
		var leases []lease
		for _, n := range nodes {
			if n.idle().count() < pt.gpus || !pt.includes(n) || slices.ContainsFunc(taken, func(l lease) bool { return l.node == n }) {
				continue
			}
			if l, ok := p.lease(b, n, n.idle()&cmp.Or(pt.exact, n.open), pt.gpus, finish); ok {
				leases = append(leases, l)
			}
		}
		if len(leases) < pt.take {
			return false
		}
		slices.SortFunc(leases, compareLeases)
		taken = append(taken, leases[:pt.take]...)
	}
	c := newClaim(b, loan, p.now, finish)
	for _, l := range taken {
		c.on(l.node, l.gpus)
	}
	p.nextRun(b, c)
	p.cutLoans()
	p.emit(b, Event{Kind: Borrowed, Is: b.run.end})
	return true
}

func (pt *part) includes(n *node) bool {
	_, found := pt.find(n)
	return found
}

func (pt *part) find(n *node) (int, bool) {
	return slices.BinarySearchFunc(pt.among, n, func(a, b *node) int { return a.index - b.index })
}

// lease finds count of the GPUs in from for b to borrow on n. Nobody borrows
// what is needed within the notice, unless they would finish first.
func (p *Plan) lease(b *booking, n *node, from gpuSet, count int, finish Time) (lease, bool) {
	safe := min(finish, p.recall()+1)
	l := lease{node: n, until: n.busy.firstOver(p.now, finish, n.capacity-count)}
	if l.until < safe || !p.mayBorrowOn(b, n) {
		return l, false
	}
	if n.pins > 0 {
		from &^= n.neededBefore(safe)
		if clear := from &^ n.neededBefore(finish); clear.count() >= count {
			from = clear
		} else {
			l.until = min(l.until, safe)
		}
	}
	l.gpus = n.cleanest(b, from, count)
	l.welcome = n.welcome(b, l.gpus)
	return l, l.gpus.count() == count
}

// neededBefore is the GPUs assigned to promises and windows that need them before t.
func (n *node) neededBefore(t Time) gpuSet {
	var needed gpuSet
	for _, s := range n.seats {
		if s.claim.kind != firmRun && s.claim.needFrom < t {
			needed |= s.gpus
		}
	}
	return needed
}

func (p *Plan) mayBorrowOn(b *booking, n *node) bool {
	return !p.rules.StoppableOnly || b.Supervised || n.Enforcing
}

func (p *Plan) mayBorrowSomewhere(b *booking) bool {
	for _, pt := range p.shapeOf(b).parts {
		nodes := 0
		for _, n := range pt.among {
			if p.mayBorrowOn(b, n) && n.installed >= pt.gpus {
				nodes++
			}
		}
		if nodes < pt.rivals+pt.take {
			return false
		}
	}
	return true
}

// goOnBorrowing keeps b where it is when its promise runs out before its time does.
func (p *Plan) goOnBorrowing(b *booking) bool {
	if !b.Interruptible || b.Banned || b.team.lent+b.GPUs > b.team.BorrowLimit || b.run.outage() != InService {
		return false
	}
	run, finish := b.run, b.finish()
	if !p.could(func() bool {
		// Its own next promise would lie dormant, and so is not in the way.
		p.setPromise(b, nil)
		return !slices.ContainsFunc(run.seats, func(s *seat) bool {
			_, ok := p.lease(b, s.node, s.gpus, s.count, finish)
			return !ok
		})
	}) {
		return false
	}
	p.nextRun(b, run.as(loan, p.now, finish))
	p.cutLoans()
	p.emit(b, Event{Kind: Borrowed, Is: b.run.end})
	return true
}

// turnFirm covers runs with a promise where they stand, to their finish, as
// soon as the quota and the other promises allow.
func (p *Plan) turnFirm() bool {
	turned := false
	for b := range p.inTurn(func(t *team) func(*booking) bool {
		if t.lent == 0 && t.tally.cut == 0 {
			return nil
		}
		free := t.Quota - t.promised.at(p.now)
		return func(b *booking) bool {
			if !b.isBorrowing() {
				return b.isCut()
			}
			return !b.Class.NoPromise && (b.GPUs <= free || b.promise != nil && b.promise.start <= p.now)
		}
	}) {
		wasBorrowing := b.isBorrowing()
		if p.mightStay(b) && p.hold(b, b.run, b.finish(), false) == nil {
			turned = true
			if wasBorrowing {
				p.emit(b, Event{Kind: TurnedFirm, Is: b.run.end})
			}
		}
	}
	return turned
}

// mightStay is a quick first test for turnFirm, which changes nothing.
func (p *Plan) mightStay(b *booking) bool {
	from, to := b.run.end, b.finish()
	if b.isBorrowing() {
		from = p.now
	}
	for _, s := range b.run.seats {
		n := s.node
		if n.promised.peakWithout(from, to, b.promise, b.promise.countOn(n))+s.count > n.capacity {
			return false
		}
	}
	return !b.Class.NoPromise && b.team.allows(b, from, to)
}
