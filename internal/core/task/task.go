// Package task holds the arguments of background jobs. It is how a lower
// package wakes a higher one without importing it. Queued jobs outlive an
// upgrade, so kinds and fields keep their names.
package task

// Replan asks for a pool's plan to be brought in line with its fleet and policy.
type Replan struct {
	// PoolID is zero for all pools.
	PoolID int64 `json:"pool_id"`
}

// Kind names the job.
func (Replan) Kind() string { return "replan" }

// Reattribute asks for use to be attributed again, after these Unix names have got or lost an owner.
type Reattribute struct {
	UnixUsers []string `json:"unix_users"`
}

// Kind names the job.
func (Reattribute) Kind() string { return "reattribute" }

// Deliver asks for a channel's batch of messages to be sent.
type Deliver struct {
	ChannelID int64  `json:"channel_id"`
	Batch     string `json:"batch"`
}

// Kind names the job.
func (Deliver) Kind() string { return "deliver" }

// WhatIf asks for a what-if to be answered.
type WhatIf struct {
	ID int64 `json:"id"`
}

// Kind names the job.
func (WhatIf) Kind() string { return "what_if" }

// Sweep asks for one round of some recurring work.
type Sweep struct {
	Name string `json:"name"`
}

// Kind names the job.
func (Sweep) Kind() string { return "sweep" }
