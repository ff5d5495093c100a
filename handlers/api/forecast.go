package api

import (
	"cmp"
	"context"
	"math"
	"net/http"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/forecast"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/planning/capacity"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func (a *api) forecastRoutes() {
	const saved, deployments = "/saved-forecasts", "/deployments"
	handle(a, route{method: http.MethodGet, path: "/forecast", id: "get-forecast", summary: "Forecast a pool's demand"}, a.getForecast)
	handle(a, route{method: http.MethodPut, path: "/pools/{pool}/assumptions", id: "set-assumptions", summary: "Set a pool's expected growth and its buffers"}, a.assume)
	handle(a, route{method: http.MethodGet, path: saved, id: "list-saved-forecasts", summary: "List saved forecasts, with what happened"}, a.listSavedForecasts)
	handle(a, route{method: http.MethodPost, path: saved, id: "save-forecast", summary: "Save a pool's forecast", status: http.StatusCreated}, a.saveForecast)
	handle(a, route{method: http.MethodGet, path: saved + "/{id}", id: "get-saved-forecast", summary: "Set a saved forecast against what happened"}, onThing("saved forecast", a.Capacity.SavedForecast, savedForecastOut))
	handle(a, route{method: http.MethodPost, path: saved + "/{id}/review", id: "review-forecast", summary: "Note a saved forecast's review"}, a.reviewForecast)
	handle(a, route{method: http.MethodDelete, path: saved + "/{id}", id: "remove-saved-forecast", summary: "Remove a saved forecast"}, onID("saved forecast", a.Capacity.RemoveSaved))
	handle(a, route{method: http.MethodGet, path: deployments, id: "list-deployments", summary: "List the deployments that teams plan"}, onList(a.Capacity.Deployments, deploymentOut))
	handle(a, route{method: http.MethodPost, path: deployments, id: "create-deployment", summary: "Plan a deployment", status: http.StatusCreated}, a.addDeployment)
	handle(a, route{method: http.MethodPut, path: deployments + "/{id}", id: "set-deployment", summary: "Replace a planned deployment"}, a.changeDeployment)
	handle(a, route{method: http.MethodDelete, path: deployments + "/{id}", id: "remove-deployment", summary: "Remove a planned deployment"}, onID("planned deployment", a.Capacity.RemoveDeployment))
	handle(a, route{method: http.MethodGet, path: "/tiers", id: "get-tiers", summary: "Compare owning, renting and a mix for a pool's load"}, a.getTiers)
	handle(a, route{method: http.MethodPut, path: "/pools/{pool}/rents", id: "set-rents", summary: "Set what GPUs like a pool's cost to rent"}, a.setRents)
}

func (a *api) getForecast(ctx context.Context, actor access.Actor, in *struct {
	Pool   string `query:"pool" required:"true"`
	Months int    `query:"months" default:"12" doc:"From 1 to 12, the current one included."`
},
) (wire.Forecast, error) {
	o, err := a.Capacity.Forecast(ctx, actor, in.Pool, in.Months)
	out := wire.Forecast{
		Pool: o.Pool.Name, GPUs: o.Pool.GPUs, Note: o.Shortfall(), RunsOut: runsOutOut(o.RunsOut()), MayRunOut: runsOutOut(o.MayRunOut()),
		Assumptions: wire.ForecastAssumptions(o.Assumptions.Input()),
		History:     []wire.ForecastPast{}, Forecast: []wire.ForecastMonth{}, BackTest: []wire.ForecastBackTest{},
	}
	for _, past := range o.History {
		out.History = append(out.History, forecastPastOut(past))
	}
	for _, e := range o.Months {
		out.Forecast = append(out.Forecast, wire.ForecastMonth{
			ForecastDemand: forecastDemandOut(e.Month, e.GPUHours, e.Peak), NeededGPUs: forecast.Whole(e.Needed.Mid),
			Trend: forecastHoursOut(e.Trend), Growth: forecastHoursOut(e.Growth), Planned: forecastHoursOut(e.Planned),
		})
	}
	for i, s := range o.BackTest() {
		out.BackTest = append(out.BackTest, wire.ForecastBackTest{MonthsAhead: i + 1, Trials: s.Trials, InRange: s.Held, Error: s.Error(), RepeatError: s.RepeatError()})
	}
	return out, err
}

func runsOutOut(month *period.Month) *string {
	if month == nil {
		return nil
	}
	return new(month.String())
}

func forecastHoursOut(hours float64) string {
	return hoursOut(int64(math.Round(hours * 3600)))
}

func forecastPastOut(p capacity.Past) wire.ForecastPast {
	return wire.ForecastPast{
		Month: p.Month.String(), GPUHours: forecastHoursOut(p.GPUHours), Unmet: forecastHoursOut(p.Unmet), PeakGPUs: forecast.Whole(p.Peak), Partial: p.Partial,
	}
}

func forecastDemandOut(month period.Month, hours, peak forecast.Range) wire.ForecastDemand {
	return wire.ForecastDemand{
		Month: month.String(), GPUHours: forecastHoursOut(hours.Mid), Low: forecastHoursOut(hours.Low), High: forecastHoursOut(hours.High),
		PeakGPUs: forecast.Whole(peak.Mid), PeakLow: forecast.Whole(peak.Low), PeakHigh: forecast.Whole(peak.High),
	}
}

func (a *api) assume(ctx context.Context, actor access.Actor, in *struct {
	ByPool
	Body wire.ForecastAssumptions
},
) (Done, error) {
	return Done{}, a.Capacity.Assume(ctx, actor, in.Pool, capacity.AssumptionsInput(in.Body))
}

func savedForecastOut(s capacity.Saved) wire.SavedForecast {
	out := wire.SavedForecast{
		ID: idOut(s.ID), Pool: s.Pool, Name: s.Name, SavedAt: s.At, SavedBy: s.By, ReviewDue: s.Due, ReviewedAt: s.ReviewedAt, Note: s.Note,
		Assumptions: wire.ForecastAssumptions(s.Assumptions.Input()),
	}
	for _, m := range s.Months {
		month := wire.SavedForecastMonth{ForecastDemand: forecastDemandOut(m.Month, m.GPUHours, m.Peak)}
		if m.Actual != nil {
			month.Actual = new(forecastPastOut(*m.Actual))
		}
		out.Months = append(out.Months, month)
	}
	return out
}

func (a *api) listSavedForecasts(ctx context.Context, actor access.Actor, in *struct {
	Pool string `query:"pool"`
	Paging
},
) (wire.List[wire.SavedForecast], error) {
	all, err := a.Capacity.SavedForecasts(ctx, actor, in.Pool)
	if err != nil {
		return wire.List[wire.SavedForecast]{}, err
	}
	return pageOf(all, in.Paging, savedForecastOut)
}

func (a *api) saveForecast(ctx context.Context, actor access.Actor, in *struct{ Body wire.SaveForecastRequest }) (wire.SavedForecast, error) {
	in.Body.Months = cmp.Or(in.Body.Months, capacity.MostAhead)
	s, err := a.Capacity.Save(ctx, actor, capacity.SaveInput(in.Body))
	return savedForecastOut(s), err
}

func (a *api) reviewForecast(ctx context.Context, actor access.Actor, in *struct {
	ByID
	Body wire.ForecastReview
},
) (wire.SavedForecast, error) {
	id, err := in.parse("saved forecast")
	if err != nil {
		return wire.SavedForecast{}, err
	}
	s, err := a.Capacity.Review(ctx, actor, id, in.Body.Note)
	return savedForecastOut(s), err
}

func deploymentIn(r wire.DeploymentRequest) capacity.DeploymentInput {
	return capacity.DeploymentInput{
		Team: r.Team, Pool: r.Pool, Name: r.Name, Kind: capacity.Kind(r.Kind), GPUs: r.GPUs, HeldPercent: cmp.Or(r.HeldPercent, 100), From: r.From, Until: r.Until,
	}
}

func deploymentOut(d capacity.Deployment) wire.Deployment {
	return wire.Deployment{ID: idOut(d.ID), DeploymentRequest: wire.DeploymentRequest{
		Team: d.Team, Pool: d.Pool, Name: d.Name, Kind: string(d.Kind), GPUs: d.GPUs, HeldPercent: d.HeldPercent, From: d.From, Until: d.Until,
	}}
}

func (a *api) addDeployment(ctx context.Context, actor access.Actor, in *struct{ Body wire.DeploymentRequest }) (wire.Deployment, error) {
	d, err := a.Capacity.AddDeployment(ctx, actor, deploymentIn(in.Body))
	return deploymentOut(d), err
}

func (a *api) changeDeployment(ctx context.Context, actor access.Actor, in *struct {
	ByID
	Body wire.DeploymentRequest
},
) (wire.Deployment, error) {
	id, err := in.parse("planned deployment")
	if err != nil {
		return wire.Deployment{}, err
	}
	d, err := a.Capacity.ChangeDeployment(ctx, actor, id, deploymentIn(in.Body))
	return deploymentOut(d), err
}
