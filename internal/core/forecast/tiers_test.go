package forecast

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// bruteForce tries every baseline, and in every hour every number of spot and of on-demand GPUs.
func bruteForce(l Load, p Prices) (baseline int, committed bool, least float64) {
	least = math.Inf(1)
	for _, commit := range []bool{false, true} {
		if commit && p.Committed == nil {
			continue
		}
		for n := range 12 {
			cost, rents := 0.0, commit
			for _, h := range l {
				hour, over := math.Inf(1), max(0, h.GPUs-float64(n))
				for spot := 0.0; spot <= min(over, h.Interruptible); spot++ {
					c := (over - spot) * (p.OnDemand + p.Transfer)
					if spot > 0 && p.Spot == nil {
						break
					} else if spot > 0 {
						c += spot / (1 - p.Lost) * (*p.Spot + p.Transfer)
					}
					hour = min(hour, c)
				}
				if cost, rents = cost+hour, rents || over > 0; commit {
					cost += float64(n)**p.Committed + (h.GPUs-over)*p.Transfer
				} else {
					cost += float64(n) * p.Owned
				}
			}
			if rents {
				cost += p.Storage * float64(len(l))
			}
			if cost < least-1e-9 {
				baseline, committed, least = n, commit, cost
			}
		}
	}
	return baseline, committed, least
}

func TestTheSplitEqualsABruteForceSearch(t *testing.T) {
	t.Parallel()
	threeTiers := 0
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 3))
		load, wanted := make(Load, 1+r.IntN(24)), 0.0
		for i := range load {
			gpus := r.IntN(10)
			load[i], wanted = Hour{float64(gpus), float64(r.IntN(gpus + 1))}, wanted+float64(gpus)
		}
		p := Prices{Owned: 3 * r.Float64(), OnDemand: 5 * r.Float64(), Transfer: r.Float64() / 2, Storage: 2 * r.Float64(), Lost: r.Float64() / 2}
		if r.IntN(2) == 0 {
			p.Committed = new(3 * r.Float64())
		}
		if r.IntN(4) > 0 {
			p.Spot = new(3 * r.Float64())
		}
		got := load.Cheapest(p)
		baseline, committed, cost := bruteForce(load, p)
		require.InDelta(t, cost, got.Total(), 1e-6, "seed %d", seed)
		require.Equal(t, baseline, got.Baseline.GPUs, "seed %d", seed)
		require.Equal(t, committed, got.Committed, "seed %d", seed)
		require.InDelta(t, wanted, got.Baseline.Hours+got.Elastic.Hours+got.Burst.Hours, 1e-6, "seed %d", seed)
		if got.Baseline.Hours*got.Elastic.Hours*got.Burst.Hours > 0 {
			threeTiers++
		}
	}
	assert.Greater(t, threeTiers, 100, "the inputs must reach real mixes")
}

func TestAGPUIsOwnedIfItIsUsedAboveTheBreakEven(t *testing.T) {
	t.Parallel()
	p := Prices{Owned: 1.2, OnDemand: 2.5, Transfer: 0.5}
	assert.InDelta(t, 0.4, p.BreakEven(), 1e-9)
	// The second GPU is wanted half the time, and the third a quarter.
	assert.Equal(t, 2, Load{{GPUs: 1}, {GPUs: 1}, {GPUs: 2}, {GPUs: 3}}.Cheapest(p).Baseline.GPUs)
}
