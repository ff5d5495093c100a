package booking

import (
	"context"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// Release ends a booking that has run, and cancels one that has not. Doing it again changes nothing.
func (b *Bookings) Release(ctx context.Context, actor access.Actor, id int64) (Booking, error) {
	return b.change(ctx, actor, "booking.release", id, func(tx *change.Tx, plan *schedule.Plan, was Booking) error {
		if _, live := plan.Booking(planner.BookingID(id)); !live {
			return nil
		}
		plan.Release(planner.BookingID(id))
		return tx.Audit(ctx, change.Event{Subject: schedule.Subject(id), Before: was.standing()})
	})
}

// Replace has a booking that runs on a failed or silent GPU give up its GPUs,
// and go on with the rest of its time on others, as soon as possible.
func (b *Bookings) Replace(ctx context.Context, actor access.Actor, id int64) (Booking, error) {
	return b.change(ctx, actor, "booking.replace", id, func(tx *change.Tx, plan *schedule.Plan, was Booking) error {
		if !was.Troubled() {
			return problem.New(problem.Conflict, "Only a booking that runs on a failed GPU or a silent node can be replaced.")
		}
		plan.Requeue(planner.BookingID(id))
		return tx.Audit(ctx, change.Event{Subject: schedule.Subject(id), Before: was.standing()})
	})
}
