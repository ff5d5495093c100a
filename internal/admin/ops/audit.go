package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/auditdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// AuditFilter picks events. An empty field picks all.
type AuditFilter struct {
	// Action is whole, such as booking.create, or its first word.
	Action, Subject, Actor string
	From, To               *time.Time
}

// AuditEvent is one change, or one denial.
type AuditEvent struct {
	ID                     int64
	At                     time.Time
	ActorKind              access.Kind
	Actor, Action, Subject string
	Denied                 bool
	Before, After          json.RawMessage
	RequestID              string
}

// Audit returns up to limit events, newest first, from below the id before (zero
// for the newest). If there are more, next is where they begin.
func (o *Ops) Audit(ctx context.Context, actor access.Actor, filter AuditFilter, before int64, limit int) (events []AuditEvent, next int64, err error) {
	if err := cmp.Or(o.db.Check(ctx, actor, "audit.read", actor.RequireOverseer()), problem.CheckText("action", filter.Action),
		problem.CheckText("subject", filter.Subject), problem.CheckText("actor", filter.Actor)); err != nil {
		return nil, 0, err
	}
	params := auditdb.ListEventsParams{
		Action: filter.Action, Subject: filter.Subject, Actor: filter.Actor, Since: filter.From, Until: filter.To, RowLimit: int64(limit) + 1,
	}
	if before != 0 {
		params.BeforeID = &before
	}
	rows, err := auditdb.New(o.db).ListEvents(ctx, params)
	if err != nil {
		return nil, 0, fmt.Errorf("list audit events: %w", err)
	}
	if len(rows) > limit {
		rows, next = rows[:limit], rows[limit-1].ID
	}
	for _, row := range rows {
		events = append(events, AuditEvent{
			ID: row.ID, At: row.At, ActorKind: access.Kind(row.ActorKind), Actor: row.ActorName, Action: row.Action,
			Subject: row.Subject, Denied: row.Denied, Before: row.Before, After: row.After, RequestID: row.RequestID,
		})
	}
	return events, next, nil
}
