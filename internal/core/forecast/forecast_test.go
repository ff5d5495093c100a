package forecast

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// seeded is four years around a level, with noise of 4 to 12% of it.
func seeded(seed uint64, gaps float64, level func(month, luck float64) float64) Series {
	r := rand.New(rand.NewPCG(seed, 8))
	s, luck, noise := make(Series, 48), r.Float64(), 0.04+0.08*r.Float64()
	for month := range s {
		if s[month] = level(float64(month), luck) * (1 + noise*r.NormFloat64()); r.Float64() < gaps {
			s[month] = Gap()
		}
	}
	return s
}

func coverage(s Score) float64 { return float64(s.Held) / float64(s.Trials) }

func TestRollingBackTestsBeatRepeatingAndTheRangeHoldsFourInFive(t *testing.T) {
	t.Parallel()
	flat := func(_, _ float64) float64 { return 100 }
	growing := func(month, luck float64) float64 { return 100 + (2+6*luck)*month }
	for _, c := range []struct {
		name  string
		trend bool
		gaps  float64
		level func(month, luck float64) float64
	}{
		{"flat", false, 0, flat},
		{"growing", true, 0, growing},
		{"compounding", true, 0, func(month, luck float64) float64 { return 100 * math.Pow(1.02+0.03*luck, month) }},
		{"shrinking", true, 0, func(month, luck float64) float64 { return 400 - (5+2*luck)*month }},
		{"seasonal", false, 0, func(month, luck float64) float64 { return 100 + 25*math.Sin(2*math.Pi*(month/12+luck)) }},
		{"a step", false, 0, func(month, luck float64) float64 {
			if month < 8+32*luck {
				return 100
			}
			return 160
		}},
		{"flat with gaps", false, 0.2, flat},
		{"growing with gaps", true, 0.2, growing},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			var score Score
			for seed := range uint64(20) {
				score = score.Plus(Total(BackTest(seeded(seed, c.gaps, c.level), 48, 6)))
			}
			t.Logf("%s, %d trials: error %.1f%%, repeating %.1f%%, in range %.0f%%", t.Name(), score.Trials, 100*score.Error(), 100*score.RepeatError(), 100*coverage(score))
			if c.trend {
				assert.Less(t, score.Error(), score.RepeatError())
			} else {
				assert.LessOrEqual(t, score.Error(), 1.1*score.RepeatError())
			}
			assert.InDelta(t, 0.8, coverage(score), 0.1)
		})
	}
}

// No forecast can beat repeating the last month on a random walk.
func TestARandomWalkIsNotTakenForATrend(t *testing.T) {
	t.Parallel()
	var score Score
	for seed := range uint64(20) {
		r, s := rand.New(rand.NewPCG(seed, 8)), Series{200}
		for month := range 47 {
			s = append(s, s[month]+8*r.NormFloat64())
		}
		score = score.Plus(Total(BackTest(s, 48, 6)))
	}
	t.Logf("%s, %d trials: error %.1f%%, repeating %.1f%%, in range %.0f%%", t.Name(), score.Trials, 100*score.Error(), 100*score.RepeatError(), 100*coverage(score))
	assert.LessOrEqual(t, score.Error(), 1.1*score.RepeatError())
	assert.InDelta(t, 0.8, coverage(score), 0.1)
}

func TestTooFewMonthsGiveNoForecast(t *testing.T) {
	t.Parallel()
	assert.Nil(t, Predict(Series{1, 2, Gap(), 4, 5, 6}, 3))
}

func TestPlainSeriesGoOnAsTheyWere(t *testing.T) {
	t.Parallel()
	assert.Equal(t, []Range{{}}, Predict(make(Series, 8), 1))
	assert.Equal(t, []Range{{4, 4, 4}}, Predict(Series{4, 4, 4, 4, 4, 4}, 1))
	assert.InDelta(t, 130, Predict(Series{10, 20, 30, Gap(), 50, 60, 70}, 6)[5].Mid, 0.5)
	assert.Zero(t, Predict(Series{60, 50, 40, 30, 20, 10}, 6)[5].Mid, "demand stops at nothing")
}

func TestABackTestSeesOnlyThePast(t *testing.T) {
	t.Parallel()
	scores := BackTest(Series{5, 5, 5, 5, 5, 5, 10}, 12, 2)
	require.Equal(t, []int{1, 0}, []int{scores[0].Trials, scores[1].Trials})
	assert.Equal(t, 0.5, scores[0].Error())
	assert.Zero(t, scores[0].Held)
}

func TestStudentsDistributionMatchesTheTables(t *testing.T) {
	t.Parallel()
	for freedom, ninetieth := range map[int]float64{3: 1.638, 4: 1.533, 9: 1.383, 30: 1.310} {
		assert.InDelta(t, 0.9, studentCDF(ninetieth, freedom), 1e-4)
	}
}

func TestAQuantileHasItsChanceBelowItHoweverTheOpinionsDiffer(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2000) {
		r, m := rand.New(rand.NewPCG(seed, 9)), make(mixture, 4)
		for i, weight := range []float64{0.4, 0.3, 0.2, 0.1} {
			m[i] = opinion{weight: weight, centre: 300*r.Float64() - 50, spread: math.Pow(10, 6*r.Float64()-4), freedom: 3 + r.IntN(30)}
			if r.IntN(2) == 0 {
				m[i].relative, m[i].centre, m[i].spread = true, 6*r.Float64(), m[i].spread/100
			}
		}
		for _, chance := range []float64{0.1, 0.5, 0.9} {
			if value := m.quantile(chance); value == 0 {
				require.GreaterOrEqual(t, m.below(0), chance-1e-6, "seed %d", seed)
			} else {
				require.InDelta(t, chance, m.below(value), 1e-6, "seed %d", seed)
			}
		}
	}
}

func BenchmarkBackTest(b *testing.B) {
	s := seeded(1, 0, func(month, _ float64) float64 { return 100 + month })
	for b.Loop() {
		BackTest(s[:MostMonths], 12, 6)
	}
}
