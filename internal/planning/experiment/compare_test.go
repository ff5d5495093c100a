package experiment

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func weeksFrom(first int, values ...float64) (points []Point) {
	for i, value := range values {
		points = append(points, Point{first + i, value})
	}
	return points
}

func TestTheMarginIsThatOfATTest(t *testing.T) {
	t.Parallel()
	before := weeksFrom(-4, 13, 9, 9, 9)
	// The mean is 10, and the deviation 2. With 4 weeks on each side, the margin is 3.707 × 2 × √½.
	c := compare(before, weeksFrom(0, 4, 4, 4, 4), false)
	assert.Equal(t, Gain, c.Verdict)
	assert.InDeltaSlice(t, []float64{10, 4, 2, 5.2425}, []float64{c.Before, c.After, c.Spread, c.Margin}, 1e-3)
	assert.Equal(t, Loss, compare(before, weeksFrom(0, 4, 4, 4, 4), true).Verdict)
	assert.Equal(t, Noise, compare(before, weeksFrom(0, 5, 5, 5, 5), false).Verdict)
	assert.Equal(t, Noise, compare(weeksFrom(-4, .1, .1, .1, .1), weeksFrom(0, .1, .1, .1), false).Verdict)
	assert.Equal(t, Comparison{Verdict: TooLittle, WeeksBefore: 4, WeeksAfter: 1}, compare(before, weeksFrom(0, 4), false))
	assert.Equal(t, TooLittle, compare(before[1:], weeksFrom(0, 4, 4), false).Verdict)
}

// calledAGainOrLoss counts, of 2,000 seeded series of 8 weeks on each side whose noise has a deviation of 1.
func calledAGainOrLoss(slope, step float64) (gains, losses int) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		var before, after []Point
		for week := range 8 {
			before = append(before, Point{week - 8, 100 + slope*float64(week-8) + random.NormFloat64()})
			after = append(after, Point{week, 100 + slope*float64(week) + step + random.NormFloat64()})
		}
		if verdict := compare(before, after, true).Verdict; verdict == Gain {
			gains++
		} else if verdict == Loss {
			losses++
		}
	}
	return gains, losses
}

func TestAPlantedGainIsCalledOneAndNoiseOrSteadyGrowthIsNot(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name        string
		slope, step float64
		least, most int
	}{
		{"noise", 0, 0, 0, 20},
		{"a step of three deviations", 0, 3, 1900, 2000},
		{"steady growth", 1, 0, 0, 20},
		{"a step on top of growth", 1, 6, 1900, 2000},
	} {
		gains, losses := calledAGainOrLoss(c.slope, c.step)
		t.Log(c.name, gains, losses)
		assert.GreaterOrEqual(t, gains, c.least, c.name)
		assert.LessOrEqual(t, gains+losses, c.most, c.name)
	}
}
