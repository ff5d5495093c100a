package api

import (
	"context"
	"math"
	"net/http"
	"time"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/planning/whatif"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func (a *api) whatIfRoutes() {
	handle(a, route{method: http.MethodPost, path: "/what-ifs", id: "start-what-if", summary: "Replay a past period with changes, in the background", status: http.StatusCreated}, a.startWhatIf)
	handle(a, route{method: http.MethodGet, path: "/what-ifs", id: "list-what-ifs", summary: "List what-ifs, newest first"}, a.listWhatIfs)
	handle(a, route{method: http.MethodGet, path: "/what-ifs/{id}", id: "get-what-if", summary: "Get a what-if's progress, or its answer"}, onThing("what-if", a.WhatIfs.Get, whatIfOut))
	handle(a, route{method: http.MethodPost, path: "/what-ifs/{id}/cancel", id: "cancel-what-if", summary: "Stop a what-if"}, onThing("what-if", a.WhatIfs.Cancel, whatIfOut))
}

func (a *api) startWhatIf(ctx context.Context, actor access.Actor, in *struct{ Body wire.WhatIfQuestion }) (wire.WhatIf, error) {
	q := in.Body
	started, err := a.WhatIfs.Start(ctx, actor, whatif.Question{
		Pool: q.Pool, From: q.From, Until: q.Until, AddNodes: q.AddNodes, NodeGPUs: q.NodeGPUs,
		Quotas:    eachOut(q.Quotas, func(quota wire.WhatIfQuota) whatif.Quota { return whatif.Quota(quota) }),
		Borrowing: whatif.Borrowing(q.Borrowing), ReclaimAfter: q.ReclaimAfter, Demand: q.Demand, Seed: q.Seed, Fewest: (*whatif.Goal)(q.FewestNodes),
	})
	return whatIfOut(started), err
}

func (a *api) listWhatIfs(ctx context.Context, actor access.Actor, in *Paging) (wire.List[wire.WhatIf], error) {
	before, err := in.position()
	if err != nil {
		return wire.List[wire.WhatIf]{}, err
	}
	list, next, err := a.WhatIfs.List(ctx, actor, before, in.Limit)
	return listOf(list, next, whatIfOut), err
}

func whatIfOut(w whatif.WhatIf) wire.WhatIf {
	q := w.Question
	out := wire.WhatIf{
		ID: idOut(w.ID), CreatedAt: w.CreatedAt, CreatedBy: w.CreatedBy, State: string(w.State), Step: w.Step, Percent: w.Percent,
		FinishedAt: w.FinishedAt, Failure: w.Failure,
		Question: wire.WhatIfQuestion{
			Pool: q.Pool, From: q.From, Until: q.Until, AddNodes: q.AddNodes, NodeGPUs: q.NodeGPUs,
			Quotas:    eachOut(q.Quotas, func(quota whatif.Quota) wire.WhatIfQuota { return wire.WhatIfQuota(quota) }),
			Borrowing: string(q.Borrowing), ReclaimAfter: q.ReclaimAfter, Demand: q.Demand, Seed: q.Seed, FewestNodes: (*wire.WhatIfGoal)(q.Fewest),
		},
	}
	if w.Answer != nil {
		out.Answer = whatIfAnswerOut(*w.Answer)
	}
	return out
}

func whatIfAnswerOut(a whatif.Answer) *wire.WhatIfAnswer {
	out := &wire.WhatIfAnswer{
		From: a.During.From.UTC(), To: a.During.To.UTC(),
		Real: whatIfFiguresOut(a.Real, a.Prices), Unchanged: whatIfFiguresOut(a.Unchanged, a.Prices), Changed: whatIfFiguresOut(a.Changed, a.Prices),
		CarriedJobs: a.Carried, StartedNearJobs: a.StartedNear, ReclaimedJobs: a.Reclaimed,
		Levels: eachOut(a.Levels, func(l whatif.Level) wire.WhatIfLevel {
			return wire.WhatIfLevel{
				Name: l.Name, Text: l.Words,
				Real: wire.WhatIfAttainment(l.Real), Unchanged: wire.WhatIfAttainment(l.Unchanged), Changed: wire.WhatIfAttainment(l.Changed),
			}
		}),
		Teams: eachOut(a.Teams, func(t whatif.TeamWaits) wire.WhatIfTeam {
			return wire.WhatIfTeam{Team: t.Team, Unchanged: whatIfTeamOut(t.Unchanged), Changed: whatIfTeamOut(t.Changed)}
		}),
	}
	out.Real.RefusedJobs, out.Real.InterruptedJobs = nil, nil
	if s := a.Search; s != nil {
		out.Search = &wire.WhatIfSearch{Text: s.Words, Trials: eachOut(s.Trials, func(t whatif.Trial) wire.WhatIfTrial { return wire.WhatIfTrial(t) })}
		if s.Nodes > 0 {
			out.Search.Nodes = &s.Nodes
		}
	}
	return out
}

func whatIfFiguresOut(f whatif.Figures, prices *whatif.Prices) wire.WhatIfFigures {
	out := wire.WhatIfFigures{
		Nodes: f.Nodes, GPUs: f.GPUs, Jobs: f.Jobs, GPUHours: hoursOut(f.GPUSeconds),
		RefusedJobs: &f.Refused, InterruptedJobs: &f.Interrupted, Waits: whatIfWaitsOut(f.Waits), OccupancyPercent: math.Round(100*f.Occupancy()) / 100,
	}
	if prices != nil {
		c := prices.Currency
		out.Cost = &wire.WhatIfCost{Currency: c.Code, Owning: amountOut(prices.Owning(f), c), Charges: amountOut(prices.Charges(f), c)}
	}
	return out
}

func whatIfTeamOut(t whatif.TeamResult) wire.WhatIfTeamResult {
	return wire.WhatIfTeamResult{Quota: t.Quota, RefusedJobs: t.Refused, Waits: whatIfWaitsOut(t.Waits)}
}

func whatIfWaitsOut(w whatif.Waits) *wire.WhatIfWaits {
	if w.Jobs == 0 {
		return nil
	}
	return &wire.WhatIfWaits{Jobs: w.Jobs, Mean: float64(w.Mean.Round(time.Millisecond).Milliseconds()) / 1000, P50: w.P50.Seconds(), P95: w.P95.Seconds()}
}
