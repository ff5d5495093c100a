package wire

import "time"

// Timeline is who has which GPUs during an interval.
type Timeline struct {
	From  time.Time      `json:"from"`
	To    time.Time      `json:"to"`
	Pools []TimelinePool `json:"pools"`
}

// TimelinePool is a pool's curve, and a page of its nodes or teams.
type TimelinePool struct {
	Name      string        `json:"name"`
	GPUs      int           `json:"gpus"`
	Curve     []Load        `json:"curve"`
	Open      bool          `json:"open" doc:"If false, ask for this pool to get its rows."`
	TotalRows int           `json:"total_rows" doc:"On all pages."`
	Rows      []TimelineRow `json:"rows"`
	Expected  TimelineRow   `json:"expected" doc:"By node: the waiting bookings that are expected before their promise, or have none."`
}

// Load is one step of a pool's curve, in GPUs at the step's fullest instant.
type Load struct {
	From        time.Time `json:"from"`
	To          time.Time `json:"to"`
	Held        int       `json:"held" doc:"Without the borrowed."`
	Borrowed    int       `json:"borrowed"`
	Promised    int       `json:"promised"`
	Maintenance int       `json:"maintenance"`
}

// TimelineRow is a node or a team.
type TimelineRow struct {
	Name string `json:"name"`
	Bars []Bar  `json:"bars"`
	Gaps []Gap  `json:"gaps" doc:"A node's free times of 15 minutes or more, from now on."`
	More int    `json:"more" doc:"The bookings that are left out."`
}

// Bar is a run, a promise, an estimate or maintenance.
type Bar struct {
	Kind           string     `json:"kind" enum:"ended,running,borrowed,promised,expected,maintenance"`
	From           time.Time  `json:"from"`
	To             *time.Time `json:"to" doc:"Null if it has no end."`
	GPUs           int        `json:"gpus"`
	GPUUUIDs       []string   `json:"gpu_uuids,omitempty" doc:"In a node's row."`
	Title          string     `json:"title" doc:"The booking's, or the reason for maintenance."`
	BookingID      string     `json:"booking_id,omitempty"`
	Owner          string     `json:"owner,omitempty"`
	Team           string     `json:"team,omitempty"`
	BusyGPUSeconds int64      `json:"busy_gpu_seconds" doc:"Within the timeline's interval."`
}

// Gap is a time in which some GPUs of a node are free.
type Gap struct {
	From     time.Time `json:"from"`
	To       time.Time `json:"to"`
	GPUUUIDs []string  `json:"gpu_uuids"`
}
