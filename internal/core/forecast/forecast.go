// Package forecast has the arithmetic of capacity planning: where a monthly
// series is heading, how well that has been foreseen, and the cheapest way to serve a load.
package forecast

import (
	"cmp"
	"math"
	"slices"
)

const (
	// LeastMonths is how many known months a forecast needs.
	LeastMonths = 6
	// MostMonths is how far back it looks.
	MostMonths = 36
	// negligible is the weight, against the best model's, below which one is left out.
	negligible = 1e-3
)

// Series has a value for each month, oldest first. None is negative.
type Series []float64

// Gap stands for a month of which nothing is known.
func Gap() float64 { return math.NaN() }

// Known counts the months that are no gap.
func (s Series) Known() int { return len(s.points()) }

type point struct {
	month int
	value float64
}

func (s Series) points() (known []point) {
	for month, value := range s {
		if !math.IsNaN(value) {
			known = append(known, point{month, value})
		}
	}
	return known
}

// Range is an estimate. Four outcomes in five are expected between Low and High.
type Range struct{ Low, Mid, High float64 }

// Scaled multiplies the range by a factor that is not negative, and then shifts it.
func (r Range) Scaled(factor, plus float64) Range {
	return Range{r.Low*factor + plus, r.Mid*factor + plus, r.High*factor + plus}
}

// Predict estimates the months that follow a series. It returns nil if fewer than LeastMonths are known.
//
// A short series cannot tell a trend from a step or from luck, so no model is
// picked: each counts by how well it explains the past, and their disagreement widens the range.
func Predict(s Series, months int) []Range {
	s = s[max(0, len(s)-MostMonths):]
	known := s.points()
	if len(known) < LeastMonths {
		return nil
	}
	if last := known[len(known)-1].value; !slices.ContainsFunc(known, func(p point) bool { return math.Abs(p.value-last) > 1e-9*last }) {
		return slices.Repeat([]Range{{last, last, last}}, months)
	}
	fits := plausible(known)
	ranges := make([]Range, months)
	for i := range ranges {
		m := make(mixture, len(fits))
		for j, f := range fits {
			m[j] = f.predict(len(s) + i)
		}
		ranges[i] = Range{m.quantile(0.1), m.quantile(0.5), m.quantile(0.9)}
	}
	return ranges
}

// plausible fits every model, and keeps those that matter, with weights that add up to one.
func plausible(known []point) (fits []fit) {
	for _, m := range models(known) {
		if f, ok := m.fit(known); ok {
			fits = append(fits, f)
		}
	}
	best := slices.MaxFunc(fits, func(a, b fit) int { return cmp.Compare(a.evidence, b.evidence) }).evidence
	fits = slices.DeleteFunc(fits, func(f fit) bool { return f.evidence < best+math.Log(negligible) })
	var total float64
	for _, f := range fits {
		total += math.Exp(f.evidence - best)
	}
	for i, f := range fits {
		fits[i].weight = math.Exp(f.evidence-best) / total
	}
	return fits
}
