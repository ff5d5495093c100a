package api_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestGPUsNodesAndBookingsHaveAHistory(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 4)
	p.admin.post("/bookings", twoGPUs+"}")
	p.Pass(30 * time.Minute)

	for path, gpus := range map[string]int{"/gpus/GPU-n1-0": 1, "/nodes/n1": 4, "/bookings/1": 2} {
		h := decode[wire.History](p.admin.get(path+"/history?from=2026-03-02T08:00:00Z"), http.StatusOK)
		require.Len(t, h.GPUs, gpus, path)
		assert.Equal(t, "idle", h.GPUs[0].States[0].State, path)
		assert.Len(t, h.Points, 120, path)
	}
	verdict := decode[wire.Verdict](p.admin.get("/bookings/1/verdict"), http.StatusOK)
	require.Len(t, verdict.Remarks, 1)
	assert.Equal(t, "never_started", verdict.Remarks[0].Kind)

	for _, path := range []string{"/gpus/none/history", "/nodes/none/history", "/bookings/9/history", "/bookings/9/verdict"} {
		p.admin.get(path).problem(http.StatusNotFound, "not_found")
	}
	p.admin.get("/nodes/n1/history?from=2026-03-02T08:00:00Z&to=2026-03-01T08:00:00Z").problem(http.StatusUnprocessableEntity, "invalid")
}
