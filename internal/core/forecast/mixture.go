package forecast

import (
	"cmp"
	"math"
	"slices"
)

// closeEnough is how near a quantile's chance must be to the one asked for.
const closeEnough = 1e-7

// opinion is what one model expects of one month: Student's t, of the value or of its logarithm.
type opinion struct {
	weight, centre, spread float64
	freedom                int
	relative               bool
}

// at is the value that lies so many spreads from the centre. Demand cannot be negative, so it stops at zero.
func (o opinion) at(spreads float64) float64 {
	if o.relative {
		return math.Exp(o.centre + spreads*o.spread)
	}
	return max(0, o.centre+spreads*o.spread)
}

type mixture []opinion

func (m mixture) below(value float64) (chance float64) {
	logarithm := math.Log(value)
	for _, o := range m {
		switch {
		case !o.relative:
			chance += o.weight * studentCDF((value-o.centre)/o.spread, o.freedom)
		case value > 0:
			chance += o.weight * studentCDF((logarithm-o.centre)/o.spread, o.freedom)
		}
	}
	return chance
}

// quantile is the least value, from zero on, below which an outcome lies with that chance.
func (m mixture) quantile(chance float64) float64 {
	miss := func(value float64) float64 { return m.below(value) - chance }
	// The weightiest opinion is seldom far off, so the search spreads out from it.
	lead := slices.MaxFunc(m, func(a, b opinion) int { return cmp.Compare(a.weight, b.weight) })
	near := guess{lead.at(0), miss(lead.at(0))}
	spreads := math.Copysign(1.5, -near.miss)
	for ; math.Abs(near.miss) > closeEnough && !math.IsInf(spreads, 0); spreads *= 2 {
		if near.value == 0 && near.miss > 0 {
			return 0
		}
		far := guess{lead.at(spreads), miss(lead.at(spreads))}
		if (far.miss > 0) != (near.miss > 0) {
			return root(miss, near, far)
		}
		near = far
	}
	return near.value
}

type guess struct{ value, miss float64 }

// root finds where miss is zero between two guesses that miss on either side, by the Illinois method.
func root(miss func(float64) float64, kept, last guess) float64 {
	for round := 0; round < 100 && math.Abs(last.miss) > closeEnough; round++ {
		value := last.value - last.miss*(last.value-kept.value)/(last.miss-kept.miss)
		// It crawls over the flat stretch between opinions that lie far apart, where halving does not.
		if round >= 10 {
			value = (last.value + kept.value) / 2
		}
		next := guess{value, miss(value)}
		if (next.miss > 0) == (last.miss > 0) {
			kept.miss /= 2
		} else {
			kept = last
		}
		last = next
	}
	return last.value
}

// studentCDF is the finite series that whole degrees of freedom allow. It needs two or more.
func studentCDF(t float64, freedom int) float64 {
	tan := t / math.Sqrt(float64(freedom))
	cos2 := 1 / (1 + tan*tan)
	sum, term := 1.0, 1.0
	for k := 2 + freedom%2; k < freedom; k += 2 {
		term *= cos2 * float64(k-1) / float64(k)
		sum += term
	}
	if freedom%2 == 0 {
		return 0.5 + tan*math.Sqrt(cos2)*sum/2
	}
	return 0.5 + (math.Atan(tan)+tan*cos2*sum)/math.Pi
}
