package pricing_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/chargeback"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// worked is the example in docs/rates.md.
var worked = pricing.Costs{
	PurchasePrice: "30000", LifetimeYears: "4", PowerW: "500", PricePerKWh: "0.20", CoolingPercent: "40",
	RackPerMonth: "50", StaffPerYear: "1000", LicencesPerYear: "400", OccupancyPercent: "70",
}

func TestTheBuilderAgreesWithACalculationByHand(t *testing.T) {
	t.Parallel()
	built, err := worked.Build()
	require.NoError(t, err)
	var parts []string
	for _, part := range built.Parts {
		parts = append(parts, part.Name+" "+part.PerYear.String())
	}
	assert.Equal(t, []string{"Purchase 7500", "Power 876.6", "Cooling 350.64", "Rack 600", "Staff 1000", "Licences 400"}, parts)
	assert.Equal(t, "10727.24", built.PerYear.String())
	assert.Equal(t, "6136.2", built.ChargedHours.String())
	assert.Equal(t, "1.7482", built.PerGPUHour.String())
	assert.Equal(t, "5363.62", built.Of(4383*3600).String(), "half a year")

	built, err = pricing.Costs{PurchasePrice: "26298", LifetimeYears: "1.5"}.Build()
	require.NoError(t, err)
	assert.Equal(t, "2", built.PerGPUHour.String())
}

func TestBadCostsNameTheirField(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		field string
		spoil func(*pricing.Costs)
	}{
		{"purchase_price", func(c *pricing.Costs) { c.PurchasePrice = "" }},
		{"lifetime_years", func(c *pricing.Costs) { c.LifetimeYears = "0" }},
		{"power_w", func(c *pricing.Costs) { c.PowerW = "700 W" }},
		{"staff_per_year", func(c *pricing.Costs) { c.StaffPerYear = "-1" }},
		{"occupancy_percent", func(c *pricing.Costs) { c.OccupancyPercent = "0" }},
		{"occupancy_percent", func(c *pricing.Costs) { c.OccupancyPercent = "100.5" }},
	} {
		costs := worked
		c.spoil(&costs)
		_, err := costs.Build()
		assert.Equal(t, c.field, sitetest.RequireProblem(t, err, problem.Invalid).Field)
	}
}

func TestARatesFactorsShapeTheQuote(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	s.Node("n1", 4)
	rita := s.Person("rita", "vision")
	require.NoError(t, s.Pricing.SetRate(t.Context(), s.Admin, "h100", pricing.RateInput{
		From: "2026-03-02", PerGPUHour: "4", BorrowingFactor: "0.8", OffPeakFactor: "0.25", PeakHours: "09:00–17:30",
	}))
	for want, in := range map[string]booking.Input{
		"7.5": {Start: s.At("16:00")},                       // 1.5 h at 4, and 1.5 h at 1
		"3":   {Start: new(s.At("12:00").AddDate(0, 0, 5))}, // a Saturday
		"4.8": {Class: "spot"},                              // 4 × 0.5 × 0.8, whatever the hour
	} {
		in.Team, in.Pool, in.GPUs, in.Duration = "vision", "h100", 1, "3h"
		quote, err := s.Bookings.Quote(t.Context(), rita, in)
		require.NoError(t, err)
		assert.Equal(t, want, quote.Cost.String())
	}
}

func TestChangingRatesOrTheStartOfBillingCorrectsWhatWasCharged(t *testing.T) {
	t.Parallel()
	s, ctx := sitetest.New(t, sitetest.Basic), t.Context()
	s.Node("n1", 4)
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "2h"})
	charged := func() string {
		s.Pass(3 * time.Hour)
		report, err := s.Chargeback.Report(ctx, s.Admin, chargeback.Query{})
		require.NoError(t, err)
		return report.Amount.String()
	}
	assert.Equal(t, "4", charged())
	require.NoError(t, s.Pricing.SetRate(ctx, s.Admin, "h100", pricing.RateInput{From: "2026-03-01", PerGPUHour: "3"}))
	assert.Equal(t, "6", charged())
	require.NoError(t, s.Pricing.RemoveRate(ctx, s.Admin, "h100", "2026-03-01"))
	assert.Equal(t, "4", charged())
	sitetest.RequireProblem(t, s.Pricing.RemoveRate(ctx, s.Admin, "h100", "2026-03-01"), problem.NotFound)
	assert.Equal(t, 1, s.Count("audit_events WHERE action = 'rate.remove' AND subject = 'pool/h100'"))

	require.Error(t, s.OrgFile.SetBilling(ctx, s.Admin, "JPY", ""), "charges in euros exist")
	require.NoError(t, s.OrgFile.SetBilling(ctx, s.Admin, "EUR", "2026-04-01"))
	assert.Equal(t, "0", charged())
}

func TestABadRateNamesItsField(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	for field, in := range map[string]pricing.RateInput{
		"from":            {From: "03/04/2026", PerGPUHour: "2"},
		"per_gpu_hour":    {From: "2026-03-04"},
		"unbooked_factor": {From: "2026-03-04", PerGPUHour: "2", UnbookedFactor: "-1"},
		"peak_hours":      {From: "2026-03-04", PerGPUHour: "2", PeakHours: "20:00-08:00"},
	} {
		assert.Equal(t, field, sitetest.RequireProblem(t, s.Pricing.SetRate(t.Context(), s.Admin, "h100", in), problem.Invalid).Field)
	}
	assert.Equal(t, 1, s.Count("rates"))
}

func TestOnlyAdminsSetPricesOrSeeCosts(t *testing.T) {
	t.Parallel()
	s, ctx := sitetest.New(t, sitetest.Basic), t.Context()
	leo := s.Person("leo", "vision-leads")
	_, reading := s.Pricing.Costs(ctx, leo)
	for _, err := range []error{
		reading, s.Pricing.SetRate(ctx, leo, "h100", pricing.RateInput{From: "2026-03-01", PerGPUHour: "0"}),
		s.Pricing.RemoveRate(ctx, leo, "h100", "2020-01-01"), s.Pricing.SaveCosts(ctx, leo, "h100", worked), s.OrgFile.SetBilling(ctx, leo, "EUR", "2030-01-01"),
	} {
		sitetest.RequireProblem(t, err, problem.Forbidden)
	}
	assert.Equal(t, 5, s.Count("audit_events WHERE denied"))

	require.NoError(t, s.Pricing.SaveCosts(ctx, s.Admin, "h100", worked))
	assert.Equal(t, 1, s.Count("audit_events WHERE action = 'pool.costs' AND NOT denied"))
}
