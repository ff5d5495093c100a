package planner

import "slices"

// calendar counts GPUs over time, as a step function. Before the first step
// the count is zero. It forgets the past, so ask it only about now and later.
type calendar struct {
	steps []step
}

type step struct {
	at   Time
	load int
}

// add changes the count by gpus during [from, to).
func (c *calendar) add(now, from, to Time, gpus int) {
	if i := c.after(now) - 1; i >= 0 {
		c.steps = c.steps[i:]
		c.steps[0].at = now
	}
	if from = max(from, now); from >= to || gpus == 0 {
		return
	}
	first, last := c.split(from), c.split(to)
	for i := first; i < last; i++ {
		c.steps[i].load += gpus
	}
	c.merge(last)
	c.merge(first)
}

// after is the index of the first step that begins after t.
func (c *calendar) after(t Time) int {
	low, high := 0, len(c.steps)
	for low < high {
		if mid := int(uint(low+high) >> 1); c.steps[mid].at <= t {
			low = mid + 1
		} else {
			high = mid
		}
	}
	return low
}

// before is the count just before step i.
func (c *calendar) before(i int) int {
	if i == 0 {
		return 0
	}
	return c.steps[i-1].load
}

// split returns the index of the step that begins at t, which it makes if need be.
func (c *calendar) split(t Time) int {
	i := c.after(t)
	if i > 0 && c.steps[i-1].at == t {
		return i - 1
	}
	c.steps = slices.Insert(c.steps, i, step{t, c.before(i)})
	return i
}

func (c *calendar) merge(i int) {
	if c.steps[i].load == c.before(i) {
		c.steps = slices.Delete(c.steps, i, i+1)
	}
}

func (c *calendar) at(t Time) int { return c.before(c.after(t)) }

// nextChange is the first step after t.
func (c *calendar) nextChange(t Time) Time {
	if i := c.after(t); i < len(c.steps) {
		return c.steps[i].at
	}
	return Forever
}

// peak is the highest count in [from, to). An empty interval is below any limit.
func (c *calendar) peak(from, to Time) int {
	if from >= to {
		return -Unlimited
	}
	i := c.after(from)
	peak := c.before(i)
	for ; i < len(c.steps) && c.steps[i].at < to; i++ {
		peak = max(peak, c.steps[i].load)
	}
	return peak
}

// peakWithout is peak as it would be without gpus of the claim own, which may be nil.
func (c *calendar) peakWithout(from, to Time, own *claim, gpus int) int {
	if own == nil || gpus == 0 {
		return c.peak(from, to)
	}
	return max(
		c.peak(from, min(to, own.start)),
		c.peak(max(from, own.start), min(to, own.end))-gpus,
		c.peak(max(from, own.end), to),
	)
}

// firstOver is the first instant in [from, to) with a count above limit, or else to.
func (c *calendar) firstOver(from, to Time, limit int) Time {
	i := c.after(from)
	if c.before(i) > limit {
		return min(from, to)
	}
	for ; i < len(c.steps) && c.steps[i].at < to; i++ {
		if c.steps[i].load > limit {
			return c.steps[i].at
		}
	}
	return to
}

// stretch is an interval that begins and ends without room, and has room in
// between for no longer than gap at a time.
type stretch struct {
	interval
	gap Seconds
}

// blocks reports whether the stretch leaves no room for length from from on.
func (s stretch) blocks(from Time, length Seconds) bool {
	return from < s.end && s.start < from.Add(length) && length > s.gap
}

// firstFull is a stretch with counts above limit that blocks [from, to); it is
// empty if there is none. It reaches as far as it can without a gap above bridge.
func (c *calendar) firstFull(from, to Time, limit int, bridge Seconds) stretch {
	steps := c.steps
	full := max(0, c.after(from)-1)
	for full < len(steps) && steps[full].load <= limit && steps[full].at < to {
		full++
	}
	if full == len(steps) || steps[full].at >= to {
		return stretch{}
	}
	// The last step is back at zero, which no limit given here is below.
	s := stretch{interval: interval{steps[full].at, steps[full+1].at}}
	for i := full + 1; i < len(steps) && Seconds(steps[i].at-s.end) <= bridge; i++ {
		if steps[i].load > limit {
			s.gap, s.end = max(s.gap, Seconds(steps[i].at-s.end)), steps[i+1].at
		}
	}
	for i := full - 1; i >= 0 && Seconds(s.start-steps[i+1].at) <= bridge; i-- {
		if steps[i].load > limit {
			s.gap, s.start = max(s.gap, Seconds(s.start-steps[i+1].at)), steps[i].at
		}
	}
	return s
}

// firstFit is the first start from from on at which the count stays within limit
// for length. It gives up at deadline, and then returns some time not before
// deadline that is no later than the true answer.
func (c *calendar) firstFit(from Time, length Seconds, limit int, deadline Time) Time {
	start := from
	i := c.after(from)
	for load := c.before(i); ; i++ {
		next := Forever
		if i < len(c.steps) {
			next = c.steps[i].at
		}
		if load > limit {
			if start = next; start >= deadline {
				return start
			}
		} else if next >= start.Add(length) {
			return start
		}
		load = c.steps[i].load
	}
}
