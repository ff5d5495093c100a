package experiment

import "math"

// A verdict needs this many weeks with a figure.
const (
	LeastBefore = 4
	LeastAfter  = 2
)

// Verdict says what a difference amounts to.
type Verdict string

// The verdicts.
const (
	TooLittle Verdict = "too_little_history"
	// Noise is a difference that the spread from week to week could have made.
	Noise Verdict = "noise"
	// Trend is a difference that the weeks before were heading for anyway.
	Trend Verdict = "trend"
	Gain  Verdict = "gain"
	Loss  Verdict = "loss"
)

// Comparison sets the weeks after a change against those before. With too little history it has only its counts of weeks.
type Comparison struct {
	Verdict                 Verdict
	WeeksBefore, WeeksAfter int
	// Before and After are means of the weeks. Spread is the standard deviation of those before.
	Before, After, Spread float64
	// Margin is the difference that noise exceeds one time in a hundred.
	Margin float64
}

// Point is one week's figure. The first week after the change is week 0.
type Point struct {
	Week  int
	Value float64
}

// sample has the means of some points, and their sums of squares and products about those.
type sample struct{ n, x, y, xx, xy, yy float64 }

func sampleOf(points []Point) sample {
	s := sample{n: float64(len(points))}
	for _, p := range points {
		s.x += float64(p.Week)
		s.y += p.Value
	}
	s.x, s.y = s.x/s.n, s.y/s.n
	for _, p := range points {
		dx, dy := float64(p.Week)-s.x, p.Value-s.y
		s.xx, s.xy, s.yy = s.xx+dx*dx, s.xy+dx*dy, s.yy+dy*dy
	}
	return s
}

// studentT has the two-sided 99% points of Student's t, for 1 to 30 degrees of freedom.
var studentT = [...]float64{
	63.657, 9.925, 5.841, 4.604, 4.032, 3.707, 3.499, 3.355, 3.250, 3.169, 3.106, 3.055, 3.012, 2.977, 2.947,
	2.921, 2.898, 2.878, 2.861, 2.845, 2.831, 2.819, 2.807, 2.797, 2.787, 2.779, 2.771, 2.763, 2.756, 2.750,
}

func critical(freedom float64) float64 { return studentT[min(int(freedom), len(studentT))-1] }

// compare is a t-test of the weekly figures, followed by a look for a trend.
func compare(pointsBefore, pointsAfter []Point, moreIsBetter bool) Comparison {
	c := Comparison{Verdict: TooLittle, WeeksBefore: len(pointsBefore), WeeksAfter: len(pointsAfter)}
	if c.WeeksBefore < LeastBefore || c.WeeksAfter < LeastAfter {
		return c
	}
	before, after := sampleOf(pointsBefore), sampleOf(pointsAfter)
	c.Before, c.After, c.Spread = before.y, after.y, math.Sqrt(before.yy/(before.n-1))
	freedom := before.n + after.n - 2
	// A few calm weeks afterwards must not narrow the margin.
	spread := max(c.Spread, math.Sqrt((before.yy+after.yy)/freedom))
	c.Margin = critical(freedom) * spread * math.Sqrt(1/before.n+1/after.n)
	switch difference := c.After - c.Before; {
	case math.Abs(difference) <= c.Margin+rounding(before):
		c.Verdict = Noise
	case followsTrend(before, after):
		c.Verdict = Trend
	case (difference > 0) == moreIsBetter:
		c.Verdict = Gain
	default:
		c.Verdict = Loss
	}
	return c
}

// rounding keeps equal weeks, which have no spread, from differing by the error of their sums.
func rounding(s sample) float64 { return math.Abs(s.y) * 1e-9 }

// followsTrend fits one slope to the weeks on both sides, with a step between them.
// It reports whether the slope is beyond doubt, and leaves no step in the direction of the difference.
func followsTrend(before, after sample) bool {
	xx, xy, freedom := before.xx+after.xx, before.xy+after.xy, before.n+after.n-3
	slope, gap := xy/xx, after.x-before.x
	margin := critical(freedom) * math.Sqrt(max(0, before.yy+after.yy-slope*xy)/freedom)
	direction := math.Copysign(1, after.y-before.y)
	step := after.y - before.y - slope*gap
	return slope*direction > margin/math.Sqrt(xx) && step*direction <= margin*math.Sqrt(1/before.n+1/after.n+gap*gap/xx)+rounding(before)
}
