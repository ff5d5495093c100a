package pages

import (
	"net/url"
	"strings"

	"github.com/berth-gpu/berth/internal/admin/impact"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

// maintenance shows the form and, once it has been sent, whom it would affect.
func (p *portal) maintenance(v *visit) error {
	if err := v.Actor.RequireOverseer(); err != nil {
		return err
	}
	page := views.MaintenancePage{Form: ui.Form{Values: v.URL.Query()}}
	if !page.Form.Values.Has("kind") {
		page.Form.Values = url.Values{"kind": {string(fleet.Window)}, "on": {"node"}, "node": {v.Param("node")}, "duration": {"2h"}}
		return p.showMaintenance(v, page)
	}
	switch planned, note, err := p.tryMaintenance(v, page.Form.Values, true); {
	case err == nil:
		page.Preview, page.Note = &planned, note
	case mendable(err):
		page.Form.Problem = problem.From(err)
	default:
		return err
	}
	return p.showMaintenance(v, page)
}

func (p *portal) planMaintenance(v *visit) error {
	if err := v.Actor.RequireAdmin(); err != nil {
		return err
	}
	switch planned, _, err := p.tryMaintenance(v, v.r.PostForm, false); {
	case err == nil && planned.Kind == fleet.Cordon:
		return v.redirect(views.MaintenancePath, ui.Capital(planned.On)+" is cordoned.")
	case err == nil:
		return v.redirect(views.MaintenancePath, "The window on "+planned.On+" is planned.")
	case mendable(err):
		return p.showMaintenance(v, views.MaintenancePage{Form: v.rejected(err)})
	default:
		return err
	}
}

func (p *portal) endMaintenance(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	if err := p.Impact.EndMaintenance(v.ctx, v.Actor, id); err != nil {
		return err
	}
	return v.redirect(views.MaintenancePath, "That maintenance is off. Its GPUs can be booked again.")
}

// showMaintenance completes a page that has only its form.
func (p *portal) showMaintenance(v *visit, page views.MaintenancePage) (err error) {
	if page.Standing, err = p.Fleet.Maintenance(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Nodes, err = p.Fleet.NodeNames(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Pools, err = p.Fleet.Pools(v.ctx, v.Actor); err != nil {
		return err
	}
	return v.render(statusOf(page.Form), views.Maintenance(v.Frame, page))
}

// tryMaintenance ignores the fields that the form hides. The note is a warning about the start.
func (p *portal) tryMaintenance(v *visit, values url.Values, dryRun bool) (planned impact.Planned, note string, err error) {
	in := impact.MaintenanceInput{Kind: fleet.MaintenanceKind(values.Get("kind")), Reason: strings.TrimSpace(values.Get("reason"))}
	if in.Target, err = p.readTarget(v, values); err != nil {
		return planned, "", err
	}
	if in.Kind == fleet.Window {
		in.Duration = values.Get("duration")
		if values.Get("start") != "" {
			if in.Start, note, err = parseStart(values.Get("start"), v.Actor.Zone); err != nil {
				return planned, "", err
			}
		}
	}
	planned, err = p.Impact.PlanMaintenance(v.ctx, v.Actor, in, dryRun)
	return planned, note, err
}

// readTarget takes a GPU by its node and index, which is how the fleet page names it.
func (p *portal) readTarget(v *visit, values url.Values) (fleet.Target, error) {
	switch values.Get("on") {
	case "pool":
		return fleet.Target{Pool: values.Get("pool")}, nil
	case "node":
		return fleet.Target{Node: values.Get("node")}, nil
	case "gpu":
	default:
		return fleet.Target{}, problem.Field("on", "must be a GPU, a node or a pool")
	}
	node, asked := values.Get("node"), strings.TrimSpace(values.Get("gpu"))
	index, notIndex := parseCount("gpu", asked)
	var where span.Where
	if notIndex == nil {
		where.Node = node
	}
	gpus, err := p.Spans.Now(v.ctx, v.Actor, where)
	if err != nil {
		return fleet.Target{}, err
	}
	var found []string
	for _, gpu := range gpus {
		if gpu.UUID == asked || notIndex == nil && gpu.Index == index && strings.EqualFold(gpu.Node, node) {
			found = append(found, gpu.UUID)
		}
	}
	switch len(found) {
	case 0:
		return fleet.Target{}, problem.Field("gpu", "there is no GPU %.60q on %.63s", asked, node)
	case 1:
		return fleet.Target{GPUUUID: found[0]}, nil
	default:
		return fleet.Target{}, problem.Field("gpu", "%d slices have that index; give the UUID of one", len(found))
	}
}
