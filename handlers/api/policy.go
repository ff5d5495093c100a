package api

import (
	"context"
	"net/http"
	"time"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/policy"
)

func (a *api) policyRoutes() {
	handle(a, route{method: http.MethodGet, path: "/classes", id: "list-classes", summary: "List classes, highest rank first"}, onList(a.Insight.Classes, classOut))
	handle(a, route{method: http.MethodGet, path: "/demand", id: "list-unmet-demand", summary: "Sum up refused and delayed requests by pool and cause"}, a.unmetDemand)
}

func classOut(c policy.Class) wire.Class {
	out := wire.Class{
		Name: c.Name, Rank: c.Rank, PriceFactor: c.PriceFactor.String(), Promise: c.Promise, Overtakes: c.Overtakes,
		OpenEnded: c.OpenEnded, Exempt: c.Exempt, Restricted: c.Restricted,
	}
	if c.Longest > 0 {
		out.LongestDuration = new(period.FormatDuration(c.Longest))
	}
	return out
}

func (a *api) unmetDemand(ctx context.Context, actor access.Actor, in *struct {
	From time.Time `query:"from" required:"true"`
	To   time.Time `query:"to" required:"true"`
	Paging
},
) (wire.List[wire.Demand], error) {
	demand, err := a.Insight.UnmetDemand(ctx, actor, period.Interval{From: in.From, To: in.To})
	if err != nil {
		return wire.List[wire.Demand]{}, err
	}
	return pageOf(demand, in.Paging, func(d insight.Demand) wire.Demand {
		out := wire.Demand{
			Pool: d.Pool, Outcome: "delayed", Cause: string(d.Cause), Requests: d.Requests,
			GPUHours: hoursOut(d.GPUSeconds), MeanWaitS: int64(d.MeanWait / time.Second),
		}
		if d.Refused {
			out.Outcome = "refused"
		}
		return out
	})
}
