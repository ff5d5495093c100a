package api

import (
	"context"
	"math"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/forecast"
	"github.com/berth-gpu/berth/internal/planning/capacity"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func (a *api) getTiers(ctx context.Context, actor access.Actor, in *struct {
	Pool   string `query:"pool" required:"true"`
	Months int    `query:"months" default:"12" doc:"How many past months to weigh, from 1 to 12."`
},
) (wire.Tiers, error) {
	t, err := a.Capacity.Tiers(ctx, actor, in.Pool, in.Months)
	out := wire.Tiers{Pool: t.Pool.Name, Days: t.Days, Note: t.Shortfall(), Curve: []float64{}}
	if len(t.Load) > 0 {
		for percent := range 101 {
			out.Curve = append(out.Curve, math.Round(100*t.Exceeded(float64(percent)))/100)
		}
	}
	if t.Rents != (capacity.Rents{}) {
		out.Rents = new(wire.Rents(t.Rents))
	}
	if c := t.Choice; c != nil {
		out.Choice = &wire.TiersChoice{
			Currency: t.Currency.Code, BreakEven: c.Prices.BreakEven(),
			Mix: tiersSplitOut(t, c.Mix), Today: tiersSplitOut(t, c.Today), OwnAll: tiersSplitOut(t, c.OwnAll), RentAll: tiersSplitOut(t, c.RentAll),
		}
	}
	return out, err
}

func tiersSplitOut(t capacity.Tiers, s forecast.Split) wire.TiersSplit {
	amount := func(cost float64) string { return t.Currency.Plain(t.YearlyCost(cost)) }
	tier := func(of forecast.Tier) wire.Tier {
		return wire.Tier{GPUs: of.GPUs, GPUHours: forecastHoursOut(t.Yearly(of.Hours)), Cost: amount(of.Cost)}
	}
	return wire.TiersSplit{
		Baseline: tier(s.Baseline), Committed: s.Committed, Elastic: tier(s.Elastic), Burst: tier(s.Burst),
		Storage: amount(s.Storage), Transfer: amount(s.Transfer), LostWork: amount(s.Lost), Total: amount(s.Total()),
	}
}

func (a *api) setRents(ctx context.Context, actor access.Actor, in *struct {
	ByPool
	Body wire.Rents
},
) (Done, error) {
	return Done{}, a.Capacity.SetRents(ctx, actor, in.Pool, capacity.Rents(in.Body))
}
