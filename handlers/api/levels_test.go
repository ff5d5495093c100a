package api_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestServiceLevelsAndTheConstraintThroughTheAPI(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 2)
	const target = `{"name": "quick", "pool": "h100", "measure": "start", "within": "10m", "percent": 95}`
	p.admin.send(http.MethodPut, "/service-levels/targets", target).is(http.StatusOK, target)
	for range 4 {
		p.admin.post("/bookings", twoGPUs+"}")
	}
	p.PassTo("08:30")

	levels := decode[wire.Levels](p.admin.get("/service-levels?range=7d&pool=h100"), http.StatusOK)
	require.Len(t, levels.Targets, 1)
	assert.Equal(t, wire.LevelTally{Jobs: 4, Met: 1}, levels.Targets[0].Recent)
	assert.Equal(t, wire.LevelService{Started: 1, Waiting: 3, WaitingGPUs: 6, OldestWaitS: 1800}, levels.Total)
	assert.Equal(t, []wire.ConstraintShare{
		{Cause: "too_few_gpus", Remedy: "Buy or rent GPUs", GPUSeconds: 7200, Bookings: 2, Pool: "h100"},
		{Cause: "held_idle", Remedy: "Reclaim idle GPUs", GPUSeconds: 3600, Bookings: 1, Pool: "h100"},
	}, decode[wire.Constraint](p.admin.get("/constraint"), http.StatusOK).Remedies)
	p.admin.get("/constraint?range=soon").blames("range")

	p.admin.send(http.MethodDelete, "/service-levels/targets/quick", "").is(http.StatusOK, "{}")
	assert.Empty(t, decode[wire.List[wire.LevelTarget]](p.admin.get("/service-levels/targets"), http.StatusOK).Items)
}
