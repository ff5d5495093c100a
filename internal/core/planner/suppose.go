package planner

import "slices"

// Nodes returns a copy of the pool's nodes.
func (p *Plan) Nodes() []Node {
	nodes := slices.Clone(p.pool.Nodes)
	for i := range nodes {
		nodes[i].GPUs = slices.Clone(nodes[i].GPUs)
	}
	return nodes
}

// Suppose returns what the plan would become now, with these nodes and
// bookings in place of its own. It changes nothing.
func (p *Plan) Suppose(nodes []Node, bookings []Booking) *Plan {
	pool := p.pool
	pool.Nodes, pool.Teams = nodes, p.Teams()
	supposed := New(pool, bookings, p.now)
	supposed.Advance(p.now)
	return supposed
}
