package approval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/berth-gpu/berth/db/approvaldb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/notify"
)

// Decision answers a request. A rejection must have a reason.
type Decision struct {
	Approve bool
	Reason  string
}

// Ask stores a request by the transaction's actor, and tells those who may decide it.
func Ask(ctx context.Context, tx *change.Tx, r Request) (Request, error) {
	terms, err := json.Marshal(r.Terms)
	if err != nil {
		return r, fmt.Errorf("encode the request: %w", err)
	}
	id, err := approvaldb.New(tx).InsertRequest(ctx, approvaldb.InsertRequestParams{
		Kind: string(r.Kind), TeamID: r.TeamID, PoolID: r.PoolID, BookingIDs: append([]int64{}, r.BookingIDs...),
		AskerID: tx.Actor.ID, OwnerID: r.OwnerID, AskedAt: tx.Now(), ExpiresAt: r.ExpiresAt, Approver: string(r.Approver),
		Summary: r.Summary, Why: r.Why, Effect: r.Effect, Cost: r.Cost, Terms: terms,
	})
	if err != nil {
		return r, fmt.Errorf("store the request: %w", err)
	}
	if r, err = Find(ctx, tx, id, tx.Now()); err != nil {
		return r, err
	}
	if err := tx.Audit(ctx, change.Event{Action: "approval.request", Subject: r.subject(), After: r.audited()}); err != nil {
		return r, err
	}
	return r, tellDeciders(ctx, tx, r)
}

// audited is a request as the audit log has it.
type audited struct {
	Summary    string   `json:"summary"`
	Team       string   `json:"team"`
	BookingIDs []int64  `json:"booking_ids,omitempty"`
	Approver   Approver `json:"approver"`
	State      State    `json:"state"`
	Reason     string   `json:"reason,omitempty"`
}

func (r Request) audited() audited {
	return audited{r.Summary, r.Team, r.BookingIDs, r.Approver, r.State, r.Reason}
}

func tellDeciders(ctx context.Context, tx *change.Tx, r Request) error {
	cost := "It is unpriced."
	if r.Cost != nil {
		cost = "It costs " + r.Team + " up to " + r.Currency.Format(*r.Cost) + "."
	}
	m := notify.Message{
		At: tx.Now(), Kind: "approval_needed", Title: r.Asker + " asks for " + r.Summary,
		Body: strings.Join([]string{r.Why, cost, r.Effect}, " "), Link: r.Link(), StaleAt: &r.ExpiresAt,
	}
	if r.Approver == Admin {
		return notify.SendToAdmins(ctx, tx, m)
	}
	leads, err := otherLeads(ctx, tx, r.TeamID, r.AskerID, r.OwnerID)
	// The first lead's message has the one copy for the team's channels.
	m.TeamID = r.TeamID
	for _, lead := range leads {
		err, m.TeamID = errors.Join(err, notify.Send(ctx, tx, lead.ID, m)), 0
	}
	return err
}

// Decide records the answer of the transaction's actor, and tells those who asked.
// It applies more quota; what follows for bookings is left to the caller, who has locked their plan.
func Decide(ctx context.Context, tx *change.Tx, id int64, d Decision) (Request, error) {
	r, err := lock(ctx, tx, id)
	if err != nil {
		return r, err
	}
	reason := strings.TrimSpace(d.Reason)
	if err := cmp.Or(r.RequireDecider(tx.Actor), r.requirePending(), problem.CheckText("reason", reason)); err != nil {
		return r, err
	}
	r.State, r.DecidedBy, r.Reason = Rejected, tx.Actor.Name, reason
	if d.Approve {
		r.State = Approved
	} else if reason == "" {
		return r, problem.Field("reason", "is required for a rejection, so that they know what to change")
	}
	if r.Kind == ForQuota && d.Approve {
		if err := raiseQuota(ctx, tx, r); err != nil {
			return r, err
		}
	}
	r.ClosedAt = new(tx.Now())
	return r, errors.Join(store(ctx, tx, r), tellAskers(ctx, tx, r))
}

