package pages_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const h100Rates = "/admin/rates/h100"

func TestAnAdminSetsAndRemovesARate(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	ada := p.as("ada")
	assert.Contains(t, ada.get("/admin").HTML, `href="/admin/rates"`)

	rate := form("from", "2026-04-01", "per_gpu_hour", "2.125", "off_peak_factor", "0.5", "peak_hours", "9 to 5")
	got := ada.post(h100Rates, rate)
	assert.Equal(t, http.StatusUnprocessableEntity, got.Status)
	assert.Contains(t, got.errorOf("peak_hours"), "must be two times of one day")
	assert.Equal(t, "2.125", got.value("per_gpu_hour"))

	got = ada.post(h100Rates, with(rate, "peak_hours", "09:00-17:00"))
	assert.Contains(t, got.Text, "1 Apr 2026 To come €2.125 Off-peak × 0.5 (outside 09:00-17:00)")
	assert.Contains(t, got.Text, "1 Jan 2020 In force €2.00 None")
	assert.Contains(t, ada.get("/admin/rates").Text, "€2.00 Work it out None €2.125 from 1 Apr 2026")

	assert.NotContains(t, ada.post(got.find(`action="([^"]*2020-01-01/remove)"`), nil).Text, "1 Jan 2020")
	assert.Contains(t, ada.get("/admin/rates").Text, "Unpriced")
	assert.Equal(t, http.StatusNotFound, ada.get("/admin/rates/none").Status)
}

func TestTheBuildersResultBecomesTheRateInOneStepAndKeepsTheFactors(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	ada := p.as("ada")
	ada.post(h100Rates, form("from", "2026-01-01", "per_gpu_hour", "2", "unbooked_factor", "1.5"))
	costs := form("purchase_price", "17532", "lifetime_years", "0", "occupancy_percent", "80")
	assert.Equal(t, "Lifetime in years must be above zero.", ada.post(h100Rates+"/costs", costs).errorOf("lifetime_years"))

	ada.post(h100Rates+"/costs", with(costs, "lifetime_years", "2"))
	got := ada.get(h100Rates)
	assert.Equal(t, "17532", got.value("purchase_price"))
	assert.Regexp(t, `Purchase €8,766.00 .* Cost of a year €8,766.00 ÷ charged hours 7,01.* Per GPU-hour €1.25`, got.Text)

	forms := got.hidden(h100Rates)
	require.Len(t, forms, 2)
	got = ada.post(h100Rates, forms[1])
	assert.Contains(t, got.Text, "2 Mar 2026 In force €1.25 Unbooked × 1.5")
	assert.Contains(t, got.Text, "This is the rate in force.")
}

func TestAnAdminSetsTheCurrencyAndTheStartOfBilling(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	ada := p.as("ada")
	assert.Contains(t, ada.post("/admin/rates", form("currency", "euro")).errorOf("currency"), "euro")

	got := ada.post("/admin/rates", form("currency", "GBP", "billing_from", "2026-05-01"))
	assert.Contains(t, got.Text, "Billing starts on 1 May 2026.")
	assert.Contains(t, got.Text, "£2.00")
	assert.Equal(t, "2026-05-01", got.value("billing_from"))
	assert.NotContains(t, ada.post("/admin/rates", form("currency", "GBP", "billing_from", "")).Text, "1 May 2026")
}

func TestThePagesOfRatesAreForAdmins(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	leo := p.as("leo")
	for _, path := range []string{"/admin/rates", h100Rates} {
		assert.Equal(t, http.StatusForbidden, leo.get(path).Status, path)
	}
	for _, path := range []string{"/admin/rates", h100Rates, h100Rates + "/costs", h100Rates + "/2020-01-01/remove"} {
		assert.Equal(t, http.StatusForbidden, leo.post(path, nil).Status, path)
	}
}
