package api_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestTheTimelineNamesTheGPUsOfBarsAndGaps(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 4)
	p.admin.post("/bookings", twoGPUs+"}")

	pool := decode[wire.Timeline](p.admin.get("/timeline"), http.StatusOK).Pools[0]
	assert.Len(t, pool.Curve, 96)
	assert.Equal(t, 2, pool.Curve[0].Held)
	require.Len(t, pool.Rows[0].Bars, 1)
	bar, gap := pool.Rows[0].Bars[0], pool.Rows[0].Gaps[0]
	assert.Equal(t, []string{"running", "1"}, []string{bar.Kind, bar.BookingID})
	assert.ElementsMatch(t, []string{"GPU-n1-0", "GPU-n1-1", "GPU-n1-2", "GPU-n1-3"}, append(bar.GPUUUIDs, gap.GPUUUIDs...))
	assert.Equal(t, "vision", decode[wire.Timeline](p.admin.get("/timeline?by=team"), http.StatusOK).Pools[0].Rows[0].Name)

	for _, query := range []string{"by=rack", "pool=none", "page=2", "q=%00", "to=2026-03-01T00:00:00Z", "to=2026-05-01T00:00:00Z", "pool=h100&page=9223372036854775807"} {
		p.admin.get("/timeline?"+query).problem(http.StatusUnprocessableEntity, "invalid")
	}
}
