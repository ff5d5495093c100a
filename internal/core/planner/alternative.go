package planner

import "slices"

// earlierAttempts bounds the search for a start before the one asked for.
const earlierAttempts = 64

// Check returns the refusal that Book would give r, or nil. It changes nothing.
func (p *Plan) Check(r Request) (refusal *Reason) {
	p.could(func() bool {
		_, refusal = p.admit(p.candidate(r))
		return true
	})
	return refusal
}

// Admits reports whether Book would accept r. It changes nothing.
func (p *Plan) Admits(r Request) bool { return p.Check(r) == nil }

// NearestStart is the start nearest to r's own, before or after it, at which
// Book would accept r. It changes nothing.
func (p *Plan) NearestStart(r Request) (Time, bool) {
	b := p.candidate(r)
	asked, length := p.wanted(b)
	if len(p.shapeOf(b).parts) == 0 || !b.mayGetPromise() {
		return 0, false
	}
	nearest := p.explain(b, asked, length).Until

	// The latest start that fits before some claim ends just as that claim begins.
	var earlier []Time
	for _, n := range p.nodes {
		for _, s := range n.seats {
			if start := s.claim.start.Add(-length); start >= p.now && start < asked && asked-start < nearest-asked {
				earlier = append(earlier, start)
			}
		}
	}
	slices.Sort(earlier)
	earlier = slices.Compact(earlier)
	for _, start := range slices.Backward(earlier[max(0, len(earlier)-earlierAttempts):]) {
		if p.could(func() bool { return p.promiseEarliest(b, start, length, start+1, p.quotaLimit(b, length)) }) {
			nearest = start
			break
		}
	}
	return nearest, nearest != Forever
}

// MostGPUs is the largest number of GPUs below r's own with which Book would
// accept r, as far as halving finds it; zero if there is none. It changes nothing.
func (p *Plan) MostGPUs(r Request) int {
	if len(r.Wish.GPUs) > 0 {
		return 0
	}
	most := 0
	for tooMany := min(r.GPUs, len(p.gpus)+1); tooMany-most > 1; {
		if r.GPUs = (most + tooMany) / 2; p.Admits(r) {
			most = r.GPUs
		} else {
			tooMany = r.GPUs
		}
	}
	return most
}
