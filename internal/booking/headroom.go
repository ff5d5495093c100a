package booking

import (
	"context"
	"time"

	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// mostHeadroom is how far ahead Headroom looks.
const mostHeadroom = 30 * 24 * time.Hour

// Headroom is how far a booking could be extended now, to the minute. A hard budget may allow less.
type Headroom struct {
	By time.Duration
	// Limit says what stops it there. It is empty if nothing does, as far as was looked.
	Limit string
}

// Headroom is nil for a booking that has no end, or whose end is not fixed by a promise.
func (b *Bookings) Headroom(ctx context.Context, actor access.Actor, id int64) (*Headroom, error) {
	of, err := b.Get(ctx, actor, id)
	if err != nil || of.Duration == period.Open || of.State != schedule.Scheduled && (of.State != schedule.Active || of.Borrowed || of.Overtime) {
		return nil, err
	}
	class, err := policy.FindClass(ctx, b.db, of.Class)
	if err != nil {
		return nil, err
	}
	room := &Headroom{By: mostHeadroom}
	if left := max(0, class.Longest-of.Duration); class.Longest != 0 && left < room.By {
		room = &Headroom{By: left, Limit: "The class " + class.Name + " allows " + period.Spoken(class.Longest) + "."}
	}
	err = b.schedule.Ask(ctx, of.PoolID, func(plan *schedule.Plan) error {
		if now, live := plan.Booking(planner.BookingID(id)); !live {
			room = nil
		} else if fits, reason := longestExtension(plan, now, schedule.Seconds(room.By)); reason != nil {
			room = &Headroom{By: time.Duration(fits) * time.Second, Limit: headroomLimit(reason.Cause, of.Team)}
		}
		return nil
	})
	return room, err
}

func headroomLimit(cause planner.Cause, team string) string {
	switch cause {
	case planner.Quota:
		return "After that, the quota of " + team + " is promised to others."
	case planner.PersonCap:
		return "After that, its owner's other bookings fill their cap."
	default:
		return "After that, its GPUs are promised to others, or closed for maintenance."
	}
}

// longestExtension finds the most whole minutes, up to most, by which a booking can be extended, and what
// refuses more. Every success stays in the plan, and the next attempt only asks for more.
func longestExtension(plan *schedule.Plan, b planner.Booking, most planner.Seconds) (fits planner.Seconds, refusal *planner.Reason) {
	try := func(by planner.Seconds) *planner.Reason {
		return plan.Edit(b.ID, planner.Edit{Start: b.Start, GPUs: b.GPUs, Duration: b.Duration + by})
	}
	if refusal = try(most); refusal == nil {
		return most, nil
	}
	for tooMany := (most + 59) / 60; tooMany-fits > 1; {
		minutes := (fits + tooMany) / 2
		if reason := try(60 * minutes); reason == nil {
			fits = minutes
		} else {
			tooMany, refusal = minutes, reason
		}
	}
	return 60 * fits, refusal
}
