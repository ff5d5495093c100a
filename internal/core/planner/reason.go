package planner

// Cause is what is short.
type Cause string

// The causes of waits and refusals.
const (
	// Capacity: the pool has too few GPUs free throughout the interval.
	Capacity Cause = "capacity"
	// Shape: it has enough, but not on the nodes, or as many a node, as asked for.
	Shape Cause = "shape"
	// Stay: a running booking's own nodes have too few.
	Stay        Cause = "stay"
	Quota       Cause = "quota"
	PersonCap   Cause = "person_cap"
	BorrowLimit Cause = "borrow_limit"
	// Unstoppable: the pool lends only where a run can be stopped.
	Unstoppable Cause = "unstoppable"
	// Banned: it can only borrow, and its owner may not for now.
	Banned Cause = "banned"
	// Turn: the owner has as many waiting promises as one person may.
	Turn Cause = "turn"
	// Notice: the GPUs are free but for borrowers, who are being given notice.
	Notice Cause = "notice"
	// Choice: nothing is short, and the owner does not want it to start yet.
	Choice Cause = "choice"
)

// Reason says why a booking waits or is refused: what is short, by how much, until when.
type Reason struct {
	Cause Cause `json:"cause"`
	// Need and Have are GPUs: in all, or with Shape, on each of Nodes nodes.
	Need  int `json:"need,omitempty"`
	Have  int `json:"have,omitempty"`
	Nodes int `json:"nodes,omitempty"`
	// Limit is the quota, cap or limit that binds; with Capacity, the pool's size.
	Limit int `json:"limit,omitempty"`
	// OutOfService counts the pool's GPUs that an outage keeps from being promised.
	OutOfService int `json:"out_of_service,omitempty"`
	// Until is when the request would fit; Forever if no such time is in sight.
	Until Time `json:"until"`
}

// Short is how many GPUs are lacking.
func (r Reason) Short() int { return max(0, r.Need-r.Have) }

// explain says why b, which has no promise, cannot start at start.
func (p *Plan) explain(b *booking, start Time, length Seconds) *Reason {
	reason := p.shortage(b, start, length, p.stock(p.nodes))
	reason.Until = Forever
	p.could(func() bool {
		if b.mayGetPromise() && p.promiseEarliest(b, start, length, Forever, p.quotaLimit(b, length)) {
			reason.Until = b.promise.start
		}
		return true
	})
	return &reason
}

// stock is what explaining needs to know of the pool as a whole.
type stock struct {
	// roomy has all nodes that may have a free GPU at the time in question.
	roomy                   []*node
	installed, outOfService int
}

func (p *Plan) stock(roomy []*node) stock {
	c := stock{roomy: roomy}
	for _, n := range p.nodes {
		c.installed += n.installed
		c.outOfService += n.installed - n.capacity
	}
	return c
}

// shortage finds the first thing that is short for b during an interval,
// leaving aside the promise that b has.
func (p *Plan) shortage(b *booking, start Time, length Seconds, pool stock) Reason {
	s, end := p.shapeOf(b), start.Add(length)
	if b.GPUs > pool.installed {
		return Reason{Cause: Capacity, Need: b.GPUs, Have: pool.installed, Limit: pool.installed}
	}
	if len(s.parts) == 0 {
		return Reason{Cause: Shape, Need: b.GPUs}
	}
	if reason, short := p.allowanceShortage(b, start, end, pool); short {
		return reason
	}

	free := func(n *node) int {
		load := n.promised.peakWithout(start, end, b.promise, b.promise.countOn(n))
		if !b.mayGetPromise() {
			load = n.busy.peak(start, min(end, p.recall()+1))
		}
		return max(0, n.capacity-load)
	}
	total := 0
	for _, n := range pool.roomy {
		total += free(n)
	}
	if total < b.GPUs {
		return Reason{Cause: Capacity, Need: b.GPUs, Have: total, Limit: pool.installed, OutOfService: pool.outOfService}
	}
	for _, pt := range s.parts {
		enough, best := 0, 0
		for _, n := range pool.roomy {
			if have := free(n); !pt.includes(n) {
				continue
			} else if have >= pt.gpus {
				enough++
			} else {
				best = max(best, have)
			}
		}
		if enough < pt.rivals+pt.take || pt.exact != 0 && !p.exactIsFree(b, &pt, start, end) {
			return Reason{Cause: Shape, Need: pt.gpus, Have: best, Nodes: s.nodeCount(), OutOfService: pool.outOfService}
		}
	}
	if start < p.recall() && p.anyLoans() {
		return Reason{Cause: Notice, Need: b.GPUs}
	}
	// The counts fit, so pinned GPUs are in the way.
	return Reason{Cause: Shape, Need: s.parts[0].gpus, Have: s.parts[0].gpus - 1, Nodes: s.nodeCount()}
}

