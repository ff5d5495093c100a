package planner

// Revision puts a part of a plan right from outside: where someone else has
// planned on, or where something was only tried.
type Revision struct {
	// Gone have left the plan, or were never in it. Bookings are new, or take the place of their namesakes.
	Gone     []BookingID
	Bookings []Booking
	// Pool differs from the plan's own at most in its GPUs' users and its teams' borrowing.
	Pool Pool
	// Now is not before the plan's time.
	Now Time
}

// Revise makes the plan what New would build from the revised bookings, at a
// cost that does not grow with the others. Call Advance next.
func (p *Plan) Revise(r Revision) {
	for _, id := range r.Gone {
		p.forget(id)
	}
	for _, b := range r.Bookings {
		p.forget(b.ID)
	}
	p.pool = r.Pool
	p.seeUsers()
	for _, t := range r.Pool.Teams {
		p.team(t.ID).Borrowing = t.Borrowing
	}
	p.now = r.Now
	p.restoreAll(r.Bookings)
}

func (p *Plan) forget(id BookingID) {
	if b, found := p.bookings[id]; found {
		p.setRun(b, nil)
		p.remove(b)
	}
}

// seeUsers takes from the pool who has a process on each GPU.
func (p *Plan) seeUsers() {
	p.inUse = false
	nodes := p.nodes
	for _, whole := range p.pool.Nodes {
		for gpus := whole.GPUs; len(gpus) > 0; nodes = nodes[1:] {
			n := nodes[0]
			if &n.GPUs[0] != &gpus[0] {
				n.setGPUs(gpus[:len(n.GPUs)])
			}
			gpus = gpus[len(n.GPUs):]
			p.inUse = p.inUse || n.used != 0
		}
	}
}

// Copy returns a plan that goes on as this one would.
func (p *Plan) Copy() *Plan {
	return p.Suppose(p.pool.Nodes, p.Bookings())
}
