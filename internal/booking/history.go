package booking

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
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
		events[i] = Event{At: row.At, Kind: planner.EventKind(row.Kind), Text: "Changed to " + row.Cause + "."}
		if events[i].Kind != edited {
			events[i].Text = schedule.Event{At: row.At, Kind: events[i].Kind, Was: row.Was, Is: row.Becomes, Cause: row.Cause}.Tell(actor.Zone)
		}
	}
	return events, nil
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
	if edit.Overtime {
		parts = append(parts, "borrowing once its promise ends")
	}
	if edit.Start != was.Start {
		parts = append(parts, "another start")
	}
	return strings.Join(parts, " and ")
}
