// Package approval has the rules that say which requests need approval, and the
// record of those requests. Deciding one changes a plan, and so is booking's part.
package approval

import (
	"fmt"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// Path is the page of those who decide and those who asked.
const Path = "/approvals"

// Approvals has the operations on rules and requests.
type Approvals struct {
	db *change.DB
}

// New makes an Approvals.
func New(db *change.DB) *Approvals { return &Approvals{db: db} }

// Approver is who decides. An admin may always do so in a lead's place.
type Approver string

// The approvers.
const (
	Lead  Approver = "lead"
	Admin Approver = "admin"
)

// Words names the approver within a sentence.
func (a Approver) Words(team string) string {
	if a == Lead {
		return "a lead of " + team
	}
	return "an admin"
}

// Kind is what a request is for.
type Kind string

// ForBooking covers all of a series too. ForEdit leaves its booking as it is until it is approved.
const (
	ForBooking Kind = "booking"
	ForEdit    Kind = "edit"
	ForQuota   Kind = "quota"
)

// State is what has become of a request.
type State string

// Only Pending can change.
const (
	Pending   State = "pending"
	Approved  State = "approved"
	Rejected  State = "rejected"
	Lapsed    State = "lapsed"
	Withdrawn State = "withdrawn"
)

// Terms are what an approval applies.
type Terms struct {
	// GPUs is an edit's new number, or what is added to a quota.
	GPUs int `json:"gpus,omitempty"`
	// Start, Duration and Overtime are an edit's.
	Start    *time.Time `json:"start,omitempty"`
	Duration string     `json:"duration,omitempty"`
	Overtime bool       `json:"overtime,omitempty"`
	// Until is the last date of more quota; nil for good.
	Until *time.Time `json:"until,omitempty"`
}

// Request asks for an approval.
type Request struct {
	ID    int64
	Kind  Kind
	State State
	// BookingIDs are several for a series, and none for quota.
	BookingIDs []int64
	// The asker differs from the owner where a lead has acted for a member.
	TeamID, PoolID, AskerID, OwnerID int64
	// AccountOwnerID is the person who answers for the asker, if that is a service account.
	AccountOwnerID           int64
	Team, Pool, Asker, Owner string
	AskedAt, ExpiresAt       time.Time
	Approver                 Approver
	// Summary is a phrase; Why and Effect are whole sentences, as of AskedAt.
	Summary, Why, Effect string
	// Cost is nil if it is unpriced, or the reader may not see the team's money.
	Cost     *decimal.Decimal
	Currency money.Currency
	Terms    Terms

	// ClosedAt is nil while it is pending. DecidedBy is empty unless it is approved or rejected.
	ClosedAt          *time.Time
	DecidedBy, Reason string
	// unsettled says that it has lapsed, or lost its booking, and that this is not stored yet.
	unsettled bool
}

// Link is where the request is shown.
func (r Request) Link() string { return fmt.Sprintf("%s/%d", Path, r.ID) }

func (r Request) subject() string { return fmt.Sprintf("approval/%d", r.ID) }

func (r Request) isOwn(actor access.Actor) bool {
	return actor.IsPrincipal() && (actor.ID == r.AskerID || actor.ID == r.OwnerID || actor.ID == r.AccountOwnerID)
}

// RequireDecider admits the approver and admins, unless the request is by or for them.
func (r Request) RequireDecider(actor access.Actor) error {
	switch err := actor.RequireViewer(); {
	case err != nil:
		return err
	case r.isOwn(actor):
		return problem.New(problem.Forbidden, "Nobody decides a request that is their own, or that they made for someone else.")
	case actor.Kind == access.ServiceAccount:
		return problem.New(problem.Forbidden, "Only a person may decide a request.")
	case r.Approver == Admin:
		return actor.RequireAdmin()
	default:
		return actor.RequireLead(r.TeamID, r.Team)
	}
}

// RequireAsker admits those who made the request, or for whom it was made.
func (r Request) RequireAsker(actor access.Actor) error {
	if !r.isOwn(actor) {
		return problem.New(problem.Forbidden, "Only those who asked may withdraw a request.")
	}
	return nil
}

// MayDecide reports whether the actor can approve or reject it now.
func (r Request) MayDecide(actor access.Actor) bool {
	return r.State == Pending && r.RequireDecider(actor) == nil
}

// MayWithdraw reports whether the actor can take it back now.
func (r Request) MayWithdraw(actor access.Actor) bool { return r.State == Pending && r.isOwn(actor) }

// Outcome says how the request stands, in whole sentences.
func (r Request) Outcome() string {
	switch r.State {
	case Pending:
		return "It waits for " + r.Approver.Words(r.Team) + "."
	case Approved, Rejected:
		text := strings.ToUpper(string(r.State[:1])) + string(r.State[1:]) + " by " + r.DecidedBy
		if r.Reason == "" {
			return text + "."
		}
		return text + ": “" + r.Reason + "”"
	default:
		return r.Reason
	}
}
