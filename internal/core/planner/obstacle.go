package planner

// Obstacle is the one thing without which a booking that lacks GPUs, or their shape, would fit now.
type Obstacle string

// The obstacles.
const (
	// OldCUDA: there is room on nodes whose driver is too old for it.
	OldCUDA Obstacle = "cuda"
	// BrokenGPUs: there would be room if the failed and silent GPUs were back.
	BrokenGPUs Obstacle = "failed"
)

// obstacle judges by counting alone, as shortage does.
func (p *Plan) obstacle(b *booking, reason Reason, start Time, pool stock) Obstacle {
	if reason.Cause != Capacity && reason.Cause != Shape {
		return ""
	}
	end := start.Add(b.left())
	free := func(n *node) int {
		if !b.mayGetPromise() {
			return n.capacity - n.busy.peak(start, min(end, p.recall()+1))
		}
		return n.capacity - n.promised.peakWithout(start, end, b.promise, b.promise.countOn(n))
	}
	if reason.Cause == Shape && b.Wish.MinCUDA > 0 {
		anyCUDA := b.Wish
		anyCUDA.MinCUDA = 0
		if p.makeShape(b.GPUs, anyCUDA).fits(free) && !p.shapeOf(b).fits(free) {
			return OldCUDA
		}
	}
	repaired := func(n *node) int { return free(n) + n.broken() }
	if s := p.shapeOf(b); pool.outOfService > 0 && s.fits(repaired) && !s.fits(free) {
		return BrokenGPUs
	}
	return ""
}

// fits reports whether every part has enough nodes with room.
func (s *shape) fits(room func(*node) int) bool {
	for _, pt := range s.parts {
		lacking := pt.rivals + pt.take
		for i := 0; i < len(pt.among) && lacking > 0; i++ {
			if room(pt.among[i]) >= pt.gpus {
				lacking--
			}
		}
		if lacking > 0 {
			return false
		}
	}
	return len(s.parts) > 0
}

// broken counts the GPUs that have failed or are silent.
func (n *node) broken() (count int) {
	for i := 0; i < len(n.GPUs) && n.capacity < n.installed; i++ {
		if outage := n.GPUs[i].Outage; outage == Failed || outage == Silent {
			count++
		}
	}
	return count
}
