package demo

import (
	"context"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

// saveCosts gives the rate builder made-up costs, which come out near the demo's rates.
func saveCosts(ctx context.Context, rates *pricing.Pricing) error {
	for _, c := range []struct{ pool, price, watts, rack, staff, licences, occupancy string }{
		{"h100", "38000", "750", "90", "1200", "900", "70"},
		{"a100", "19000", "450", "60", "900", "600", "65"},
		{"l40s", "9000", "300", "30", "500", "", "55"},
		{"slices", "12000", "220", "30", "400", "300", "55"},
		{"desk", "4800", "150", "", "200", "", "50"},
	} {
		if err := rates.SaveCosts(ctx, access.AsSystem(), c.pool, pricing.Costs{
			PurchasePrice: c.price, LifetimeYears: "4", PowerW: c.watts, PricePerKWh: "0.22", CoolingPercent: "35",
			RackPerMonth: c.rack, StaffPerYear: c.staff, LicencesPerYear: c.licences, OccupancyPercent: c.occupancy,
		}); err != nil {
			return err
		}
	}
	return nil
}
