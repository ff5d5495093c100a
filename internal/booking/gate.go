package booking

import (
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/approval"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
)

// The notes in a booking's history that are about approval.
const (
	approvalAsked   planner.EventKind = "approval_requested"
	approvalDecided planner.EventKind = "approval_decided"
)

func (r request) approvalCase() approval.Case {
	return approval.Case{
		TeamID: r.team.ID, Team: r.team.Name, Pool: r.pool.Name, Class: r.class.Name, GPUs: r.GPUs, Duration: r.duration, Interested: []int64{r.actor.ID, r.owner.ID},
	}
}

// gate sets r.approval if a rule covers the request. A series gives all its starts, and is judged by the cost of them all.
func (r *request) gate(ctx context.Context, tx *change.Tx, plan *schedule.Plan, starts ...time.Time) error {
	c := r.approvalCase()
	if rules, err := approval.Candidates(ctx, tx, c); err != nil || len(rules) == 0 {
		return err
	}
	t := newTrial(plan)
	booked, err := t.book(*r, starts)
	if err != nil || len(booked) == 0 {
		return err
	}
	if err := priceCase(ctx, tx, &c, r.pool.ID, r.use(), booked...); err != nil {
		return err
	}
	need, err := approval.Needed(ctx, tx, c)
	if need == nil || err != nil {
		return err
	}
	r.approval = &approval.Request{
		Kind: approval.ForBooking, TeamID: r.team.ID, PoolID: r.pool.ID, OwnerID: r.owner.ID, Approver: need.Approver, ExpiresAt: tx.Now().Add(need.Hold),
		Summary: summarise(c), Why: need.Why, Effect: t.effect(quoteID, r.team.Name), Cost: c.Cost,
	}
	if len(booked) > 1 {
		r.approval.Summary += fmt.Sprintf(", %d times", len(booked))
	}
	// Nothing is left to approve once a fixed time is over.
	if end := pricedTime(booked[0], r.duration).To; r.Start != nil && end.Before(r.approval.ExpiresAt) {
		r.approval.ExpiresAt = end
	}
	return nil
}

// askApproval sends the request that gate has found to be needed, if any, for the stored bookings.
func (r request) askApproval(ctx context.Context, tx *change.Tx, ids ...int64) error {
	if r.approval == nil {
		return nil
	}
	r.approval.BookingIDs = ids
	return askApproval(ctx, tx, *r.approval)
}

func askApproval(ctx context.Context, tx *change.Tx, request approval.Request) error {
	asked, err := approval.Ask(ctx, tx, request)
	text := fmt.Sprintf("%s asked %s to approve %s.", asked.Asker, asked.Approver.Words(asked.Team), asked.Summary)
	for i := 0; i < len(asked.BookingIDs) && err == nil; i++ {
		err = schedule.Note(ctx, tx, asked.BookingIDs[i], approvalAsked, text)
	}
	return err
}

func summarise(c approval.Case) string {
	text := fmt.Sprintf("%d × %s for %s", c.GPUs, c.Pool, period.Spoken(c.Duration))
	if c.Duration == period.Open {
		text = fmt.Sprintf("%d × %s without an end", c.GPUs, c.Pool)
	}
	return text
}
