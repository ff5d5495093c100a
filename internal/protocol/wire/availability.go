package wire

import "time"

// Availability says what is free, and when a team could next have GPUs for a duration.
type Availability struct {
	Team     string             `json:"team" doc:"Empty if the caller has none."`
	Duration string             `json:"duration"`
	Pools    []PoolAvailability `json:"pools" nullable:"false"`
}

// PoolAvailability is one pool's part of an Availability.
type PoolAvailability struct {
	Pool      string     `json:"pool"`
	GPUs      int        `json:"gpus"`
	Free      int        `json:"free" doc:"Not held and not in use now. Some may be promised soon."`
	Prospects []Prospect `json:"prospects" nullable:"false" doc:"For 1, 2, 4 and 8 GPUs."`
	Closed    string     `json:"closed,omitempty" doc:"Why the team cannot book here."`
}

// Prospect is when a number of GPUs could next be had.
type Prospect struct {
	GPUs    int            `json:"gpus"`
	Start   *time.Time     `json:"start" doc:"What would be promised; null if nothing would be."`
	Reason  *Reason        `json:"reason,omitempty" doc:"Why not now."`
	Request BookingRequest `json:"request" doc:"Can be sent as it is."`
}

// Advice is a quote, with what would do better.
type Advice struct {
	Quote
	Sooner        *Choice `json:"sooner,omitempty" doc:"A request that starts earlier."`
	Cheaper       *Choice `json:"cheaper,omitempty" doc:"A request that costs less, and starts no later."`
	Interruptible *Choice `json:"interruptible,omitempty" doc:"The same request as a borrower, if that starts it now."`
}

// Choice is a request that differs from a quoted one in one way.
type Choice struct {
	Differs string         `json:"differs" enum:"anywhere,pool,gpus,class,interruptible"`
	Request BookingRequest `json:"request" doc:"Can be sent as it is."`
	Quote   Quote          `json:"quote"`
}

// Allowance is a limit on promised GPUs.
type Allowance struct {
	GPUs int `json:"gpus"`
	Left int `json:"left" doc:"With this booking, at the fullest instant of its promise."`
}

// DataNodes are the nodes that the caller's data is on.
type DataNodes struct {
	DataNodes []string `json:"data_nodes" nullable:"false"`
}
