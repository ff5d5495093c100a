package api_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestABudgetIsSetQuotedAndRefusesThroughTheAPI(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 4)
	bot := p.member("vision")
	const hard, request = `{"team": "vision", "amount": "50", "hard": true}`, `{"team": "vision", "pool": "h100", "gpus": 2, "duration": "10h"}`
	bot.send(http.MethodPut, "/budgets", hard).problem(http.StatusForbidden, "forbidden")
	p.admin.send(http.MethodPut, "/budgets", `{"team": "vision", "amount": "lots"}`).blames("amount")
	p.admin.send(http.MethodPut, "/budgets", hard).is(http.StatusOK, `{}`)

	assert.Equal(t, "10.00", decode[wire.Quote](bot.post("/quotes", request), http.StatusOK).Budget.Left)
	require.Equal(t, http.StatusCreated, bot.post("/bookings", request).status)
	bot.get("/budgets?team=vision").is(http.StatusOK, `{"next": null, "items": [{"team": "vision", "project": "", "monthly": true, "hard": true,
		"from": "2026-03-01", "until": "2026-03-31", "amount": "50.00", "spent": "0.00", "committed": "40.00", "left": "10.00", "projected": "40.00"}]}`)
	p.member("language").get("/budgets?team=vision").problem(http.StatusForbidden, "forbidden")

	for _, path := range []string{"/quotes", "/bookings"} {
		reason := bot.post(path, request).problem(http.StatusConflict, "budget").Reason
		assert.Equal(t, "budget", reason.Code)
		assert.Equal(t, "-30.00", reason.Budget.Left)
	}
	p.admin.send(http.MethodPut, "/budgets", `{"team": "vision", "amount": ""}`).is(http.StatusOK, `{}`)
	assert.Equal(t, http.StatusCreated, bot.post("/bookings", request).status)
}

func TestRatesCostsAndBillingAreSetThroughTheAPI(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	bot := p.member("vision")
	const rate = `{"from": "2026-04-01", "per_gpu_hour": "2.75", "off_peak_factor": "0.5", "peak_hours": "09:00-18:00"}`
	bot.send(http.MethodPut, "/pools/h100/rates", rate).problem(http.StatusForbidden, "forbidden")
	p.admin.send(http.MethodPut, "/pools/h100/rates", rate).is(http.StatusOK, `{}`)
	p.admin.send(http.MethodDelete, "/pools/h100/rates/2020-01-01", "").is(http.StatusOK, `{}`)
	bot.get("/pools/h100/rates").is(http.StatusOK, `{"next": null, "items": [`+rate+`]}`)

	p.admin.send(http.MethodPut, "/pools/h100/costs", `{"purchase_price": "8766", "lifetime_years": "0"}`).blames("lifetime_years")
	p.admin.send(http.MethodPut, "/pools/h100/costs", `{"purchase_price": "17532", "lifetime_years": "2", "occupancy_percent": "80"}`).
		is(http.StatusOK, `{"per_gpu_hour": "1.25", "per_year": "8766"}`)

	p.admin.send(http.MethodPatch, "/settings", `{"currency": "euro"}`).blames("currency")
	settings := decode[wire.Settings](p.admin.send(http.MethodPatch, "/settings", `{"currency": "JPY", "billing_from": "2026-05-01"}`), http.StatusOK)
	assert.Equal(t, "JPY", *settings.Currency)
	assert.Equal(t, 1, p.Count("settings WHERE currency = 'JPY' AND billing_from = '2026-05-01'"))
}
