package planner

import (
	"cmp"
	"slices"
)

// shape is how a booking spreads over nodes. It has no parts if the pool could
// never hold the booking, however empty.
type shape struct {
	// parts go from the most GPUs a node to the fewest.
	parts []part
}

// part asks for gpus on each of take nodes.
type part struct {
	gpus, take int
	among      []*node
	// rivals counts the nodes that larger parts take from the same list.
	rivals int
	// exact, if not empty, is the very GPUs wanted on the only node.
	exact gpuSet

	// full remembers, for each node, a stretch in which it has no room for the
	// part. It is as of when Plan.freed was asOf.
	full []stretch
	asOf int
}

func (s *shape) nodeCount() int {
	count := 0
	for _, part := range s.parts {
		count += part.take
	}
	return count
}

func (s *shape) hasOutage() bool {
	return slices.ContainsFunc(s.parts, func(pt part) bool {
		return slices.ContainsFunc(pt.among, func(n *node) bool { return n.capacity < n.installed })
	})
}

func (p *Plan) shapeOf(b *booking) *shape {
	switch {
	case b.shape != nil:
	case !b.Wish.isZero():
		b.shape = p.makeShape(b.GPUs, b.Wish)
	default:
		if p.shapes[b.GPUs] == nil {
			p.shapes[b.GPUs] = p.makeShape(b.GPUs, Wish{})
		}
		b.shape = p.shapes[b.GPUs]
	}
	return b.shape
}

func (p *Plan) makeShape(gpus int, wish Wish) *shape {
	if len(wish.GPUs) > 0 {
		return p.exactShape(gpus, wish)
	}
	nodes := slices.DeleteFunc(slices.Clone(p.nodes), func(n *node) bool { return !n.meets(wish) })
	if wish.WholeNodes {
		return wholeShape(gpus, nodes)
	}
	s := &shape{}
	for i, size := range spread(gpus, sizesOf(nodes)) {
		if last := len(s.parts) - 1; last >= 0 && s.parts[last].gpus == size {
			s.parts[last].take++
		} else {
			s.parts = append(s.parts, part{gpus: size, take: 1, among: nodes, rivals: i})
		}
	}
	return s
}

func (p *Plan) exactShape(gpus int, wish Wish) *shape {
	s := &shape{}
	for _, place := range p.byNode(wish.GPUs) {
		if place.node.meets(wish) && place.node.outage(place.gpu) != Retired {
			s.parts = append(s.parts, part{gpus: place.gpu.count(), take: 1, among: []*node{place.node}, exact: place.gpu})
			gpus -= place.gpu.count()
		}
	}
	if gpus != 0 {
		return &shape{}
	}
	return s
}

// wholeShape uses the largest size of node that makes up gpus exactly.
func wholeShape(gpus int, nodes []*node) *shape {
	for _, size := range slices.Compact(sizesOf(nodes)) {
		equal := slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return n.installed != size })
		if gpus%size == 0 && gpus/size <= len(equal) {
			return &shape{parts: []part{{gpus: size, take: gpus / size, among: equal}}}
		}
	}
	return &shape{}
}

// sizesOf lists the nodes' numbers of GPUs, largest first.
func sizesOf(nodes []*node) []int {
	sizes := make([]int, len(nodes))
	for i, n := range nodes {
		sizes[i] = n.installed
	}
	slices.SortFunc(sizes, func(a, b int) int { return cmp.Compare(b, a) })
	return sizes
}

// spread splits gpus over the fewest nodes, as evenly as their sizes allow,
// largest share first. It returns nil if all of them together are too small.
func spread(gpus int, sizes []int) []int {
	nodes, total := 0, 0
	for ; total < gpus; nodes++ {
		if nodes == len(sizes) {
			return nil
		}
		total += sizes[nodes]
	}
	shares := make([]int, nodes)
	for i := nodes - 1; i >= 0; i-- {
		shares[i] = min(sizes[i], gpus/(i+1))
		gpus -= shares[i]
	}
	return shares
}

func (n *node) meets(wish Wish) bool {
	return n.installed > 0 && n.CUDA >= wish.MinCUDA && n.Labels.Include(wish.Labels) &&
		(len(wish.Nodes) == 0 || slices.Contains(wish.Nodes, n.ID))
}

// suits reports whether n could take the part if it were empty.
func (pt *part) suits(n *node) bool {
	return n.capacity >= pt.gpus && n.open.has(pt.exact)
}