// Record notes a decision against those of its bookings that it took effect on.
func Record(ctx context.Context, tx *change.Tx, r Request, bookingIDs []int64) error {
	if err := approvaldb.New(tx).InsertDecisions(ctx, approvaldb.InsertDecisionsParams{
		BookingIDs: bookingIDs, DecidedBy: r.DecidedBy, DecidedAt: tx.Now(), Approved: r.State == Approved,
	}); err != nil {
		return fmt.Errorf("record the decision: %w", err)
	}
	return nil
}

// Withdraw takes back a request of the transaction's actor. Its bookings are left to the caller.
func Withdraw(ctx context.Context, tx *change.Tx, id int64) (Request, error) {
	r, err := lock(ctx, tx, id)
	if err != nil {
		return r, err
	}
	if err := cmp.Or(r.RequireAsker(tx.Actor), r.requirePending()); err != nil {
		return r, err
	}
	r.State, r.Reason, r.ClosedAt = Withdrawn, "Withdrawn by "+tx.Actor.Name+".", new(tx.Now())
	return r, store(ctx, tx, r)
}

// Supersede takes a booking that has changed out of its pending request, so that
// nobody approves what they have not seen.
func Supersede(ctx context.Context, tx *change.Tx, id, bookingID int64) error {
	r, err := lock(ctx, tx, id)
	switch {
	case err != nil || r.State != Pending:
		return err
	case len(r.BookingIDs) > 1:
		return approvaldb.New(tx).DropBooking(ctx, bookingID, id)
	}
	r.State, r.Reason, r.ClosedAt = Withdrawn, "Withdrawn, as its booking was changed.", new(tx.Now())
	return store(ctx, tx, r)
}

// Lapse stores what time, or a booking's end, has decided, and tells those whose requests have lapsed.
func (a *Approvals) Lapse(ctx context.Context, actor access.Actor) error {
	if err := a.db.Check(ctx, actor, "approval.lapse", actor.RequireAdmin()); err != nil {
		return err
	}
	requests, err := a.list(ctx, approvaldb.RequestIDsParams{Pending: true, Everything: true, RowLimit: mostPending})
	for _, r := range requests {
		if r.State != Pending {
			err = errors.Join(err, a.db.Do(ctx, actor, "approval.lapse", func(tx *change.Tx) error { return settle(ctx, tx, r.ID) }))
		}
	}
	return err
}

func settle(ctx context.Context, tx *change.Tx, id int64) error {
	r, err := lock(ctx, tx, id)
	if err != nil || !r.unsettled {
		return err
	}
	if err := store(ctx, tx, r); err != nil || r.State != Lapsed {
		return err
	}
	return tellAskers(ctx, tx, r)
}

func (r Request) requirePending() error {
	if r.State != Pending {
		return problem.New(problem.Conflict, "This request no longer waits. %s", r.Outcome())
	}
	return nil
}

func lock(ctx context.Context, tx *change.Tx, id int64) (Request, error) {
	if err := approvaldb.New(tx).LockRequest(ctx, id); err != nil {
		return Request{}, fmt.Errorf("lock the request: %w", err)
	}
	return Find(ctx, tx, id, tx.Now())
}

var closingActions = map[State]string{Approved: "approval.approve", Rejected: "approval.reject", Lapsed: "approval.lapse", Withdrawn: "approval.withdraw"}

// store closes a request.
func store(ctx context.Context, tx *change.Tx, r Request) error {
	if err := approvaldb.New(tx).CloseRequest(ctx, approvaldb.CloseRequestParams{
		ID: r.ID, State: string(r.State), ClosedAt: r.ClosedAt, DecidedBy: r.DecidedBy, Reason: r.Reason,
	}); err != nil {
		return fmt.Errorf("close the request: %w", err)
	}
	return tx.Audit(ctx, change.Event{Action: closingActions[r.State], Subject: r.subject(), After: r.audited()})
}

func tellAskers(ctx context.Context, tx *change.Tx, r Request) error {
	m := notify.Message{At: tx.Now(), Kind: "approval_" + string(r.State), Title: "The request for " + r.Summary, Body: r.Outcome(), Link: r.Link()}
	if err := notify.Send(ctx, tx, r.OwnerID, m); err != nil || r.AskerID == r.OwnerID {
		return err
	}
	return notify.Send(ctx, tx, r.AskerID, m)
}
