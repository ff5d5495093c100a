package change

import (
	"context"
	"encoding/json"
	"errors"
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
	if t.audited = append(t.audited, row); len(t.audited) < auditedAtOnce {
		return nil
	}
	return t.writeAudit(ctx)
}

// auditedAtOnce bounds the events that a transaction holds in memory.
const auditedAtOnce = 1000

func (t *Tx) writeAudit(ctx context.Context) error {
	if len(t.audited) == 0 {
		return nil
	}
	if _, err := auditdb.New(t).InsertEvents(ctx, t.audited); err != nil {
		return fmt.Errorf("write the audit log: %w", err)
	}
	t.audited = nil
	return nil
}

func (d *DB) auditDenial(ctx context.Context, actor access.Actor, action string, denial error) error {
	row, err := auditRow(ctx, actor, Event{Action: action, Subject: pathOf(ctx), After: problem.From(denial).Message})
	if err != nil {
		return err
	}
	row.At, row.Denied = d.Now(), true
	// Hanging up must not keep a denial out of the log.
	_, err = auditdb.New(d).InsertEvents(context.WithoutCancel(ctx), []auditdb.InsertEventsParams{row})
	return err
}

func auditRow(ctx context.Context, actor access.Actor, e Event) (auditdb.InsertEventsParams, error) {
	row := auditdb.InsertEventsParams{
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
	if string(encoded) == "null" { // A nil pointer is nothing, too.
		return nil, nil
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

type pathKey struct{}

// WithPath names the URL path, escaped, that was asked for. It becomes the subject
// of a denial, which often comes before the operation has looked anything up.
func WithPath(ctx context.Context, path string) context.Context {
	return context.WithValue(ctx, pathKey{}, path[:min(len(path), problem.MaxText)])
}

func pathOf(ctx context.Context) string {
	path, _ := ctx.Value(pathKey{}).(string)
	return path
}

// auditedError is a denial that is in the log.
type auditedError struct{ error }

func (e auditedError) Unwrap() error { return e.error }

// CheckOnce is Check for an error that may have been through it already.
func (d *DB) CheckOnce(ctx context.Context, actor access.Actor, action string, err error) error {
	if _, audited := errors.AsType[auditedError](err); audited {
		return err
	}
	return d.Check(ctx, actor, action, err)
}
