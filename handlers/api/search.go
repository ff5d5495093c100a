package api

import (
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func (a *api) searchRoutes() {
	handle(a, route{method: http.MethodGet, path: "/search", id: "search", summary: "Find teams, nodes, people and bookings"}, a.search)
}

func (a *api) search(ctx context.Context, actor access.Actor, in *struct {
	Text string `query:"q" doc:"A part of a name, a booking's number, a GPU's UUID or a Unix name."`
	Paging
},
) (wire.List[wire.Hit], error) {
	hits, err := a.Insight.Search(ctx, actor, in.Text)
	if err != nil {
		return wire.List[wire.Hit]{}, err
	}
	return pageOf(hits, in.Paging, func(hit insight.Hit) wire.Hit { return wire.Hit(hit) })
}
