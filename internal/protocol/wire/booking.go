package wire

import "time"

// BookingRequest asks for a booking or a quote.
type BookingRequest struct {
	Team          string     `json:"team" example:"vision"`
	Pool          string     `json:"pool" example:"h100"`
	GPUs          int        `json:"gpus" example:"2"`
	Duration      string     `json:"duration" example:"4h" doc:"Such as 90m, 1h30m, 36h or 2d."`
	Start         *time.Time `json:"start,omitempty" nullable:"true" doc:"Without it: as soon as possible."`
	Class         string     `json:"class,omitempty"`
	Interruptible bool       `json:"interruptible,omitempty"`
	StartEarly    string     `json:"start_early,omitempty" doc:"When it may start ahead of its promise: always (the default), daytime or never."`
	Name          string     `json:"name,omitempty"`
	Project       string     `json:"project,omitempty"`
}

// BookingEdit changes a booking. Fields that are left out stay as they are.
type BookingEdit struct {
	Start    *time.Time `json:"start,omitempty"`
	Duration *string    `json:"duration,omitempty" doc:"The new total."`
	ExtendBy *string    `json:"extend_by,omitempty" doc:"Added to the total, in place of duration."`
	GPUs     *int       `json:"gpus,omitempty" doc:"A shrink keeps the GPUs that are working."`
	Name     *string    `json:"name,omitempty"`
}

// Booking is one request for GPUs and what became of it.
type Booking struct {
	ID            string      `json:"id"`
	State         string      `json:"state" enum:"pending_approval,scheduled,queued,active,ended,cancelled,rejected"`
	Name          string      `json:"name"`
	Team          string      `json:"team"`
	Project       string      `json:"project"`
	Owner         string      `json:"owner"`
	Pool          string      `json:"pool"`
	GPUs          int         `json:"gpus"`
	Duration      string      `json:"duration"`
	Class         string      `json:"class"`
	Interruptible bool        `json:"interruptible"`
	StartEarly    string      `json:"start_early"`
	Start         *time.Time  `json:"start" doc:"Real, or planned now."`
	End           *time.Time  `json:"end" doc:"Real, or planned now."`
	PromisedStart *time.Time  `json:"promised_start" doc:"Null without a promise."`
	ExpectedStart *time.Time  `json:"expected_start" doc:"While it waits: an estimate, never later than the promise."`
	Borrowed      bool        `json:"borrowed"`
	Reason        *Reason     `json:"reason,omitempty" doc:"While it waits."`
	Placement     []Placement `json:"placement" doc:"Until the start, GPUs may be exchanged for equal ones."`
	CreatedAt     time.Time   `json:"created_at"`
}

// Placement is a booking's GPUs on one node.
type Placement struct {
	Node     string   `json:"node"`
	GPUUUIDs []string `json:"gpu_uuids"`
}

// Reason says why a booking waits or was refused.
type Reason struct {
	Code  string     `json:"code"`
	Text  string     `json:"text"`
	Short int        `json:"short,omitempty" doc:"How many GPUs are lacking."`
	Until *time.Time `json:"until,omitempty"`
}

// Quote is what a request would get if it were sent now.
type Quote struct {
	Start         *time.Time `json:"start"`
	End           *time.Time `json:"end"`
	PromisedStart *time.Time `json:"promised_start" doc:"Null if it would get no promise; then start is an estimate."`
	Borrowed      bool       `json:"borrowed" doc:"Whether it would start now on borrowed GPUs."`
	Cost          *string    `json:"cost" doc:"Null while the pool has no rate for all of that time."`
	Currency      string     `json:"currency"`
	GPUHours      string     `json:"gpu_hours"`
	Reason        *Reason    `json:"reason,omitempty" doc:"Why it would wait."`
}

// List is one page of a longer list.
type List[T any] struct {
	Items []T     `json:"items" nullable:"false"`
	Next  *string `json:"next" doc:"The cursor of the next page; null on the last."`
}
