package booking

import (
	"cmp"
	"context"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/approval"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// Decide approves or rejects a request, and does what follows. If what is approved
// no longer fits, it fails with a *Refusal, and the request still waits.
func (b *Bookings) Decide(ctx context.Context, actor access.Actor, id int64, d approval.Decision) (approval.Request, error) {
	action := "approval.reject"
	if d.Approve {
		action = "approval.approve"
	}
	check := func(r approval.Request) error { return r.RequireDecider(actor) }
	return b.closeRequest(ctx, actor, action, id, check, func(tx *change.Tx) (approval.Request, error) { return approval.Decide(ctx, tx, id, d) })
}

// Withdraw takes back the actor's own request, and cancels the bookings that waited for it.
func (b *Bookings) Withdraw(ctx context.Context, actor access.Actor, id int64) (approval.Request, error) {
	check := func(r approval.Request) error { return r.RequireAsker(actor) }
	return b.closeRequest(ctx, actor, "approval.withdraw", id, check, func(tx *change.Tx) (approval.Request, error) { return approval.Withdraw(ctx, tx, id) })
}

// closeRequest runs answer with the plan of the request's bookings open, and has them follow.
func (b *Bookings) closeRequest(ctx context.Context, actor access.Actor, action string, id int64,
	check func(approval.Request) error, answer func(*change.Tx) (approval.Request, error),
) (closed approval.Request, err error) {
	if err := b.db.Check(ctx, actor, action, actor.RequireViewer()); err != nil {
		return closed, err
	}
	r, err := approval.Find(ctx, b.db, id, b.db.Now())
	if err != nil {
		return closed, err
	}
	if err := b.db.Check(ctx, actor, action, check(r)); err != nil {
		return closed, err
	}
	if r.Kind == approval.ForQuota {
		err = b.db.Do(ctx, actor, action, func(tx *change.Tx) (err error) {
			if err := schedule.Lock(ctx, tx, r.PoolID); err != nil {
				return err
			}
			closed, err = answer(tx)
			return err
		})
		return closed, err
	}
	// The request says who may close it, and that includes an asker who may no longer change its booking.
	admit := func(Booking) error { return check(r) }
	_, err = b.changeIf(ctx, actor, action, r.BookingIDs[0], admit, func(tx *change.Tx, plan *schedule.Plan, was Booking) (err error) {
		if closed, err = answer(tx); err != nil {
			return err
		}
		return follow(ctx, tx, plan, was, closed)
	})
	return closed, err
}

// follow has a closed request's bookings do as it says. The first of them is was.
func follow(ctx context.Context, tx *change.Tx, plan *schedule.Plan, was Booking, r approval.Request) error {
	var live []int64
	for _, id := range r.BookingIDs {
		if _, found := plan.Booking(planner.BookingID(id)); !found {
			continue
		}
		live = append(live, id)
		plan.ActOn(planner.BookingID(id), tx.Actor)
		if err := cmp.Or(schedule.Note(ctx, tx, id, approvalDecided, r.Outcome()), followOne(ctx, tx, plan, was, r, planner.BookingID(id))); err != nil {
			return err
		}
	}
	switch {
	case len(live) == 0:
		return problem.New(problem.Conflict, "This request no longer waits, as its booking is over.")
	case r.State == approval.Withdrawn:
		return nil
	default:
		return approval.Record(ctx, tx, r, live)
	}
}

func followOne(ctx context.Context, tx *change.Tx, plan *schedule.Plan, was Booking, r approval.Request, id planner.BookingID) error {
	switch {
	case r.Kind == approval.ForEdit && r.State == approval.Approved:
		return replan(ctx, tx, plan, was, EditInput{Start: r.Terms.Start, Duration: &r.Terms.Duration, GPUs: &r.Terms.GPUs, Overtime: r.Terms.Overtime})
	case r.Kind == approval.ForEdit:
	case r.State == approval.Rejected:
		plan.Reject(id)
	case r.State == approval.Withdrawn:
		plan.Release(id)
	default:
		if reason := plan.Approve(id); reason != nil {
			return was.scene(tx.Actor).refuse(*reason, tx.Now())
		}
	}
	return nil
}

// AwaitsApproval reports whether the booking, or a change to it, waits for an answer.
func (b Booking) AwaitsApproval() bool {
	return b.Approval != nil && b.Approval.State == approval.Pending
}
