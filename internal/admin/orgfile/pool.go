package orgfile

import (
	"context"

	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

type costs struct {
	place            `yaml:"-"`
	PurchasePrice    string `yaml:"purchase_price"`
	LifetimeYears    string `yaml:"lifetime_years"`
	PowerW           string `yaml:"power_w,omitempty"`
	PricePerKWh      string `yaml:"price_per_kwh,omitempty"`
	CoolingPercent   string `yaml:"cooling_percent,omitempty"`
	RackPerMonth     string `yaml:"rack_per_month,omitempty"`
	StaffPerYear     string `yaml:"staff_per_year,omitempty"`
	LicencesPerYear  string `yaml:"licences_per_year,omitempty"`
	OccupancyPercent string `yaml:"occupancy_percent,omitempty"`
}

func (a *applying) costs(ctx context.Context, p fleet.Pool, c *costs) error {
	if c == nil {
		return nil
	}
	outcome, err := pricing.PutCosts(ctx, a.tx, p, pricing.Costs{
		PurchasePrice: c.PurchasePrice, LifetimeYears: c.LifetimeYears, PowerW: c.PowerW, PricePerKWh: c.PricePerKWh, CoolingPercent: c.CoolingPercent,
		RackPerMonth: c.RackPerMonth, StaffPerYear: c.StaffPerYear, LicencesPerYear: c.LicencesPerYear, OccupancyPercent: c.OccupancyPercent,
	})
	return a.note(c.place, "costs of "+p.Name, outcome, err)
}

// exportCosts is nil for a pool that has none.
func (o *OrgFile) exportCosts(ctx context.Context, poolID int64) (saved *costs, err error) {
	all, err := pricing.ListCosts(ctx, o.db)
	if c, has := all[poolID]; has {
		saved = &costs{
			PurchasePrice: c.PurchasePrice, LifetimeYears: c.LifetimeYears, PowerW: c.PowerW, PricePerKWh: c.PricePerKWh, CoolingPercent: c.CoolingPercent,
			RackPerMonth: c.RackPerMonth, StaffPerYear: c.StaffPerYear, LicencesPerYear: c.LicencesPerYear, OccupancyPercent: c.OccupancyPercent,
		}
	}
	return saved, err
}

// rename does nothing once the old name is gone, so that the file can be applied again.
func (a *applying) rename(ctx context.Context, p pool) error {
	if p.RenamedFrom == "" {
		return nil
	}
	old, err := fleet.FindPool(ctx, a.tx, p.RenamedFrom)
	if problem.Is(err, problem.Invalid) {
		return nil
	} else if err != nil {
		return err
	}
	outcome, err := fleet.RenamePool(ctx, a.tx, old, p.Name)
	return a.note(p.place, "name of pool "+old.Name, outcome, err)
}
