package wire

import "time"

// WhatIfQuestion is a past period of a pool, and what to change in it.
type WhatIfQuestion struct {
	Pool         string        `json:"pool"`
	From         string        `json:"from" example:"2026-02-01" doc:"A date in the organisation's zone."`
	Until        string        `json:"until" example:"2026-02-28" doc:"The last date, included."`
	AddNodes     int           `json:"add_nodes,omitempty" doc:"Negative for fewer."`
	NodeGPUs     int           `json:"node_gpus,omitempty" doc:"The size of an added node; by default the pool's commonest."`
	Quotas       []WhatIfQuota `json:"quotas,omitempty" doc:"Other teams keep theirs."`
	Borrowing    string        `json:"borrowing,omitempty" enum:"on,off" doc:"Left out: as it was."`
	ReclaimAfter string        `json:"reclaim_after,omitempty" example:"1h" doc:"Takes back what bookings held idle for longer than this."`
	Demand       float64       `json:"demand,omitempty" example:"1.5" doc:"Multiplies the jobs; 0.1 to 10."`
	Seed         int           `json:"seed,omitempty" doc:"Picks the jobs that demand copies or leaves out."`
	FewestNodes  *WhatIfGoal   `json:"fewest_nodes,omitempty" doc:"Searches for the fewest nodes that meet this, with the other changes."`
}

// WhatIfQuota is a quota to try.
type WhatIfQuota struct {
	Team string `json:"team"`
	GPUs int    `json:"gpus"`
}

// WhatIfGoal is a service level by name, or else a percentage of all jobs that start within a duration.
type WhatIfGoal struct {
	Target  string  `json:"target,omitempty"`
	Percent float64 `json:"percent,omitempty"`
	Within  string  `json:"within,omitempty"`
}

// WhatIf is a question, and what has become of it.
type WhatIf struct {
	ID         string         `json:"id"`
	CreatedAt  time.Time      `json:"created_at"`
	CreatedBy  string         `json:"created_by"`
	Question   WhatIfQuestion `json:"question"`
	State      string         `json:"state" enum:"waiting,running,done,failed,cancelled"`
	Step       string         `json:"step,omitempty" doc:"What it is doing, while it runs."`
	Percent    int            `json:"percent,omitempty" doc:"How far it is with that step."`
	FinishedAt *time.Time     `json:"finished_at"`
	Failure    string         `json:"failure,omitempty"`
	Answer     *WhatIfAnswer  `json:"answer,omitempty"`
}

// WhatIfAnswer sets two replays beside what really happened.
type WhatIfAnswer struct {
	From            time.Time     `json:"from"`
	To              time.Time     `json:"to"`
	Real            WhatIfFigures `json:"real"`
	Unchanged       WhatIfFigures `json:"unchanged"`
	Changed         WhatIfFigures `json:"changed"`
	CarriedJobs     int           `json:"carried_jobs" doc:"Jobs from before the period that took up GPUs in it."`
	StartedNearJobs int           `json:"started_near_jobs" doc:"Of real.waits.jobs, those that the unchanged replay starts within 10 minutes of their real start."`
	ReclaimedJobs   int           `json:"reclaimed_jobs"`
	Levels          []WhatIfLevel `json:"levels"`
	Teams           []WhatIfTeam  `json:"teams"`
	Search          *WhatIfSearch `json:"search,omitempty"`
}

// WhatIfFigures are those of one replay, or of what really happened.
type WhatIfFigures struct {
	Nodes            int          `json:"nodes"`
	GPUs             int          `json:"gpus"`
	Jobs             int          `json:"jobs"`
	GPUHours         string       `json:"gpu_hours"`
	RefusedJobs      *int         `json:"refused_jobs" doc:"Null for what really happened, as is interrupted_jobs."`
	InterruptedJobs  *int         `json:"interrupted_jobs"`
	Waits            *WhatIfWaits `json:"waits,omitempty" doc:"Left out if no wait is known."`
	OccupancyPercent float64      `json:"occupancy_percent"`
	Cost             *WhatIfCost  `json:"cost,omitempty" doc:"Only for admins and auditors."`
}

// WhatIfWaits sum up the waits of some jobs.
type WhatIfWaits struct {
	Jobs int     `json:"jobs"`
	Mean float64 `json:"mean_wait_s"`
	P50  float64 `json:"p50_wait_s"`
	P95  float64 `json:"p95_wait_s"`
}

// WhatIfCost has null where the pool has no saved costs, or no rate.
type WhatIfCost struct {
	Currency string  `json:"currency"`
	Owning   *string `json:"owning" doc:"What the GPUs cost to own for the period."`
	Charges  *string `json:"charges" doc:"The time held, at the pool's plain rate."`
}

// WhatIfLevel is how far a target is attained.
type WhatIfLevel struct {
	Name      string           `json:"name"`
	Text      string           `json:"text"`
	Real      WhatIfAttainment `json:"real"`
	Unchanged WhatIfAttainment `json:"unchanged"`
	Changed   WhatIfAttainment `json:"changed"`
}

// WhatIfAttainment says how many of the jobs under a target were in time.
type WhatIfAttainment struct {
	Jobs     int  `json:"jobs"`
	InTime   int  `json:"in_time"`
	Attained bool `json:"attained"`
}

// WhatIfTeam is one team in both replays.
type WhatIfTeam struct {
	Team      string           `json:"team"`
	Unchanged WhatIfTeamResult `json:"unchanged"`
	Changed   WhatIfTeamResult `json:"changed"`
}

// WhatIfTeamResult is one team's part of one replay.
type WhatIfTeamResult struct {
	Quota       *int         `json:"quota" doc:"Null for the whole pool."`
	RefusedJobs int          `json:"refused_jobs"`
	Waits       *WhatIfWaits `json:"waits,omitempty"`
}

// WhatIfSearch is the search for the fewest nodes.
type WhatIfSearch struct {
	Text   string        `json:"text"`
	Nodes  *int          `json:"nodes" doc:"Null if no number of nodes meets the target."`
	Trials []WhatIfTrial `json:"trials"`
}

// WhatIfTrial is one replay of a search.
type WhatIfTrial struct {
	Nodes    int  `json:"nodes"`
	Attained bool `json:"attained"`
}
