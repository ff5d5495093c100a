package wire

import (
	"encoding/json"
	"time"
)

// GPU is a GPU as it is now.
type GPU struct {
	UUID        string   `json:"uuid"`
	Node        string   `json:"node"`
	Index       int      `json:"index"`
	Pool        string   `json:"pool"`
	Model       string   `json:"model"`
	State       string   `json:"state" enum:"maintenance,failed,unknown,occupied,busy,idle,unbooked,free"`
	Cause       string   `json:"cause"`
	MemoryMiB   *int64   `json:"memory_mib"`
	Utilization *float32 `json:"utilization" doc:"Percent; null if unknown."`
	BookingID   *string  `json:"booking_id" doc:"Its holder."`
}

// Pool is a pool as it is now.
type Pool struct {
	Name       string   `json:"name"`
	Models     []string `json:"models" nullable:"false"`
	GPUs       int      `json:"gpus"`
	Free       int      `json:"free"`
	Held       int      `json:"held"`
	Busy       int      `json:"busy"`
	Waiting    int      `json:"waiting" doc:"Queued bookings."`
	PerGPUHour *string  `json:"per_gpu_hour" doc:"Today's rate; null if the pool is unpriced."`
	Teams      []Share  `json:"teams" nullable:"false"`
}

// Share is a team's part in a pool.
type Share struct {
	Team        string  `json:"team"`
	Quota       int     `json:"quota" doc:"Today's, boosts included."`
	BorrowLimit *int    `json:"borrow_limit" doc:"Null: no limit."`
	Held        int     `json:"held" doc:"Borrowed ones included."`
	Borrowed    int     `json:"borrowed"`
	Waiting     int     `json:"waiting"`
	PersonCap   *int    `json:"person_cap" doc:"Null: none."`
	Weight      string  `json:"weight"`
	FairShare   float64 `json:"fair_share" doc:"Recent borrowing in GPU-hours, decayed, over the weight. The lowest goes first."`
}

// Node is a host with an agent.
type Node struct {
	Name         string            `json:"name"`
	GPUs         int               `json:"gpus"`
	Silent       bool              `json:"silent"`
	Retired      bool              `json:"retired" doc:"It has been removed from an elastic pool."`
	LastReportAt *time.Time        `json:"last_report_at"`
	AgentVersion string            `json:"agent_version"`
	Driver       Driver            `json:"driver"`
	Labels       map[string]string `json:"labels"`
	Enforcing    bool              `json:"enforcing"`
	ClockAheadS  int64             `json:"clock_ahead_s" doc:"Negative if its clock is behind; 0 if it is right to within 10 s."`
}

// Accounting is what became of the GPU-seconds of an interval.
type Accounting struct {
	From             time.Time                   `json:"from"`
	To               time.Time                   `json:"to" doc:"Cut at now."`
	InstalledSeconds int64                       `json:"installed_seconds"`
	Seconds          map[string]int64            `json:"seconds" doc:"By state. They add up to installed_seconds."`
	Causes           map[string]map[string]int64 `json:"causes" doc:"Each state's seconds by cause."`
}

// Chargeback is what teams owe for some months.
type Chargeback struct {
	From     string `json:"from" example:"2026-03"`
	To       string `json:"to" example:"2026-03"`
	Currency string `json:"currency"`
	Total
	Teams []TeamTotal `json:"teams" nullable:"false"`
}

// Total is a sum of lines.
type Total struct {
	GPUHours         string `json:"gpu_hours"`
	UnpricedGPUHours string `json:"unpriced_gpu_hours" doc:"The part of gpu_hours that had no rate."`
	Amount           string `json:"amount"`
	BusyAmount       string `json:"busy_amount" doc:"The part of amount that is for busy time."`
	IdleAmount       string `json:"idle_amount" doc:"The part that is for idle time."`
}

// TeamTotal is one team's part of a Chargeback.
type TeamTotal struct {
	Team       string `json:"team"`
	CostCenter string `json:"cost_center"`
	Total
}

// AuditEvent is one change, or one denial.
type AuditEvent struct {
	ID        string          `json:"id"`
	At        time.Time       `json:"at"`
	Actor     string          `json:"actor"`
	ActorKind string          `json:"actor_kind"`
	ActorID   string          `json:"actor_id" doc:"That of the principal, the node or the join token; 0 for the system."`
	Action    string          `json:"action"`
	Subject   string          `json:"subject"`
	Denied    bool            `json:"denied"`
	Before    json.RawMessage `json:"before,omitempty"`
	After     json.RawMessage `json:"after,omitempty"`
	RequestID string          `json:"request_id"`
}

// JoinTokenRequest asks for a token with which nodes enrol.
type JoinTokenRequest struct {
	ExpiresIn string `json:"expires_in,omitempty" example:"24h"`
	Uses      *int   `json:"uses,omitempty" doc:"Without it: any number."`
}

// JoinToken lets nodes enrol.
type JoinToken struct {
	ID        string    `json:"id"`
	Token     string    `json:"token" doc:"Shown once."`
	ExpiresAt time.Time `json:"expires_at"`
	Uses      *int      `json:"uses"`
}

// OrgFile carries the organisation file.
type OrgFile struct {
	YAML []byte `json:"yaml" doc:"The file's bytes, so that any encoding arrives as it is."`
}

// Applied is what an organisation file changed, or in a dry run would change.
type Applied struct {
	DryRun  bool     `json:"dry_run"`
	Changes []Change `json:"changes" nullable:"false"`
}

// Change is one thing that was created or updated.
type Change struct {
	What        string       `json:"what" example:"quota of vision in h100"`
	Outcome     string       `json:"outcome" enum:"created,updated"`
	Differences []Difference `json:"differences,omitempty" doc:"The keys that change. Only a dry run lists them."`
}

// Event is one step in a booking's history.
type Event struct {
	At   time.Time `json:"at"`
	Kind string    `json:"kind"`
	Text string    `json:"text"`
}
