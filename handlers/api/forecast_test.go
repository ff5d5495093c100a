package api_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestTheForecastIsDemandBeforeBuffersAndCanBeSaved(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 4)
	assert.Contains(t, decode[wire.Forecast](p.admin.get("/forecast?pool=h100"), http.StatusOK).Note, "needs 6 whole months")
	p.admin.get("/forecast?pool=h100&months=13").blames("months")
	p.admin.get("/forecast?pool=none").blames("pool")

	p.ImportMonths(2, 2, 2, 2, 2, 2)
	decode[wire.Deployment](p.admin.post("/deployments", `{"team": "vision", "pool": "h100", "name": "Chat", "kind": "serving", "gpus": 1, "from": "2026-04"}`), http.StatusCreated)
	got := decode[wire.Forecast](p.admin.get("/forecast?pool=h100&months=2"), http.StatusOK)
	require.Len(t, got.Forecast, 2)
	assert.Equal(t, wire.ForecastPast{Month: "2026-02", GPUHours: "1344.0000", Unmet: "0.0000", PeakGPUs: 2}, got.History[5])
	april := wire.ForecastDemand{Month: "2026-04", GPUHours: "2160.0000", Low: "2160.0000", High: "2160.0000", PeakGPUs: 3, PeakLow: 3, PeakHigh: 3}
	assert.Equal(t, april, got.Forecast[1].ForecastDemand)
	assert.Equal(t, new("2026-04"), got.RunsOut)

	saved := decode[wire.SavedForecast](p.admin.post("/saved-forecasts", `{"pool": "h100", "name": "Budget"}`), http.StatusCreated)
	p.admin.send(http.MethodDelete, "/deployments/1", "").is(http.StatusOK, `{}`)
	assert.Equal(t, april, decode[wire.SavedForecast](p.admin.get("/saved-forecasts/"+saved.ID), http.StatusOK).Months[1].ForecastDemand)
}

func TestTiersNeedBothTheCostsAndTheRents(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.ImportMonths(2, 2, 2, 6)
	p.admin.send(http.MethodPut, "/pools/h100/rents", `{"on_demand": "0"}`).blames("on_demand")
	p.admin.send(http.MethodPut, "/pools/h100/rents", `{"on_demand": "2"}`).is(http.StatusOK, `{}`)
	assert.Nil(t, decode[wire.Tiers](p.admin.get("/tiers?pool=h100"), http.StatusOK).Choice)

	p.admin.send(http.MethodPut, "/pools/h100/costs", `{"purchase_price": "8766", "lifetime_years": "1"}`)
	got := decode[wire.Tiers](p.admin.get("/tiers?pool=h100"), http.StatusOK)
	assert.Equal(t, []float64{6, 2}, []float64{got.Curve[0], got.Curve[100]})
	assert.Equal(t, wire.Tier{GPUs: 2, GPUHours: "17532.0000", Cost: "17532.00"}, got.Choice.Mix.Baseline)
}
