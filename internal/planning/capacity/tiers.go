package capacity

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/forecast"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

// leastDays is how much demand a load-duration curve needs: four of each weekday.
const leastDays = 28

// Tiers is a pool's load, and what the ways to serve it cost.
type Tiers struct {
	Pool fleet.Stock
	// Days counts those with records. Load has their hours, the busiest first; with too few it is empty.
	Days int
	Load forecast.Load

	// The rest is money, and is there for those who oversee the site.
	Currency money.Currency
	Rents    Rents
	// Owning is nil until the rate builder has the pool's costs.
	Owning *pricing.Built
	// Choice is nil unless there are a load, costs and rents.
	Choice *Choice
}

// Choice compares ways to serve all of a load.
type Choice struct {
	Prices forecast.Prices
	// Mix is the cheapest. Today keeps the GPUs that the pool has, and rents the rest.
	Mix, Today, OwnAll, RentAll forecast.Split
}

// Shortfall says why there is no curve, and is empty if there is one.
func (t Tiers) Shortfall() string {
	if len(t.Load) > 0 {
		return ""
	}
	return fmt.Sprintf("A load-duration curve needs %d days of demand, and %s has %d in this period. Imported usage counts.", leastDays, t.Pool.Name, t.Days)
}

// Yearly scales hours or a cost of the whole load to one year.
func (t Tiers) Yearly(amount float64) float64 { return amount * hoursPerYear / float64(len(t.Load)) }

// YearlyCost is Yearly as money.
func (t Tiers) YearlyCost(cost float64) decimal.Decimal {
	return t.Currency.Round(decimal.NewFromFloat(t.Yearly(cost)))
}

// Exceeded is the demand that is reached in so many percent of the hours.
func (t Tiers) Exceeded(percent float64) float64 {
	return t.Load[int(float64(len(t.Load)-1)*percent/100)].GPUs
}

// Occupancy is the share of a split's baseline that is used.
func (t Tiers) Occupancy(s forecast.Split) float64 {
	return s.Baseline.Hours / float64(max(1, s.Baseline.GPUs*len(t.Load)))
}

// Tiers weighs a pool's demand of the last months, up to now.
func (c *Capacity) Tiers(ctx context.Context, actor access.Actor, poolName string, months int) (Tiers, error) {
	if err := c.db.Check(ctx, actor, "tiers.read", cmp.Or(actor.RequirePlanner(), checkAhead(months))); err != nil {
		return Tiers{}, err
	}
	pool, err := findStock(ctx, c.db, poolName)
	if err != nil {
		return Tiers{}, err
	}
	return c.tiers(ctx, actor, pool, months)
}

// AllTiers is Tiers for every pool. Those with a choice come first, and then those with a load.
func (c *Capacity) AllTiers(ctx context.Context, actor access.Actor, months int) ([]Tiers, error) {
	if err := c.db.Check(ctx, actor, "tiers.read", cmp.Or(actor.RequirePlanner(), checkAhead(months))); err != nil {
		return nil, err
	}
	pools, err := fleet.ListPools(ctx, c.db)
	if err != nil {
		return nil, err
	}
	all := make([]Tiers, len(pools))
	for i, pool := range pools {
		if all[i], err = c.tiers(ctx, actor, pool, months); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(all, func(a, b Tiers) int { return cmp.Compare(a.lacking(), b.lacking()) })
	return all, nil
}

func (t Tiers) lacking() int {
	switch {
	case t.Choice != nil:
		return 0
	case len(t.Load) > 0:
		return 1
	default:
		return 2
	}
}

func (c *Capacity) tiers(ctx context.Context, actor access.Actor, pool fleet.Stock, months int) (Tiers, error) {
	t := Tiers{Pool: pool}
	settings, err := org.LoadSettings(ctx, c.db)
	if err != nil {
		return t, err
	}
	load, err := c.keptLoad(ctx, pool, months, settings.Zone)
	if err != nil {
		return t, err
	}
	if t.Days, t.Currency = len(load.All)/24, settings.Currency; t.Days < leastDays {
		load = hourlyLoad{}
	}
	for i, gpus := range load.All {
		t.Load = append(t.Load, forecast.Hour{GPUs: gpus, Interruptible: load.Interruptible[i]})
	}
	if actor.Oversees() {
		err = c.price(ctx, &t, load.Imported)
	}
	return t, err
}

func (d demand) load(in period.Interval, zone *time.Location) (load hourlyLoad) {
	var hours []hour
	for month := period.MonthOf(in.From, zone); month.In(zone).From.Before(in.To); month = month.Add(1) {
		from, to := d.recorded(month.In(zone))
		hours = append(hours, d.hours[from:to]...)
	}
	slices.SortStableFunc(hours, func(a, b hour) int { return cmp.Compare(b.all, a.all) })
	for _, h := range hours {
		load.All, load.Interruptible, load.Imported = append(load.All, h.all), append(load.Interruptible, h.interruptible), append(load.Imported, h.imported)
	}
	return load
}

// price fills in as much of the money as there are inputs for.
func (c *Capacity) price(ctx context.Context, t *Tiers, imported []float64) error {
	all, err := pricing.ListCosts(ctx, c.db)
	if err != nil {
		return err
	}
	if costs, has := all[t.Pool.ID]; has {
		built, err := costs.Build()
		if err != nil {
			return err
		}
		t.Owning = &built
	}
	if t.Rents, err = loadRents(ctx, c.db, t.Pool.ID); err != nil || t.Rents == (Rents{}) || t.Owning == nil || len(t.Load) == 0 {
		return err
	}
	p, importedShare, err := t.Rents.parse()
	if err != nil {
		return err
	}
	p.Owned = t.Owning.PerYear.InexactFloat64() / hoursPerYear
	for i, gpus := range imported {
		t.Load[i].Interruptible += importedShare * gpus
	}
	t.Choice = &Choice{
		Prices: p, Mix: t.Load.Cheapest(p), Today: t.Load.Owning(t.Pool.GPUs, p), OwnAll: t.Load.Owning(t.Load.Peak(), p), RentAll: t.Load.Owning(0, p),
	}
	return nil
}
