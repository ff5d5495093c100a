package api

import (
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/admin/impact"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

func (a *api) maintenanceRoutes() {
	handleCreation(a, route{method: http.MethodPost, path: "/maintenance", id: "plan-maintenance", summary: "Cordon GPUs, or plan a window"}, a.planMaintenance)
	handle(a, route{method: http.MethodGet, path: "/maintenance", id: "list-maintenance", summary: "List the cordons and windows that are not over"}, onList(a.Fleet.Maintenance, maintenanceOut))
	handle(a, route{method: http.MethodDelete, path: "/maintenance/{id}", id: "end-maintenance", summary: "Lift a cordon, or end or call off a window"}, onID("cordon or window", a.Impact.EndMaintenance))
}

func (a *api) planMaintenance(ctx context.Context, actor access.Actor, in *struct {
	DryRun bool `query:"dry_run" doc:"Only say whom it would affect."`
	Body   wire.MaintenanceRequest
},
) (*answer[wire.Maintenance], error) {
	r := in.Body
	planned, err := a.Impact.PlanMaintenance(ctx, actor, impact.MaintenanceInput{
		Kind: fleet.MaintenanceKind(r.Kind), Target: fleet.Target(r.Target), Start: r.Start, Duration: r.Duration, Reason: r.Reason,
	}, in.DryRun)
	out := maintenanceOut(planned.Maintenance)
	out.Effects = eachOut(planned.Effects, effectOut)
	return createdOrFound(!in.DryRun, out), err
}

func maintenanceOut(m fleet.Maintenance) wire.Maintenance {
	return wire.Maintenance{
		ID: idOrEmpty(m.ID), Kind: string(m.Kind), Target: wire.Target(m.Target), Start: m.Start, End: m.End, Reason: m.Reason, CreatedBy: m.CreatedBy,
	}
}

func effectOut(e impact.Effect) wire.Effect {
	return wire.Effect{BookingID: idOut(e.Booking.ID), Owner: e.Booking.Owner, Team: e.Booking.Team, Kind: string(e.Kind), Text: e.Text}
}
