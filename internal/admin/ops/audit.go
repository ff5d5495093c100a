package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/berth-gpu/berth/db/auditdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// The outcomes of an event.
const (
	Done   = "done"
	Denied = "denied"
)

// AuditFilter picks events. An empty field picks all.
type AuditFilter struct {
	// Action and Subject are whole, such as booking.create and booking/42, or their first word.
	Action, Subject, Actor string
	ActorKind              access.Kind
	// Text is looked for in the actor, the action, the subject, and what stood before and after.
	Text, RequestID string
	// Outcome is Done or Denied.
	Outcome  string
	From, To *time.Time
}

var actorKinds = []access.Kind{access.Person, access.ServiceAccount, access.Bootstrap, access.Node, access.JoinToken, access.System}

func (f AuditFilter) check() error {
	switch {
	case f.Outcome != "" && f.Outcome != Done && f.Outcome != Denied:
		return problem.Field("outcome", "must be %s or %s", Done, Denied)
	case f.ActorKind != "" && !slices.Contains(actorKinds, f.ActorKind):
		return problem.Field("actor_kind", "must be one of %s", actorKinds)
	case f.From != nil && f.To != nil && !f.To.After(*f.From):
		return problem.Field("to", "must be after the beginning")
	}
	return cmp.Or(problem.CheckText("action", f.Action), problem.CheckText("subject", f.Subject), problem.CheckText("actor", f.Actor),
		problem.CheckText("q", f.Text), problem.CheckText("request_id", f.RequestID))
}

// AuditEvent is one change, or one denial.
type AuditEvent struct {
	ID                     int64
	At                     time.Time
	ActorKind              access.Kind
	ActorID                int64
	Actor, Action, Subject string
	// Denied events have the reason as After, and the path that was asked for as Subject.
	Denied        bool
	Before, After json.RawMessage
	RequestID     string
}

// Wire is the event as the API and the export have it.
func (e AuditEvent) Wire() wire.AuditEvent {
	return wire.AuditEvent{
		ID: strconv.FormatInt(e.ID, 10), At: e.At.UTC(), Actor: e.Actor, ActorKind: string(e.ActorKind), ActorID: strconv.FormatInt(e.ActorID, 10),
		Action: e.Action, Subject: e.Subject, Denied: e.Denied, Before: e.Before, After: e.After, RequestID: e.RequestID,
	}
}

// Audit returns up to limit events, newest first, from below the id before (zero
// for the newest). If there are more, next is where they begin.
func (o *Ops) Audit(ctx context.Context, actor access.Actor, filter AuditFilter, before int64, limit int) (events []AuditEvent, next int64, err error) {
	if err := cmp.Or(o.db.Check(ctx, actor, "audit.read", actor.RequireOverseer()), filter.check()); err != nil {
		return nil, 0, err
	}
	params := auditdb.ListEventsParams{
		Action: filter.Action, Subject: filter.Subject, Actor: filter.Actor, ActorKind: string(filter.ActorKind), Text: filter.Text,
		RequestID: filter.RequestID, Since: filter.From, Until: filter.To, BeforeID: change.NullID(before), RowLimit: int64(limit) + 1,
		ByTime: filter.From != nil || filter.To != nil,
	}
	if filter.Outcome != "" {
		params.Denied = new(filter.Outcome == Denied)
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
			ID: row.ID, At: row.At, ActorKind: access.Kind(row.ActorKind), ActorID: row.ActorID, Actor: row.ActorName, Action: row.Action,
			Subject: row.Subject, Denied: row.Denied, Before: row.Before, After: row.After, RequestID: row.RequestID,
		})
	}
	return events, next, nil
}

// How an export of the log is sent.
const (
	AuditContentType = "application/jsonl; charset=utf-8"
	AuditDisposition = `attachment; filename="berth-audit.jsonl"`
)

const exportBatch = 1000

// ExportAudit returns a function that writes all the filter's events as JSON Lines, newest
// first. A refusal comes before anything is written. The function holds one batch in
// memory, and no connection while it waits for a slow reader.
func (o *Ops) ExportAudit(ctx context.Context, actor access.Actor, filter AuditFilter) (func(io.Writer) error, error) {
	events, next, err := o.Audit(ctx, actor, filter, 0, exportBatch)
	if err != nil {
		return nil, err
	}
	return func(w io.Writer) (err error) {
		lines := json.NewEncoder(w)
		for {
			for _, event := range events {
				if err := lines.Encode(event.Wire()); err != nil {
					return fmt.Errorf("write an audit event: %w", err)
				}
			}
			if next == 0 {
				return nil
			}
			if events, next, err = o.Audit(ctx, actor, filter, next, exportBatch); err != nil {
				return err
			}
		}
	}, nil
}

// WithPath has the denials under ctx name the escaped URL path that was asked for.
func WithPath(ctx context.Context, path string) context.Context { return change.WithPath(ctx, path) }

// NoteDenial audits err if it is a denial that no operation has audited, and returns it.
// Every page and route passes its error through here, so none can be forgotten.
func (o *Ops) NoteDenial(ctx context.Context, actor access.Actor, action string, err error) error {
	return o.db.CheckOnce(ctx, actor, action, err)
}
