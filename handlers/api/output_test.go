package api_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestReportedWorkHasACostPerMillionForItsOwnTeam(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 2)
	p.admin.post("/bookings", `{"team": "vision", "pool": "h100", "gpus": 2, "duration": "1h"}`)
	p.PassTo("10:00")
	p.admin.get("/bookings/1/work").is(http.StatusOK, `{"reports": []}`)
	const work = `{"unit": "tokens", "count": 5000000000, "latency_ms": 12.5}`
	p.admin.post("/bookings/1/work", work).is(http.StatusOK, work)
	p.admin.post("/bookings/1/work", `{"unit": "frames", "count": 1}`).blames("unit")
	p.admin.get("/output?days=-1").blames("days")

	workloads := decode[wire.OutputReport](p.admin.get("/output"), http.StatusOK).Workloads
	require.Len(t, workloads, 1)
	want := wire.WorkTally{
		Finished: 1, Count: "5000000000", GPUHours: "2.0000", FailedGPUHours: "0.0000",
		Cost: new("4.00"), FailedCost: new("0.00"), CostPerMillion: new("0.000800"), PerGPUHour: new(2.5e9), LatencyMS: new(12.5),
	}
	assert.Equal(t, want, workloads[0].Models[0].WorkTally)
	want.Cost, want.FailedCost, want.CostPerMillion = nil, nil, nil
	assert.Equal(t, &want, decode[wire.WorkDone](p.member("language").get("/bookings/1/work"), http.StatusOK).Total)
}

func TestAnExperimentWithoutHistoryHasNoFigures(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.admin.post("/experiments", `{"name": "Reclaim", "date": "2026-02-02"}`).is(http.StatusCreated, `{"id": "1", "name": "Reclaim", "date": "2026-02-02", "weeks": 8}`)
	r := decode[wire.ExperimentResult](p.admin.get("/experiments/1"), http.StatusOK)
	assert.Equal(t, wire.ExperimentEffect{Measure: "idle_share", Verdict: "too_little_history"}, r.Effects[0])
	assert.Len(t, r.ByWeek, 12)
	p.admin.send(http.MethodDelete, "/experiments/1", "").is(http.StatusOK, "{}")
	assert.Empty(t, all[wire.Experiment](p.admin, "/experiments?limit=10"))
}
