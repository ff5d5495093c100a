package schedule

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/scheduledb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/site/notify"
)

// Troubled is the event of a running booking whose GPU has failed or gone silent.
// It changes nothing in the plan, so the planner does not know it.
const Troubled planner.EventKind = "troubled"

const causeFailed, causeSilent = "failed", "silent"

// Event is a planner.Event as it is stored, and audited.
type Event struct {
	At    time.Time         `json:"at"`
	Kind  planner.EventKind `json:"-"`
	Was   *time.Time        `json:"was,omitempty"`
	Is    *time.Time        `json:"is,omitempty"`
	Cause string            `json:"cause,omitempty"`
}

// Subject names a booking in the audit log.
func Subject(bookingID int64) string { return fmt.Sprintf("booking/%d", bookingID) }

// Title is a booking's name, or else its number.
func Title(bookingID int64, name string) string {
	if name != "" {
		return name
	}
	return fmt.Sprintf("Booking %d", bookingID)
}

// Note adds to a booking's history an event that the planner does not know. The text is whole sentences, or for an edit what has changed.
func Note(ctx context.Context, tx *change.Tx, bookingID int64, kind planner.EventKind, text string) error {
	if err := scheduledb.New(tx).InsertNote(ctx, scheduledb.InsertNoteParams{BookingID: bookingID, At: tx.Now(), Kind: string(kind), Cause: text}); err != nil {
		return fmt.Errorf("add to the booking's history: %w", err)
	}
	return nil
}

// Link is a booking's page.
func Link(bookingID int64) string { return fmt.Sprintf("/bookings/%d", bookingID) }

// saveEvents writes the bookings' history, audits it as the system's doing, and tells the owners.
func (p *Plan) saveEvents(ctx context.Context, tx *change.Tx, events []planner.Event) error {
	// Whoever decides a request writes the history of that, with a name and a reason.
	events = slices.DeleteFunc(events, func(e planner.Event) bool { return e.Kind == planner.Approved || e.Kind == planner.Rejected })
	troubles, err := p.troubles(ctx, tx)
	if events = append(events, troubles...); err != nil || len(events) == 0 {
		return err
	}
	rows := make([]scheduledb.InsertEventsParams, len(events))
	for i, planned := range events {
		id := int64(planned.Booking)
		e := Event{At: planned.At.UTC(), Kind: planned.Kind, Was: TimeOrNil(planned.Was), Is: TimeOrNil(planned.Is), Cause: string(planned.Cause)}
		if e.Kind == planner.Ended || e.Kind == planner.Cancelled {
			e.Cause = p.stored(planned.Booking).actedOnBy
		}
		rows[i] = scheduledb.InsertEventsParams{BookingID: id, At: e.At, Kind: string(e.Kind), Was: e.Was, Becomes: e.Is, Cause: e.Cause}
		b := p.stored(planned.Booking)
		cause := change.WithRequestID(ctx, cmp.Or(b.requestID, change.RequestID(ctx)))
		if err := tx.AuditAs(cause, access.AsSystem(), change.Event{Action: "booking." + string(e.Kind), Subject: Subject(id), After: e}); err != nil {
			return err
		}
		if isNews(b, planned, p.Now()) {
			if err := notify.Send(ctx, tx, b.ownerID, notify.Message{
				At: e.At, Kind: string(e.Kind), Title: Title(id, b.name), Body: e.Tell(b.Zone), Link: Link(id), TeamID: int64(b.Team),
			}); err != nil {
				return err
			}
		}
	}
	if _, err := scheduledb.New(tx).InsertEvents(ctx, rows); err != nil {
		return fmt.Errorf("store booking events: %w", err)
	}
	return nil
}

// isNews reports whether an event is worth a message: not if the
// owner sees it happen, nor if it is a promise that is taken up at once.
// A lapse is told once for its request, which may be a whole series.
func isNews(b *stored, e planner.Event, now planner.Time) bool {
	promisedNow := (e.Kind == planner.Promised || e.Kind == planner.MovedUp) && e.Is == e.At
	seen := b.watched && e.At == now
	return !promisedNow && !seen && e.Kind != planner.Lapsed
}

func (p *Plan) troubles(ctx context.Context, tx *change.Tx) ([]planner.Event, error) {
	if !p.from.troubled {
		return nil, nil
	}
	rows, err := scheduledb.New(tx).NewlyTroubled(ctx, p.from.poolID)
	if err != nil {
		return nil, fmt.Errorf("find runs on troubled GPUs: %w", err)
	}
	var events []planner.Event
	for _, row := range rows {
		e := planner.Event{At: p.Now(), Booking: planner.BookingID(row.BookingID), Kind: Troubled, Cause: causeSilent}
		if row.Failed {
			e.Cause = causeFailed
		}
		if b, _ := p.Booking(e.Booking); !b.Replaced {
			events = append(events, e)
		}
	}
	return events, nil
}

// Tell words the event in whole sentences, with times in zone.
func (e Event) Tell(zone *time.Location) string {
	var was, is string
	promise := "It has no promise at present."
	if e.Was != nil {
		was = Moment(*e.Was, e.At, zone)
	}
	if e.Is != nil {
		is = Moment(*e.Is, e.At, zone)
		promise = "It is promised for " + is + "."
	}
	switch e.Kind {
	case planner.Promised:
		return "Promised for " + is + "."
	case planner.MovedUp:
		return "Moved up from " + was + " to " + is + "."
	case planner.Relocated:
		return "Its promise has moved to other GPUs, and is no later for it."
	case planner.Broken:
		return fmt.Sprintf("What was promised from %s cannot be kept: %s. %s", was, breakCauses[planner.BreakCause(e.Cause)], promise)
	case planner.Started:
		return "Started."
	case planner.Borrowed:
		return "Running on borrowed GPUs."
	case planner.TurnedFirm:
		return "No longer borrowed: these GPUs are now promised to it."
	case planner.Noticed:
		return "These GPUs are needed from " + is + ". Save your work."
	case planner.Reprieved:
		return "The notice is withdrawn; it runs on."
	case planner.Interrupted:
		return "Interrupted, and waiting with the rest of its time. " + promise
	case planner.Replaced:
		return "It is losing its GPUs, so a replacement starts " + is + ", and this booking ends " + was + "."
	case planner.Cancelled:
		return e.releasedOr("Cancelled", "Cancelled.")
	case planner.Lapsed:
		return "Cancelled, as nobody answered its request for approval in time."
	case Troubled:
		return troubleCauses[e.Cause] + " You can stay, or have the rest of the time on other GPUs."
	case planner.Ended:
		return e.releasedOr("Released", "Ended.")
	default:
		return e.Cause
	}
}

// releasedOr words an end, whose cause names whoever brought it about in the owner's place.
func (e Event) releasedOr(verb, plain string) string {
	if e.Cause == "" {
		return plain
	}
	return verb + " by " + e.Cause + "."
}

var (
	breakCauses = map[planner.BreakCause]string{
		planner.Maintenance:  "its GPUs are due for maintenance",
		planner.Overtaken:    "a more urgent booking overtook it",
		planner.LostHardware: "its GPUs are out of service",
	}
	troubleCauses = map[string]string{causeFailed: "One of its GPUs has failed.", causeSilent: "Its node has stopped reporting."}
)

// Moment words a time as briefly as is unambiguous, and names the zone.
func Moment(t, now time.Time, zone *time.Location) string {
	layout := "Mon 15:04 MST"
	if t.Sub(now).Abs() > 6*24*time.Hour {
		layout = "Mon 2 Jan 2006 15:04 MST"
	}
	return t.In(zone).Format(layout)
}
