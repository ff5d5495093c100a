package api

import (
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func (a *api) availabilityRoutes() {
	handle(a, route{method: http.MethodGet, path: "/availability", id: "get-availability", summary: "See when 1, 2, 4 and 8 GPUs can next be had"}, a.availability)
	handle(a, route{method: http.MethodGet, path: "/data-nodes", id: "get-data-nodes", summary: "Get the nodes that your data is on"}, a.dataNodes)
	handle(a, route{method: http.MethodPut, path: "/data-nodes", id: "set-data-nodes", summary: "Say which nodes your data is on"}, a.setDataNodes)
}

func (a *api) availability(ctx context.Context, actor access.Actor, in *struct {
	Team     string `query:"team" doc:"By default that of your last booking."`
	Duration string `query:"duration" doc:"By default that of your last booking, or 4h."`
},
) (wire.Availability, error) {
	found, err := a.Insight.Availability(ctx, actor, in.Team, in.Duration)
	return wire.Availability{Team: found.Team, Duration: found.Duration, Pools: eachOut(found.Pools, poolAvailabilityOut)}, err
}

func poolAvailabilityOut(p insight.PoolAvailability) wire.PoolAvailability {
	prospects := eachOut(p.Prospects, func(p booking.Prospect) wire.Prospect {
		return wire.Prospect{GPUs: p.Request.GPUs, Start: p.Start, Reason: reasonOut(p.Reason), Request: requestOut(p.Request)}
	})
	return wire.PoolAvailability{Pool: p.Name, GPUs: p.GPUs, Free: p.States[span.Free], Prospects: prospects, Closed: p.Closed}
}

func (a *api) dataNodes(ctx context.Context, actor access.Actor, _ *struct{}) (wire.DataNodes, error) {
	defaults, err := a.Bookings.Defaults(ctx, actor)
	return wire.DataNodes{DataNodes: append([]string{}, defaults.DataNodes...)}, err
}

func (a *api) setDataNodes(ctx context.Context, actor access.Actor, in *struct{ Body wire.DataNodes }) (wire.DataNodes, error) {
	names, err := a.Bookings.SetDataNodes(ctx, actor, in.Body.DataNodes)
	return wire.DataNodes{DataNodes: append([]string{}, names...)}, err
}

func adviceOut(a booking.Advice) wire.Advice {
	return wire.Advice{Quote: quoteOut(a.Quote), Sooner: choiceOut(a.Sooner), Cheaper: choiceOut(a.Cheaper), Interruptible: choiceOut(a.Interruptible)}
}

func choiceOut(c *booking.Choice) *wire.Choice {
	if c == nil {
		return nil
	}
	return &wire.Choice{Differs: string(c.Differs), Request: requestOut(c.Input), Quote: quoteOut(c.Quote)}
}
