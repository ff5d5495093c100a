package pages

import (
	"slices"

	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/views"
)

func (p *portal) fleet(v *visit) (err error) {
	page := views.FleetPage{State: span.State(v.Param("state"))}
	if page.State != "" && !slices.Contains(span.States, page.State) {
		return problem.Field("state", "there is no state %.40q; try busy, idle or free", page.State)
	}
	if page.Number, err = v.pageNumber(); err != nil {
		return err
	}
	if page.Census, err = p.Spans.Census(v.ctx, v.Actor, v.Param("pool")); err != nil {
		return err
	}
	if page.GPUs, err = p.Spans.OnNodes(v.ctx, v.Actor, page.NodesShown(), page.Census.PoolID); err != nil {
		return err
	}
	if page.Nodes, err = p.Fleet.Nodes(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Pools, err = p.Fleet.Pools(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Maintenance, err = p.Fleet.Maintenance(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Attention, err = p.Findings.Attention(v.ctx, v.Actor, page.Census.PoolID, views.MostExceptions); err != nil {
		return err
	}
	return v.show(views.Fleet(v.Frame, page))
}
