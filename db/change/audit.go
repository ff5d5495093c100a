package change

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/berth-gpu/berth/db/auditdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// Event is one entry for the audit log.
type Event struct {
	// Action defaults to the transaction's.
	Action string
	// Subject is what changed, as kind and name: "team/vision", "booking/42".
	Subject string
	// Before and After are stored as JSON. They must hold no secret.
	Before, After any
}

// Audit records a change made by the transaction's actor.
func (t *Tx) Audit(ctx context.Context, e Event) error {
	return t.AuditAs(ctx, t.Actor, e)
}

// AuditAs records a change that merely happens in this transaction, such as a
// booking that the system starts while someone else releases theirs.
func (t *Tx) AuditAs(ctx context.Context, actor access.Actor, e Event) error {
	if e.Action == "" {
		e.Action = t.action
	}
	row, err := auditRow(ctx, actor, e)
	if err != nil {
		return err
	}
	row.At = t.Now()
	return auditdb.New(t).InsertEvent(ctx, row)
}

func (d *DB) auditDenial(ctx context.Context, actor access.Actor, action string, denial error) error {
	row, err := auditRow(ctx, actor, Event{Action: action, After: problem.From(denial).Message})
	if err != nil {
		return err
	}
	row.At, row.Denied = d.Now(), true
	return auditdb.New(d).InsertEvent(ctx, row)
}

func auditRow(ctx context.Context, actor access.Actor, e Event) (auditdb.InsertEventParams, error) {
	row := auditdb.InsertEventParams{
		ActorKind: string(actor.Kind), ActorID: actor.ID, ActorName: actor.Name,
		Action: e.Action, Subject: e.Subject, RequestID: RequestID(ctx),
	}
	var err error
	if row.Before, err = asJSON(e.Before); err != nil {
		return row, err
	}
	row.After, err = asJSON(e.After)
	return row, err
}

func asJSON(value any) ([]byte, error) {
	if value == nil {
		return nil, nil
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("encode an audit event: %w", err)
	}
	return encoded, nil
}

type requestIDKey struct{}

// WithRequestID ties the audit events written under ctx to a request's log lines.
func WithRequestID(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, requestIDKey{}, id)
}

// RequestID is the id given to WithRequestID, or empty.
func RequestID(ctx context.Context) string {
	id, _ := ctx.Value(requestIDKey{}).(string)
	return id
}
