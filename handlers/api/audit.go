package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func (a *api) auditRoutes() {
	handle(a, route{method: http.MethodGet, path: "/audit", id: "list-audit-events", summary: "Search the audit log, newest first"}, a.audit)
	handleFully(a, route{method: http.MethodGet, path: "/audit/export", id: "export-audit-events", summary: "Export the audit log as JSON Lines, newest first"}, a.exportAudit)
}

// AuditSearch is the part of a query that picks events.
type AuditSearch struct {
	Action    string    `query:"action" doc:"Whole, such as booking.create, or its first word."`
	Subject   string    `query:"subject" example:"booking/42" doc:"Whole, or its first word."`
	Actor     string    `query:"actor"`
	ActorKind string    `query:"actor_kind" enum:"person,service_account,bootstrap,node,join_token,system"`
	Text      string    `query:"q" doc:"Looked for in the actor, the action, the subject, and before and after."`
	Outcome   string    `query:"outcome" enum:"done,denied"`
	RequestID string    `query:"request_id" doc:"An answer's X-Request-Id."`
	From      time.Time `query:"from"`
	To        time.Time `query:"to"`
}

func (s AuditSearch) filter() ops.AuditFilter {
	return ops.AuditFilter{
		Action: s.Action, Subject: s.Subject, Actor: s.Actor, ActorKind: access.Kind(s.ActorKind), Text: s.Text, Outcome: s.Outcome,
		RequestID: s.RequestID, From: given(s.From), To: given(s.To),
	}
}

func (a *api) audit(ctx context.Context, actor access.Actor, in *struct {
	AuditSearch
	Paging
},
) (wire.List[wire.AuditEvent], error) {
	before, err := in.position()
	if err != nil {
		return wire.List[wire.AuditEvent]{}, err
	}
	events, next, err := a.Ops.Audit(ctx, actor, in.filter(), before, in.Limit)
	return listOf(events, next, ops.AuditEvent.Wire), err
}

func (a *api) exportAudit(ctx context.Context, actor access.Actor, in *AuditSearch) (*huma.StreamResponse, error) {
	write, err := a.Ops.ExportAudit(ctx, actor, in.filter())
	return a.stream(ctx, ops.AuditContentType, ops.AuditDisposition, write), err
}
