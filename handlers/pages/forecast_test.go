package pages_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheForecastSaysWhenAPoolRunsOutAndHowWellItHasDone(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	ada, leo := p.as("ada"), p.as("leo")
	assert.Contains(t, leo.get("/planning/forecast").Text, "needs 6 whole months of demand, and h100 has 0")

	p.ImportMonths(2, 2, 2, 2, 2, 2, 2)
	got := leo.get("/planning/forecast")
	assert.Contains(t, got.Text, "No pool with a forecast is expected to run out by February 2027.")
	assert.Contains(t, got.Text, "1 month 0% 0% 1 of 1")
	assert.NotContains(t, got.Text, "Save this forecast")

	plan := form("pool", "h100", "team", "vision", "name", "Chat", "kind", "serving", "gpus", "2", "from", "2026-06", "until", "2026-04")
	got = leo.post("/planning/forecast/deployments", plan)
	assert.Equal(t, "Last month must be a month, 2026-06 or later.", got.errorOf("until"))
	got = leo.post("/planning/forecast/deployments", with(plan, "until", ""))
	assert.Contains(t, got.Text, "first to run out, in June 2026: with its buffers it needs up to 7 GPUs")
	assert.Equal(t, "Chat", leo.get("/planning/forecast/deployments/1").value("name"))
	assert.Contains(t, leo.post("/planning/forecast/deployments/1", with(plan, "until", "", "from", "2026-08")).Text, "in August 2026")

	assert.Contains(t, ada.post("/planning/forecast/assumptions", form("pool", "h100", "serving_buffer", "0.5")).errorOf("serving_buffer"), "from 1 to 10")
	assert.Contains(t, ada.post("/planning/forecast/saved", form("pool", "h100", "name", "Budget")).Text, "Chat: 2 GPUs from 2026-08")
	assert.Contains(t, ada.post("/planning/forecast/saved/1/review", form("note", "Too early to say")).Text, "Too early to say")
	assert.Contains(t, leo.post("/planning/forecast/deployments/1/remove", nil).Text, "Nothing is planned")
	assert.Equal(t, http.StatusNotFound, ada.get("/planning/forecast?pool=none").Status)
}

func TestTiersCompareOwningWithRentingOnceThePricesAreIn(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	ada := p.as("ada")
	assert.Contains(t, ada.get("/planning/tiers").Text, "needs 28 days of demand")

	p.ImportMonths(2, 2, 2, 6)
	ada.post(h100Rates+"/costs", form("purchase_price", "8766", "lifetime_years", "1"))
	assert.Empty(t, ada.get("/planning/tiers").value("on_demand"), "no prices are shipped")
	assert.Contains(t, ada.post("/planning/tiers", form("pool", "h100", "on_demand", "cheap")).errorOf("on_demand"), "must be a plain number")
	got := ada.post("/planning/tiers", form("pool", "h100", "on_demand", "2"))
	assert.Contains(t, got.Text, "a baseline of 2 owned GPUs, with the rest rented")
	assert.Contains(t, got.Text, "used over 50% of the time")
	assert.NotContains(t, p.as("leo").get("/planning/tiers").Text, "€")
}
