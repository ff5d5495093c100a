package booking

import (
	"context"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
)

// alteration changes a booking, with its pool's plan open.
type alteration func(tx *change.Tx, plan *schedule.Plan, was Booking) error

// change runs fn on a booking that the actor may change.
func (b *Bookings) change(ctx context.Context, actor access.Actor, action string, id int64, fn alteration) (Booking, error) {
	return b.changeIf(ctx, actor, action, id, func(was Booking) error { return was.RequireChanger(actor) }, fn)
}

// changeIf runs fn if admit lets it, saves the plan, and holds the booking to the limits that the planner does not know.
func (b *Bookings) changeIf(ctx context.Context, actor access.Actor, action string, id int64, admit func(Booking) error, fn alteration) (booking Booking, err error) {
	err = b.db.Do(ctx, actor, action, func(tx *change.Tx) error {
		if err := actor.RequireViewer(); err != nil {
			return err
		}
		was, err := get(ctx, tx, actor, id)
		if err != nil {
			return err
		}
		if err := admit(was); err != nil {
			return err
		}
		plan, err := schedule.Open(ctx, tx, was.PoolID)
		if err != nil {
			return err
		}
		plan.ActOn(planner.BookingID(id), actor)
		if err := fn(tx, plan, was); err != nil {
			return err
		}
		if err := plan.Save(ctx, tx); err != nil {
			return err
		}
		if booking, err = get(ctx, tx, actor, id); err != nil {
			return err
		}
		if booking.GPUs > was.GPUs || booking.Duration > was.Duration || booking.movedFrom(was) {
			if err := guardLimits(ctx, tx, booking.TeamID, id); err != nil {
				return err
			}
		}
		return checkEditedStay(ctx, tx, was, booking)
	})
	return booking, err
}

func (b Booking) movedFrom(was Booking) bool {
	return b.FixedStart != nil && (was.FixedStart == nil || !b.FixedStart.Equal(*was.FixedStart))
}
