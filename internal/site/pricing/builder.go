package pricing

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/pricingdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

// hoursPerYear counts leap years in.
const hoursPerYear = 8766

// Costs are what one GPU costs to own, with its share of the host, as they are
// typed. An empty one is zero, unless it says otherwise. The tags are stored.
type Costs struct {
	PurchasePrice string `json:"purchase_price"`
	LifetimeYears string `json:"lifetime_years"`
	// PowerW is the mean draw, around the clock.
	PowerW      string `json:"power_w"`
	PricePerKWh string `json:"price_per_kwh"`
	// CoolingPercent is the energy for cooling, on top of the GPU's own.
	CoolingPercent  string `json:"cooling_percent"`
	RackPerMonth    string `json:"rack_per_month"`
	StaffPerYear    string `json:"staff_per_year"`
	LicencesPerYear string `json:"licences_per_year"`
	// OccupancyPercent is the part of its time that is expected to be charged; by default all.
	OccupancyPercent string `json:"occupancy_percent"`
}

// Built is a rate, and how it comes about.
type Built struct {
	// Parts add up to PerYear.
	Parts   []Part
	PerYear decimal.Decimal
	// ChargedHours is how many hours of a year are expected to be charged.
	ChargedHours decimal.Decimal
	// PerGPUHour recovers PerYear over those. It has four decimal places.
	PerGPUHour decimal.Decimal
}

// Part is one kind of cost, for one GPU.
type Part struct {
	Name    string
	PerYear decimal.Decimal
}

// Build turns costs into a rate.
func (c Costs) Build() (Built, error) {
	var price, years, watts, kwh, cooling, rack, staff, licences, occupancy decimal.Decimal
	optional := func(into *decimal.Decimal, field, text string) error {
		return readAmount(into, field, cmp.Or(text, "0"))
	}
	if err := cmp.Or(
		readAmount(&price, "purchase_price", c.PurchasePrice), readAmount(&years, "lifetime_years", c.LifetimeYears),
		optional(&watts, "power_w", c.PowerW), optional(&kwh, "price_per_kwh", c.PricePerKWh), optional(&cooling, "cooling_percent", c.CoolingPercent),
		optional(&rack, "rack_per_month", c.RackPerMonth), optional(&staff, "staff_per_year", c.StaffPerYear),
		optional(&licences, "licences_per_year", c.LicencesPerYear), readAmount(&occupancy, "occupancy_percent", cmp.Or(c.OccupancyPercent, "100")),
	); err != nil {
		return Built{}, err
	}
	switch {
	case !years.IsPositive():
		return Built{}, problem.Field("lifetime_years", "must be above zero")
	case !occupancy.IsPositive() || occupancy.GreaterThan(decimal.NewFromInt(100)):
		return Built{}, problem.Field("occupancy_percent", "must be above 0, and at most 100")
	}
	hours := decimal.NewFromInt(hoursPerYear)
	power := watts.Shift(-3).Mul(hours).Mul(kwh)
	b := Built{ChargedHours: hours.Mul(occupancy.Shift(-2)), Parts: []Part{
		{"Purchase", price.Div(years)}, {"Power", power}, {"Cooling", power.Mul(cooling.Shift(-2))},
		{"Rack", rack.Mul(decimal.NewFromInt(12))}, {"Staff", staff}, {"Licences", licences},
	}}
	for _, part := range b.Parts {
		b.PerYear = b.PerYear.Add(part.PerYear)
	}
	b.PerGPUHour = b.PerYear.DivRound(b.ChargedHours, 4)
	return b, nil
}

// Of is what owning GPUs costs for so many installed seconds.
func (b Built) Of(gpuSeconds int64) decimal.Decimal {
	return b.PerYear.Mul(decimal.NewFromInt(gpuSeconds)).Div(decimal.NewFromInt(hoursPerYear * 3600))
}

// SaveCosts keeps a pool's costs, against which its charges are then compared. It sets no rate.
func (p *Pricing) SaveCosts(ctx context.Context, actor access.Actor, poolName string, costs Costs) error {
	return p.db.Do(ctx, actor, "pool.costs", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		pool, err := fleet.FindPool(ctx, tx, poolName)
		if err == nil {
			_, err = PutCosts(ctx, tx, pool, costs)
		}
		return err
	})
}

// PutCosts is SaveCosts within a transaction. It replaces a pool's costs as a whole.
func PutCosts(ctx context.Context, tx *change.Tx, pool fleet.Pool, costs Costs) (change.Outcome, error) {
	_, invalid := costs.Build()
	if err := cmp.Or(tx.Actor.RequireAdmin(), invalid); err != nil {
		return change.Unchanged, err
	}
	all, err := ListCosts(ctx, tx)
	before, had := all[pool.ID]
	if err != nil || before == costs {
		return change.Unchanged, err
	}
	encoded, err := json.Marshal(costs)
	if err == nil {
		err = pricingdb.New(tx).PutCosts(ctx, pool.ID, encoded)
	}
	if err != nil {
		return change.Unchanged, fmt.Errorf("store the pool's costs: %w", err)
	}
	event, outcome := change.Event{Action: "pool.costs", Subject: "pool/" + pool.Name, After: costs}, change.Created
	if had {
		event.Before, outcome = before, change.Updated
	}
	return outcome, tx.Audit(ctx, event)
}

// Costs returns, for an admin, the saved costs by pool id.
func (p *Pricing) Costs(ctx context.Context, actor access.Actor) (map[int64]Costs, error) {
	if err := p.db.Check(ctx, actor, "pool.costs", actor.RequireOverseer()); err != nil {
		return nil, err
	}
	return ListCosts(ctx, p.db)
}

// ListCosts is Costs for features that have checked the actor themselves.
func ListCosts(ctx context.Context, q pricingdb.DBTX) (map[int64]Costs, error) {
	rows, err := pricingdb.New(q).ListCosts(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the pools' costs: %w", err)
	}
	all := map[int64]Costs{}
	for _, row := range rows {
		var costs Costs
		if err := json.Unmarshal(row.Costs, &costs); err != nil {
			return nil, fmt.Errorf("decode a pool's costs: %w", err)
		}
		all[row.PoolID] = costs
	}
	return all, nil
}
