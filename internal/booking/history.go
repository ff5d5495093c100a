package booking

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
)

// edited is the one event that is not the planner's. Its cause says what changed.
const edited planner.EventKind = "edited"

// Event is one step in a booking's history.
type Event struct {
	At   time.Time
	Kind planner.EventKind
	// Text is whole sentences, with times in the actor's zone.
	Text string
}

// History tells what has happened to a booking, oldest first.
func (b *Bookings) History(ctx context.Context, actor access.Actor, id int64) ([]Event, error) {
	if _, err := b.Get(ctx, actor, id); err != nil {
		return nil, err
	}
	rows, err := bookingdb.New(b.db).Events(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("load the booking's history: %w", err)
	}
	events := make([]Event, len(rows))
	for i, row := range rows {
		events[i] = Event{At: row.At, Kind: planner.EventKind(row.Kind), Text: scene{zone: actor.Zone}.tell(row)}
	}
	return events, nil
}

func (s scene) tell(e bookingdb.EventsRow) string {
	was, is := s.momentOrNone(e.Was, e.At), s.momentOrNone(e.Becomes, e.At)
	switch planner.EventKind(e.Kind) {
	case planner.Promised:
		return "Promised for " + is + "."
	case planner.MovedUp:
		return "Moved up from " + was + " to " + is + "."
	case planner.Relocated:
		return "Moved to other GPUs; it still starts by " + was + "."
	case planner.Broken:
		return fmt.Sprintf("The promise for %s could not be kept: %s. %s", was, breakCause(e.Cause), newPromise(e.Becomes, is))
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
		return "Interrupted, and waiting with the rest of its time. " + newPromise(e.Becomes, is)
	case planner.Ended:
		return "Ended."
	case planner.Cancelled:
		return "Cancelled."
	default:
		return "Changed to " + e.Cause + "."
	}
}

func (s scene) momentOrNone(t *time.Time, now time.Time) string {
	if t == nil {
		return ""
	}
	return s.moment(*t, now)
}

func newPromise(at *time.Time, moment string) string {
	if at == nil {
		return "It has no promise at present."
	}
	return "It is promised for " + moment + "."
}

func breakCause(cause string) string {
	switch planner.BreakCause(cause) {
	case planner.Maintenance:
		return "its GPUs are due for maintenance"
	case planner.Overtaken:
		return "a more urgent booking overtook it"
	default:
		return "its GPUs are out of service"
	}
}

func describeEdit(was planner.Request, edit planner.Edit) string {
	var parts []string
	if edit.GPUs != was.GPUs {
		parts = append(parts, fmt.Sprintf("%d GPUs (from %d)", edit.GPUs, was.GPUs))
	}
	if edit.Duration == planner.Open && was.Duration != planner.Open {
		parts = append(parts, "no end")
	} else if edit.Duration != was.Duration {
		parts = append(parts, period.Spoken(time.Duration(edit.Duration)*time.Second)+" in all")
	}
	if edit.Start != was.Start {
		parts = append(parts, "another start")
	}
	return strings.Join(parts, " and ")
}
