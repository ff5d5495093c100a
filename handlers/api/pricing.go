package api

import (
	"context"
	"net/http"
	"time"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/budget"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

func (a *api) pricingRoutes() {
	handle(a, route{method: http.MethodGet, path: "/pools/{pool}/rates", id: "list-rates", summary: "List a pool's rates, oldest first"}, a.listRates)
	handle(a, route{method: http.MethodPut, path: "/pools/{pool}/rates", id: "set-rate", summary: "Set a pool's rate from a date on"}, a.setRate)
	handle(a, route{method: http.MethodDelete, path: "/pools/{pool}/rates/{from}", id: "remove-rate", summary: "Remove the rate that begins on a date"}, a.removeRate)
	handle(a, route{method: http.MethodPut, path: "/pools/{pool}/costs", id: "set-costs", summary: "Save what a pool's GPUs cost, and get the rate that recovers it"}, a.saveCosts)
	handle(a, route{method: http.MethodGet, path: "/budgets", id: "list-budgets", summary: "See how budgets stand"}, a.listBudgets)
	handle(a, route{method: http.MethodPut, path: "/budgets", id: "set-budget", summary: "Set or remove a budget"}, a.setBudget)
}

// ByPool is the part of a path that names a pool.
type ByPool struct {
	Pool string `path:"pool"`
}

func (a *api) listRates(ctx context.Context, actor access.Actor, in *struct {
	ByPool
	Paging
},
) (wire.List[wire.Rate], error) {
	rates, err := a.Pricing.Rates(ctx, actor, in.Pool)
	if err != nil {
		return wire.List[wire.Rate]{}, err
	}
	return pageOf(rates, in.Paging, func(r pricing.Rate) wire.Rate { return wire.Rate(r.Input()) })
}

func (a *api) setRate(ctx context.Context, actor access.Actor, in *struct {
	ByPool
	Body wire.Rate
},
) (Done, error) {
	return Done{}, a.Pricing.SetRate(ctx, actor, in.Pool, pricing.RateInput(in.Body))
}

func (a *api) removeRate(ctx context.Context, actor access.Actor, in *struct {
	ByPool
	From string `path:"from" example:"2026-01-01"`
},
) (Done, error) {
	return Done{}, a.Pricing.RemoveRate(ctx, actor, in.Pool, in.From)
}

func (a *api) saveCosts(ctx context.Context, actor access.Actor, in *struct {
	ByPool
	Body wire.Costs
},
) (wire.BuiltRate, error) {
	costs := pricing.Costs(in.Body)
	if err := a.Pricing.SaveCosts(ctx, actor, in.Pool, costs); err != nil {
		return wire.BuiltRate{}, err
	}
	built, err := costs.Build()
	return wire.BuiltRate{PerGPUHour: built.PerGPUHour.String(), PerYear: built.PerYear.Round(2).String()}, err
}

func (a *api) listBudgets(ctx context.Context, actor access.Actor, in *struct {
	Team string `query:"team"`
	Paging
},
) (wire.List[wire.Budget], error) {
	statuses, err := a.Budgets.Statuses(ctx, actor, in.Team)
	if err != nil {
		return wire.List[wire.Budget]{}, err
	}
	return pageOf(statuses, in.Paging, budgetOut)
}

func (a *api) setBudget(ctx context.Context, actor access.Actor, in *struct{ Body wire.BudgetRequest }) (Done, error) {
	return Done{}, a.Budgets.Set(ctx, actor, budget.Input(in.Body))
}

func budgetOut(s budget.Status) wire.Budget {
	c := s.Currency
	return wire.Budget{
		Team: s.Team, Project: s.Project, Monthly: s.From == nil, From: s.First.Format(time.DateOnly), Until: s.Last.Format(time.DateOnly), Hard: s.Hard,
		Amount: c.Plain(s.Amount), Spent: c.Plain(s.Spent), Committed: c.Plain(s.Committed), Left: c.Plain(s.Left()), Projected: c.Plain(s.Projected),
	}
}
