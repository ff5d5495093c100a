package api

import (
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/planning/elastic"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func (a *api) elasticRoutes() {
	handle(a, route{method: http.MethodGet, path: "/elastic", id: "list-elastic-pools", summary: "List the elastic pools"}, onList(a.Elastic.Pools, elasticPoolOut))
	handle(a, route{method: http.MethodGet, path: "/elastic/{pool}", id: "get-elastic-pool", summary: "Read the nodes that a pool wants, and those that may go"}, a.getElastic)
	handle(a, route{method: http.MethodPut, path: "/elastic/{pool}", id: "set-elastic-pool", summary: "Make a pool elastic, or replace its policy"}, a.setElastic)
	handle(a, route{method: http.MethodDelete, path: "/elastic/{pool}", id: "stop-elastic-pool", summary: "Make a pool an ordinary one again"}, a.stopElastic)
	handle(a, route{method: http.MethodGet, path: "/elastic/{pool}/decisions", id: "list-elastic-decisions", summary: "List a pool's decisions, newest first"}, a.listElasticDecisions)
	handle(a, route{method: http.MethodPost, path: "/elastic/{pool}/nodes/{node}/remove", id: "remove-elastic-node", summary: "Take a drained node, before stopping it"}, a.removeElasticNode)
}

func (a *api) getElastic(ctx context.Context, actor access.Actor, in *ByPool) (wire.ElasticPool, error) {
	pool, err := a.Elastic.Pool(ctx, actor, in.Pool)
	return elasticPoolOut(pool), err
}

func (a *api) setElastic(ctx context.Context, actor access.Actor, in *struct {
	ByPool
	Body wire.ElasticPolicy
},
) (wire.ElasticPool, error) {
	pool, err := a.Elastic.Set(ctx, actor, in.Pool, elastic.Input(in.Body))
	return elasticPoolOut(pool), err
}

func (a *api) stopElastic(ctx context.Context, actor access.Actor, in *ByPool) (Done, error) {
	return Done{}, a.Elastic.Stop(ctx, actor, in.Pool)
}

func (a *api) removeElasticNode(ctx context.Context, actor access.Actor, in *struct {
	ByPool
	Node string `path:"node"`
},
) (Done, error) {
	return Done{}, a.Elastic.Remove(ctx, actor, in.Pool, in.Node)
}

func (a *api) listElasticDecisions(ctx context.Context, actor access.Actor, in *struct {
	ByPool
	Paging
},
) (wire.List[wire.ElasticDecision], error) {
	before, err := in.position()
	if err != nil {
		return wire.List[wire.ElasticDecision]{}, err
	}
	decisions, next, err := a.Elastic.Decisions(ctx, actor, in.Pool, before, in.Limit)
	return listOf(decisions, next, elasticDecisionOut), err
}

func elasticPoolOut(p elastic.Pool) wire.ElasticPool {
	return wire.ElasticPool{
		Pool: p.Name, Wanted: p.Wanted, Serving: p.Serving(), Removable: p.Named(elastic.Removable), ReviewedAt: p.At,
		Policy: wire.ElasticPolicy(p.Policy.Input()), Demand: elasticDemandOut(p.Demand),
		Nodes: eachOut(p.Nodes, func(n elastic.Node) wire.ElasticNode { return wire.ElasticNode{Node: n.Name, State: string(n.State)} }),
	}
}

func elasticDecisionOut(d elastic.Decision) wire.ElasticDecision {
	return wire.ElasticDecision{
		At: d.At, Pool: d.Pool, Was: d.Was, Wanted: d.Wanted, Serving: d.Serving, Removable: d.Removable,
		Policy: wire.ElasticPolicy(d.Policy), Demand: elasticDemandOut(d.Demand),
		Moves: eachOut(d.Moves, func(m elastic.Move) wire.ElasticMove { return wire.ElasticMove{Node: m.Node, To: string(m.To)} }),
	}
}

func elasticDemandOut(d elastic.Demand) wire.ElasticDemand {
	return wire.ElasticDemand{
		Running: d.Running, Promised: d.Promised, ForQueue: d.ForQueue, ForRefused: d.ForRefused,
		Waiting: d.Waiting, Counted: d.Counted, CountedGPUs: d.CountedGPUs, OldestWait: int64(d.OldestWait),
	}
}
