package booking

import (
	"cmp"
	"context"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/approval"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// gateEdit does the part of an edit that needs the planner, or asks for its approval. It returns what has been done.
// A booking that is pending changes at once and is judged anew; any other keeps what it has until the answer.
func gateEdit(ctx context.Context, tx *change.Tx, plan *schedule.Plan, was Booking, in EditInput) (done EditInput, err error) {
	now, live := plan.Booking(planner.BookingID(was.ID))
	if !live || in == in.labels() {
		return in, replan(ctx, tx, plan, was, in)
	}
	class, err := policy.FindClass(ctx, tx, was.Class)
	if err != nil {
		return in, err
	}
	edit, err := in.toPlanner(now, class, plan)
	if err != nil || changesNothing(edit, now) {
		return in, err
	}
	request, err := judgeEdit(ctx, tx, plan, was, class, now, edit)
	if err != nil {
		return in, err
	}
	if err := supersede(ctx, tx, was.ID); err != nil {
		return in, err
	}
	if request != nil && request.Kind == approval.ForEdit {
		return in.labels(), askApproval(ctx, tx, *request)
	}
	switch err := replan(ctx, tx, plan, was, in); {
	case err != nil || now.PendingUntil == 0:
		return in, err
	case request != nil:
		return in, askApproval(ctx, tx, *request)
	}
	if reason := plan.Approve(now.ID); reason != nil {
		return in, was.scene(tx.Actor).refuse(*reason, tx.Now())
	}
	return in, schedule.Note(ctx, tx, was.ID, approvalDecided, "It no longer needs approval.")
}

// supersede closes the booking's latest request, which may be younger than what was read before the plan's lock.
func supersede(ctx context.Context, tx *change.Tx, id int64) error {
	newest, err := approval.Newest(ctx, tx, tx.Actor, []int64{id})
	if newest[id] == nil || err != nil {
		return err
	}
	return approval.Supersede(ctx, tx, newest[id].ID, id)
}

// judgeEdit gives the request that an edit needs. It is nil if there is none, or the planner would refuse the edit anyway.
func judgeEdit(ctx context.Context, tx *change.Tx, plan *schedule.Plan, was Booking, class policy.Class, now planner.Booking, edit planner.Edit) (*approval.Request, error) {
	before := approval.Case{
		TeamID: was.TeamID, Team: was.Team, Pool: was.Pool, Class: was.Class, GPUs: now.GPUs, Duration: schedule.Duration(now.Duration),
		Interested: []int64{was.OwnerID, tx.Actor.ID},
	}
	after := before
	after.GPUs, after.Duration = edit.GPUs, schedule.Duration(edit.Duration)
	if rules, err := approval.Candidates(ctx, tx, after); err != nil || len(rules) == 0 {
		return nil, err
	}
	use, err := storedUse(ctx, tx, was.ID, !class.Promise)
	if err != nil {
		return nil, err
	}
	start := cmp.Or(was.Start, new(tx.Now()))
	terms := approval.Terms{GPUs: edit.GPUs, Duration: period.FormatDuration(after.Duration), Overtime: edit.Overtime}
	if edit.Start != now.Start {
		terms.Start = schedule.TimeOrNil(edit.Start)
	}
	if err := cmp.Or(priceCase(ctx, tx, &before, was.PoolID, use, *start), priceCase(ctx, tx, &after, was.PoolID, use, *cmp.Or(terms.Start, start))); err != nil {
		return nil, err
	}
	need, err := approval.Needed(ctx, tx, after)
	if need == nil || err != nil || now.PendingUntil == 0 && !enlarges(before, after) {
		return nil, err
	}
	t := newTrial(plan)
	if t.plan.Edit(now.ID, edit) != nil {
		return nil, nil
	}
	t.plan.Approve(now.ID)
	r := approval.Request{
		Kind: approval.ForBooking, BookingIDs: []int64{was.ID}, TeamID: was.TeamID, PoolID: was.PoolID, OwnerID: was.OwnerID, Approver: need.Approver,
		// An edit does not renew the hold, or a place could be kept for ever.
		ExpiresAt: now.PendingUntil.UTC(), Summary: summarise(after), Why: need.Why, Effect: t.effect(now.ID, was.Team), Cost: after.Cost,
	}
	if now.PendingUntil == 0 {
		r.Kind, r.Terms, r.ExpiresAt = approval.ForEdit, terms, tx.Now().Add(need.Hold)
		r.Summary = "a change to " + describeEdit(now.Request, edit)
	}
	return &r, nil
}

// enlarges also holds for a move to dearer hours.
func enlarges(before, after approval.Case) bool {
	return after.GPUs > before.GPUs || after.Duration > before.Duration ||
		after.Cost != nil && (before.Cost == nil || after.Cost.GreaterThan(*before.Cost))
}
