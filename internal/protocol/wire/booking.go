package wire

import "time"

// BookingRequest asks for a booking or a quote.
type BookingRequest struct {
	Team             string     `json:"team" example:"vision"`
	Pool             string     `json:"pool" required:"false" example:"h100" doc:"Required, but for offers, which try every pool."`
	GPUs             int        `json:"gpus" example:"2"`
	Duration         string     `json:"duration" example:"4h" doc:"Such as 90m, 1h30m, 36h or 2d; open for no end."`
	Start            *time.Time `json:"start,omitempty" nullable:"true" doc:"Without it: as soon as possible."`
	Class            string     `json:"class,omitempty" doc:"By default standard."`
	Interruptible    bool       `json:"interruptible,omitempty" doc:"Whether it may also borrow idle GPUs, and lose them after notice."`
	Supervised       bool       `json:"supervised,omitempty" doc:"Whether something of the owner's stops the work on notice."`
	StartEarly       string     `json:"start_early,omitempty" doc:"When it may start ahead of its promise: always (the default), daytime or never."`
	Name             string     `json:"name,omitempty"`
	Project          string     `json:"project,omitempty"`
	Owner            string     `json:"owner,omitempty" example:"rita@example.org" doc:"For a lead: the member who shall own it, by email, Unix name or id."`
	Workload         string     `json:"workload,omitempty" example:"training" doc:"training, fine_tuning, batch_inference, online_inference, evaluation or development."`
	Colleagues       []string   `json:"colleagues,omitempty" doc:"Who else may use its GPUs, by email or Unix name."`
	CheckpointSignal string     `json:"checkpoint_signal,omitempty" example:"USR1" doc:"What an enforcing agent sends its processes with a notice."`
	DataNodes        []string   `json:"data_nodes,omitempty" doc:"The nodes that its data is on. It runs only on them if any is in its pool, unless nodes or gpu_uuids are given."`
	Wish
}

// Wish narrows where in its pool a booking may run.
type Wish struct {
	WholeNodes bool              `json:"whole_nodes,omitempty"`
	Nodes      []string          `json:"nodes,omitempty" doc:"The nodes that it may use."`
	GPUUUIDs   []string          `json:"gpu_uuids,omitempty" doc:"All of the GPUs that it shall have."`
	Labels     map[string]string `json:"labels,omitempty" doc:"Labels that its nodes must have."`
	MinCUDA    string            `json:"min_cuda,omitempty" example:"12.4"`
}

// BookingEdit changes a booking. Fields that are left out stay as they are.
type BookingEdit struct {
	Start      *time.Time `json:"start,omitempty"`
	Duration   *string    `json:"duration,omitempty" doc:"The new total, so that sending an edit again changes nothing."`
	GPUs       *int       `json:"gpus,omitempty" doc:"A shrink keeps the GPUs that are working."`
	Name       *string    `json:"name,omitempty"`
	Workload   *string    `json:"workload,omitempty" doc:"Empty to say nothing of it."`
	Overtime   bool       `json:"overtime,omitempty" doc:"Have the added time as a borrower, for as long as the GPUs are not needed."`
	Colleagues *[]string  `json:"colleagues,omitempty" doc:"Replaces those who may use it too."`
}

// Booking is one request for GPUs and what became of it.
type Booking struct {
	ID               string      `json:"id"`
	State            string      `json:"state" enum:"pending_approval,scheduled,queued,active,ended,cancelled,rejected"`
	Name             string      `json:"name"`
	Team             string      `json:"team"`
	Project          string      `json:"project"`
	Workload         string      `json:"workload,omitempty" enum:"training,fine_tuning,batch_inference,online_inference,evaluation,development"`
	Owner            string      `json:"owner"`
	Pool             string      `json:"pool"`
	GPUs             int         `json:"gpus"`
	Duration         string      `json:"duration"`
	Class            string      `json:"class"`
	Interruptible    bool        `json:"interruptible"`
	StartEarly       string      `json:"start_early"`
	Start            *time.Time  `json:"start" doc:"Real, or planned now."`
	End              *time.Time  `json:"end" doc:"Real, or planned now."`
	PromisedStart    *time.Time  `json:"promised_start" doc:"Null without a promise."`
	ExpectedStart    *time.Time  `json:"expected_start" doc:"While it waits: an estimate, never later than the promise."`
	Borrowed         bool        `json:"borrowed"`
	Noticed          bool        `json:"noticed" doc:"Whether it has had notice that its run will be cut at end."`
	Outcome          string      `json:"outcome,omitempty" enum:"completed,failed,interrupted,stopped" doc:"How its command ended, if that was recorded."`
	ExitCode         *int        `json:"exit_code,omitempty"`
	Reason           *Reason     `json:"reason,omitempty" doc:"While it waits."`
	Placement        []Placement `json:"placement" doc:"Until the start, GPUs may be exchanged for equal ones."`
	CreatedAt        time.Time   `json:"created_at"`
	Overtime         bool        `json:"overtime" doc:"Whether it goes on as a borrower when its promise ends."`
	Troubled         bool        `json:"troubled" doc:"Whether it runs on a failed GPU or a silent node, and so can be replaced."`
	SeriesID         string      `json:"series_id,omitempty"`
	Replaces         string      `json:"replaces,omitempty" doc:"The service that it takes over from."`
	ReplacedBy       string      `json:"replaced_by,omitempty"`
	Colleagues       []string    `json:"colleagues,omitempty"`
	CheckpointSignal string      `json:"checkpoint_signal,omitempty"`
	Approval         *Approval   `json:"approval,omitempty" doc:"Its latest request for approval, with the reason of a rejection."`
	Wish
}

// Placement is a booking's GPUs on one node.
type Placement struct {
	Node     string   `json:"node"`
	GPUUUIDs []string `json:"gpu_uuids"`
}

// Reason says why a booking waits or was refused.
type Reason struct {
	Code   string     `json:"code"`
	Text   string     `json:"text"`
	Short  int        `json:"short,omitempty" doc:"How many GPUs are lacking."`
	Until  *time.Time `json:"until,omitempty"`
	Budget *Budget    `json:"budget,omitempty" doc:"How the budget that refuses would have stood: left is negative."`
}

// Quote is what a request would get if it were sent now.
type Quote struct {
	Start         *time.Time    `json:"start"`
	End           *time.Time    `json:"end"`
	PromisedStart *time.Time    `json:"promised_start" doc:"Null if it would get no promise; then start is an estimate."`
	Borrowed      bool          `json:"borrowed" doc:"Whether it would start now on borrowed GPUs."`
	Cost          *string       `json:"cost" doc:"Null while the pool has no rate for all of that time."`
	Currency      string        `json:"currency"`
	GPUHours      string        `json:"gpu_hours"`
	Reason        *Reason       `json:"reason,omitempty" doc:"Why it would wait."`
	Budget        *Budget       `json:"budget,omitempty" doc:"How the tightest budget that it draws on would stand afterwards."`
	Quota         *Allowance    `json:"quota,omitempty" doc:"The team's, if it has one and the request would get a promise."`
	PersonCap     *Allowance    `json:"person_cap,omitempty" doc:"The same for the cap on one person."`
	DataNodes     []string      `json:"data_nodes,omitempty" doc:"Those of the request's to which it would be kept."`
	Approval      *ApprovalNeed `json:"approval,omitempty" doc:"If it would wait for approval; the times are then those of an approval at once."`
}

// List is one page of a longer list.
type List[T any] struct {
	Items []T     `json:"items" nullable:"false"`
	Next  *string `json:"next" doc:"The cursor of the next page; null on the last."`
}
