package wire

import "time"

// ApprovalRule sends the bookings that meet all of its conditions to an approver.
type ApprovalRule struct {
	Name       string `json:"name" example:"large"`
	Team       string `json:"team,omitempty"`
	Pool       string `json:"pool,omitempty"`
	Class      string `json:"class,omitempty"`
	GPUsOver   *int   `json:"gpus_over,omitempty" example:"8"`
	LongerThan string `json:"longer_than,omitempty" example:"3d"`
	CostOver   string `json:"cost_over,omitempty" example:"500" doc:"A series is judged by the cost of all its occurrences."`
	Approver   string `json:"approver,omitempty" doc:"lead (the default) or admin."`
	Hold       string `json:"hold,omitempty" example:"1d" doc:"How long a request waits and keeps its place: by default 1d, at most 14d."`
}

// ApprovalNeed says that a booking would wait for approval.
type ApprovalNeed struct {
	Approver string `json:"approver" enum:"lead,admin"`
	From     string `json:"from" doc:"Who would be asked, in words."`
	Why      string `json:"why"`
	Hold     string `json:"hold" doc:"The longest that it would wait."`
}

// Approval is a request for one, and what became of it.
type Approval struct {
	ID         string     `json:"id"`
	Kind       string     `json:"kind" enum:"booking,edit,quota"`
	State      string     `json:"state" enum:"pending,approved,rejected,lapsed,withdrawn"`
	BookingIDs []string   `json:"booking_ids" doc:"Several for a series, and none for quota."`
	Team       string     `json:"team"`
	Pool       string     `json:"pool"`
	Asker      string     `json:"asker"`
	Owner      string     `json:"owner"`
	Approver   string     `json:"approver" enum:"lead,admin"`
	Summary    string     `json:"summary"`
	NewStart   *time.Time `json:"new_start,omitempty" doc:"Of an edit that moves its booking."`
	Why        string     `json:"why"`
	Effect     string     `json:"effect" doc:"On others, when it was asked."`
	Cost       *string    `json:"cost" doc:"Null if it is unpriced, or the caller may not see the team's money."`
	Currency   string     `json:"currency"`
	AskedAt    time.Time  `json:"asked_at"`
	ExpiresAt  time.Time  `json:"expires_at" doc:"When it lapses without an answer."`
	ClosedAt   *time.Time `json:"closed_at"`
	DecidedBy  string     `json:"decided_by,omitempty"`
	Reason     string     `json:"reason,omitempty"`
	Outcome    string     `json:"outcome" doc:"How it stands, in words."`
}

// Decision goes with an approval or a rejection.
type Decision struct {
	Reason string `json:"reason,omitempty" doc:"Required for a rejection."`
}

// QuotaRequest asks the admins for more quota.
type QuotaRequest struct {
	Team   string `json:"team"`
	Pool   string `json:"pool"`
	GPUs   int    `json:"gpus" doc:"How many to add."`
	Until  string `json:"until,omitempty" example:"2026-03-31" doc:"The last date, for a boost. Without it: for good."`
	Reason string `json:"reason"`
}
