package insight_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

func TestAVerdictSaysWhatTheEvidenceSuggests(t *testing.T) {
	t.Parallel()
	gpu := func(busy, idle int64, cause span.Cause) insight.GPUTime {
		return insight.GPUTime{Busy: 60 * busy, Idle: map[span.Cause]int64{cause: 60 * idle}}
	}
	on := func(gpus ...insight.GPUTime) insight.Evidence { return insight.Evidence{Booked: len(gpus), GPUs: gpus} }
	pool := func(name, model string, gib int64) fleet.Stock {
		return fleet.Stock{Pool: fleet.Pool{Name: name}, GPUs: 4, Models: []string{model}, MemoryMiB: gib << 10}
	}
	busy, unused := gpu(60, 0, ""), gpu(0, 60, span.NeverStarted)
	sized := func(utilization, peakGiB float64, pools ...fleet.Stock) insight.Evidence {
		e := on(busy)
		e.Utilization, e.PeakMiB, e.Pool, e.Pools = &utilization, new(peakGiB*1024), pool("h100", "H100", 80), pools
		return e
	}
	slice, l4 := pool("slices", "H100 MIG 1g.10gb", 10), pool("l4", "L4", 24)
	starved, moved := on(gpu(30, 30, span.Starved)), on(busy, busy)
	starved.IOWaitPercent, moved.Booked = new(40.0), 1
	const well = "Well used: busy for 100% of the time"

	for name, c := range map[string]struct {
		evidence insight.Evidence
		want     []string
		pool     string
	}{
		"no readings":         {evidence: on()},
		"too few readings":    {evidence: on(gpu(0, 14, span.NeverStarted))},
		"just enough":         {evidence: on(gpu(0, 15, span.NeverStarted)), want: []string{"Never started: next to no work was seen"}},
		"one of four":         {evidence: on(busy, unused, unused, unused), want: []string{"Used 1 of 4 GPUs"}},
		"starved":             {evidence: starved, want: []string{"Starved: I/O wait was 40%"}},
		"a notebook":          {evidence: on(gpu(0, 60, span.HoldingMemory)), want: []string{"Held memory without working for 100% of the time"}},
		"two things at once":  {evidence: on(gpu(15, 45, span.FinishedEarly), unused), want: []string{"Used 1 of 2 GPUs", "Finished early: empty for 75% of the time"}},
		"a late start":        {evidence: on(gpu(30, 30, span.NeverStarted)), want: []string{"Busy for 50% of the time"}},
		"moved to other GPUs": {evidence: moved, want: []string{well}},
		"fits a slice":        {evidence: sized(20, 9, l4, slice), want: []string{"Peak 9 GiB: a MIG slice may do"}, pool: "slices"},
		"needs headroom":      {evidence: sized(20, 10, slice, l4), want: []string{"Peak 10 GiB: a smaller GPU may do"}, pool: "l4"},
		"no smaller pool":     {evidence: sized(20, 9), want: []string{"Peak 9 GiB: a smaller GPU may do"}},
		"small but heavy":     {evidence: sized(95, 9, slice), want: []string{well}},
		"light but large":     {evidence: sized(20, 60, slice), want: []string{well}},
	} {
		var said []string
		var named string
		for _, remark := range insight.Judge(c.evidence) {
			said, named = append(said, remark.Summary), named+remark.Pool
		}
		assert.Equal(t, c.want, said, name)
		assert.Equal(t, c.pool, named, name)
	}
}
