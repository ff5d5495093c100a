package api

import (
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func (a *api) agentRoutes() {
	handle(a, route{method: http.MethodPost, path: "/agent/enroll", id: "enroll-node", summary: "Enrol a node, with a join token", status: http.StatusCreated}, a.enroll)
	handle(a, route{method: http.MethodPost, path: "/agent/reports", id: "send-reports", summary: "Send a node's reports, with its token", maxBody: wire.MaxReportsBytes}, a.report)
}

func (a *api) enroll(ctx context.Context, actor access.Actor, in *struct{ Body wire.EnrollRequest }) (wire.Enrollment, error) {
	token, err := a.Fleet.Enroll(ctx, actor, in.Body.Node)
	return wire.Enrollment{Token: token}, err
}

func (a *api) report(ctx context.Context, actor access.Actor, in *struct{ Body wire.Reports }) (wire.Checkin, error) {
	return a.Checkins.Receive(ctx, actor, in.Body)
}
