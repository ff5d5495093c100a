package api

import (
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/admin/impact"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

func (a *api) poolRoutes() {
	handleCreation(a, route{method: http.MethodPost, path: "/pools", id: "create-pool", summary: "Make a pool"}, a.createPool)
	handle(a, route{method: http.MethodGet, path: "/pools/{pool}", id: "get-pool", summary: "Read the terms on which a pool is shared"}, a.getPool)
	handle(a, route{method: http.MethodPatch, path: "/pools/{pool}", id: "edit-pool", summary: "Change or rename a pool"}, a.changePool)
	handle(a, route{method: http.MethodPut, path: "/nodes/{node}/labels", id: "set-labels", summary: "Replace a node's labels"}, a.setLabels)
}

func (a *api) createPool(ctx context.Context, actor access.Actor, in *struct {
	DryRun bool `query:"dry_run" doc:"Only say what it would do."`
	Body   wire.PoolRequest
},
) (*answer[wire.PoolTerms], error) {
	done, err := a.Impact.CreatePool(ctx, actor, poolIn(in.Body), in.DryRun)
	return createdOrFound(!in.DryRun, poolChangeOut(done)), err
}

func (a *api) getPool(ctx context.Context, actor access.Actor, in *ByPool) (wire.PoolTerms, error) {
	pool, err := a.Impact.Pool(ctx, actor, in.Pool)
	return poolChangeOut(impact.PoolChange{PoolTerms: pool}), err
}

func (a *api) changePool(ctx context.Context, actor access.Actor, in *struct {
	ByPool
	DryRun bool `query:"dry_run" doc:"Only say which bookings it would touch."`
	Body   wire.PoolRequest
},
) (wire.PoolTerms, error) {
	done, err := a.Impact.ChangePool(ctx, actor, in.Pool, poolIn(in.Body), in.DryRun)
	return poolChangeOut(done), err
}

func (a *api) setLabels(ctx context.Context, actor access.Actor, in *struct {
	Node string `path:"node"`
	Body wire.NodeLabels
},
) (Done, error) {
	return Done{}, a.Impact.SetLabels(ctx, actor, in.Node, in.Body.Labels)
}

func poolIn(r wire.PoolRequest) impact.PoolInput {
	in := impact.PoolInput{Teams: r.Teams, Classes: r.Classes, PoolInput: fleet.PoolInput{
		Name: r.Name, DefaultQuota: r.DefaultQuota, WholePool: r.WholePool, StoppableOnly: r.StoppableOnly, WalkUp: r.WalkUp,
	}}
	if r.Match != nil {
		in.Match, in.Labels = &r.Match.Model, r.Match.Labels
	}
	return in
}

func poolChangeOut(c impact.PoolChange) wire.PoolTerms {
	return wire.PoolTerms{
		Name: c.Name, Match: wire.PoolMatch{Model: c.Match, Labels: c.Labels}, GPUs: c.GPUs, DefaultQuota: c.DefaultQuota,
		Teams: append([]string{}, c.Teams...), Classes: append([]string{}, c.Classes...), StoppableOnly: c.StoppableOnly, WalkUp: c.WalkUp,
		Quotas: c.Quotas, Oversold: c.Oversold(), Consequences: c.Consequences, Effects: eachOut(c.Effects, effectOut),
	}
}