func (p *Plan) exactIsFree(b *booking, pt *part, start, end Time) bool {
	n := pt.among[0]
	for _, s := range n.seats {
		if s.fixed && s.claim.booking != b && s.gpus&pt.exact != 0 && s.claim.overlaps(start, end) {
			return false
		}
	}
	return n.open.has(pt.exact)
}

func (p *Plan) anyLoans() bool {
	for _, t := range p.teams {
		if t.lent > 0 {
			return true
		}
	}
	return false
}

// allowanceShortage is the part of shortage that is about the team, not the pool.
func (p *Plan) allowanceShortage(b *booking, start, end Time, pool stock) (Reason, bool) {
	t := b.team
	if b.wouldBorrow() && !b.mayGetPromise() {
		if !p.mayBorrowSomewhere(b) {
			return Reason{Cause: Unstoppable, Need: b.GPUs}, true
		}
		return Reason{Cause: BorrowLimit, Need: b.GPUs, Have: max(0, t.BorrowLimit-t.lent), Limit: t.BorrowLimit}, t.lent+b.GPUs > t.BorrowLimit
	}
	limit := t.quotaThroughout(start, end)
	switch quota, personal := t.room(b, start, end); {
	// A quota as large as the pool adds nothing to the pool's being full.
	case quota < b.GPUs && limit < pool.installed:
		return Reason{Cause: Quota, Need: b.GPUs, Have: max(0, quota), Limit: limit}, true
	case personal < b.GPUs:
		return Reason{Cause: PersonCap, Need: b.GPUs, Have: max(0, personal), Limit: t.PersonCap}, true
	}
	return Reason{}, false
}

// explainStay says why b, lifted for the moment, cannot hold next from from on.
func (p *Plan) explainStay(b *booking, next *claim, from Time) *Reason {
	reason, short := p.allowanceShortage(b, from, next.end, p.stock(nil))
	if !short {
		reason = Reason{Cause: Stay, Need: b.GPUs}
		for _, s := range next.seats {
			reason.Have += max(0, min(s.count, s.node.capacity-s.node.promised.peak(from, next.end)))
		}
		reason.Have = min(reason.Have, b.GPUs-1)
	}
	reason.Until = Forever
	return &reason
}

// explainGrowth says why the running b finds no idle GPUs to grow into.
func (p *Plan) explainGrowth(b *booking, r Request) *Reason {
	probe := p.candidate(r)
	probe.GPUs, probe.Interruptible = r.GPUs-b.GPUs, false
	reason, short := p.allowanceShortage(probe, p.now, b.finish(), p.stock(nil))
	if !short {
		reason = Reason{Cause: Stay, Need: probe.GPUs}
		for _, s := range b.run.seats {
			reason.Have += s.node.idle().count()
		}
		reason.Have = min(reason.Have, probe.GPUs-1)
	}
	reason.Need, reason.Have, reason.Until = r.GPUs, reason.Have+b.GPUs, Forever
	return &reason
}
