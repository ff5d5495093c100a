package wire

import "time"

// LevelTarget says that a share of some jobs start, or end, within a time of being wanted.
type LevelTarget struct {
	Name     string  `json:"name"`
	Pool     string  `json:"pool,omitempty"`
	Class    string  `json:"class,omitempty"`
	Workload string  `json:"workload,omitempty"`
	Measure  string  `json:"measure,omitempty" doc:"start, the default, or end."`
	Within   string  `json:"within" example:"10m"`
	Percent  float64 `json:"percent" example:"95"`
}

// Levels is how well people were served.
type Levels struct {
	From     time.Time       `json:"from"`
	To       time.Time       `json:"to"`
	Targets  []LevelStanding `json:"targets"`
	Total    LevelService    `json:"total"`
	Pools    []LevelService  `json:"pools"`
	Refusals []LevelRefusal  `json:"refusals"`
}

// LevelStanding is how one target is doing.
type LevelStanding struct {
	LevelTarget
	Status     string       `json:"status" enum:"met,missed,too_few" doc:"Of the recent jobs."`
	BreachedAt *time.Time   `json:"breached_at" doc:"When the alert of the present breach was sent."`
	Recent     LevelTally   `json:"recent" doc:"The jobs whose deadline was in the last 7 days, or that have beaten a later one."`
	Whole      LevelTally   `json:"whole"`
	Steps      []LevelTally `json:"steps" doc:"By day, or in a range of over 31 days by week."`
}

// LevelTally counts the jobs that a target has judged.
type LevelTally struct {
	From    *time.Time `json:"from,omitempty" doc:"Only in a step."`
	Jobs    int        `json:"jobs"`
	Met     int        `json:"met"`
	Percent *float64   `json:"percent" doc:"Null with fewer than 10 jobs."`
}

// LevelService is what became of the requests to a pool, or to all.
type LevelService struct {
	Pool              string `json:"pool,omitempty"`
	Started           int    `json:"started" doc:"Jobs whose wait is known."`
	Imported          int    `json:"imported" doc:"Those of them that were imported."`
	WaitUnknown       int    `json:"wait_unknown" doc:"Imported jobs without a time of submission."`
	P50WaitS          *int64 `json:"p50_wait_s" doc:"Null with fewer than 10 jobs."`
	P95WaitS          *int64 `json:"p95_wait_s"`
	Waiting           int    `json:"waiting"`
	WaitingGPUs       int    `json:"waiting_gpus"`
	OldestWaitS       int64  `json:"oldest_wait_s"`
	Refused           int    `json:"refused"`
	RefusedGPUSeconds int64  `json:"refused_gpu_seconds"`
	Interruptions     int    `json:"interruptions"`
	Completed         int    `json:"completed"`
	Failed            int    `json:"failed"`
	Other             int    `json:"other" doc:"Ended with another outcome, or none."`
}

// LevelRefusal adds up the requests to a pool that were refused for one cause.
type LevelRefusal struct {
	Pool       string `json:"pool"`
	Cause      string `json:"cause"`
	Requests   int    `json:"requests"`
	GPUSeconds int64  `json:"gpu_seconds"`
}

// Constraint splits waiting by its cause. Waiting is the GPUs asked for, times the seconds waited.
type Constraint struct {
	From              time.Time           `json:"from"`
	To                time.Time           `json:"to"`
	Bookings          int                 `json:"bookings" doc:"Those that waited other than by choice."`
	KnownGPUSeconds   int64               `json:"known_gpu_seconds"`
	UnknownGPUSeconds int64               `json:"unknown_gpu_seconds" doc:"The waiting of imported jobs, which has no known cause."`
	Causes            []ConstraintShare   `json:"causes"`
	Remedies          []ConstraintShare   `json:"remedies" doc:"The best first. Empty if fewer than 3 bookings waited."`
	Starved           []ConstraintStarved `json:"starved"`
	Longest           []ConstraintWaiter  `json:"longest"`
}

// ConstraintShare is the waiting that had one cause.
type ConstraintShare struct {
	Cause      string `json:"cause" enum:"too_few_gpus,quota,shape,held_idle,cuda,failed,starved,maintenance,approval,rules,choice"`
	Remedy     string `json:"remedy,omitempty"`
	GPUSeconds int64  `json:"gpu_seconds"`
	Bookings   int    `json:"bookings"`
	Pool       string `json:"mostly_in_pool,omitempty"`
}

// ConstraintStarved is held time in which GPUs waited for one input.
type ConstraintStarved struct {
	Input      string `json:"input" enum:"storage,network,cpu"`
	GPUSeconds int64  `json:"gpu_seconds"`
	Bookings   int    `json:"bookings"`
}

// ConstraintWaiter is one booking's waiting, and its largest cause.
type ConstraintWaiter struct {
	BookingID  string `json:"booking_id"`
	Cause      string `json:"cause"`
	GPUSeconds int64  `json:"gpu_seconds"`
}
