package impact

import (
	"context"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/planner"
)

// EffectKind is what a change does to a booking.
type EffectKind string

// The kinds, gravest first.
const (
	// Stopped: its run ends early, and it waits with the rest of its time.
	Stopped EffectKind = "stopped"
	// Delayed: its promise is broken.
	Delayed EffectKind = "delayed"
	// Replaced: a service goes on in a new booking.
	Replaced EffectKind = "replaced"
	// Moved: it starts no later, on other GPUs.
	Moved EffectKind = "moved"
	// AtRisk: its promise is on cordoned GPUs, and breaks unless they return or others come free.
	AtRisk EffectKind = "at_risk"
	// RunsOn: it could no longer start as it has, and is left alone.
	RunsOn EffectKind = "runs_on"
	// Stands: its promise is beyond a lowered quota, and is kept.
	Stands EffectKind = "stands"
	// Unpromised: it has no promise, and no longer fits its team's quota.
	Unpromised EffectKind = "unpromised"
)

var gravity = []EffectKind{Stopped, Delayed, Unpromised, Replaced, AtRisk, Moved, Stands, RunsOn}

// Effect is what a change does to one booking.
type Effect struct {
	// Booking is as it would be afterwards.
	Booking booking.Booking
	Kind    EffectKind
	Text    string
}

func gravestFirst(a, b Effect) int {
	return slices.Index(gravity, a.Kind) - slices.Index(gravity, b.Kind)
}

// judge says what a change does to one booking, or has no kind for it.
type judge interface {
	effect(was, is planner.Booking) (EffectKind, string)
}

func effects(ctx context.Context, tx *change.Tx, before, after []planner.Booking, c judge) ([]Effect, error) {
	now := make(map[planner.BookingID]planner.Booking, len(after))
	for _, b := range after {
		now[b.ID] = b
	}
	var found []Effect
	var ids []int64
	for _, was := range before {
		if kind, text := c.effect(was, now[was.ID]); kind != "" {
			found, ids = append(found, Effect{Kind: kind, Text: text}), append(ids, int64(was.ID))
		}
	}
	bookings, err := booking.Load(ctx, tx, tx.Actor, ids)
	for i, b := range bookings {
		found[i].Booking = b
	}
	slices.SortStableFunc(found, gravestFirst)
	return found, err
}

type comparison struct {
	touched []planner.GPUID
	cordon  bool
	now     time.Time
	zone    *time.Location
}

func (c comparison) moment(t planner.Time) string { return schedule.Moment(t.UTC(), c.now, c.zone) }

func (c comparison) touches(gpus []planner.GPUID) bool {
	return slices.ContainsFunc(gpus, func(id planner.GPUID) bool { return slices.Contains(c.touched, id) })
}

// effect has no kind for a booking that the change does not concern.
func (c comparison) effect(was, is planner.Booking) (EffectKind, string) {
	next := "has no promise for now"
	if is.Promise != nil {
		next = "is promised " + c.moment(is.Promise.Start)
	}
	switch {
	case is.Run != nil && is.Replaced && !was.Replaced:
		return Replaced, "Ends " + c.moment(is.Run.End) + ", after a replacement has started."
	case was.Run != nil && is.Run != nil && is.Run.End < was.Run.End:
		return Stopped, "Stops " + c.moment(is.Run.End) + "; the rest " + next + "."
	case was.Run != nil && c.touches(was.Run.GPUs) && c.cordon:
		return RunsOn, "Runs on to its end."
	case was.Run != nil || was.Promise == nil || is.Run != nil:
		return "", ""
	case is.Promise == nil || is.Promise.Start > was.Promise.Start:
		return Delayed, "Was promised " + c.moment(was.Promise.Start) + ", and now " + next + "."
	case c.touches(was.Promise.GPUs) && !slices.Equal(was.Promise.GPUs, is.Promise.GPUs):
		return Moved, "Keeps its start, on other GPUs."
	case c.touches(is.Promise.GPUs) && c.cordon:
		return AtRisk, "No equal GPUs are free " + c.moment(is.Promise.Start) + "; it will be late if the cordon still stands then."
	}
	return "", ""
}
