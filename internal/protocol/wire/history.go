package wire

import "time"

// History is what a GPU, a node's GPUs or a booking's did during an interval.
type History struct {
	From   time.Time     `json:"from"`
	To     time.Time     `json:"to"`
	StepS  int64         `json:"step_s"`
	Points []Point       `json:"points" doc:"One for every step."`
	GPUs   []Lane        `json:"gpus"`
	Runs   []Run         `json:"runs" doc:"The newest 50."`
	Events []HealthEvent `json:"health_events" doc:"The newest 50."`
}

// Point is the readings of one step. Null is unknown.
type Point struct {
	At                time.Time `json:"at"`
	Utilization       *float64  `json:"utilization"`
	SMActivity        *float64  `json:"sm_activity"`
	PowerW            *float64  `json:"power_w" doc:"The mean for one GPU."`
	IOWaitPercent     *float64  `json:"iowait_percent"`
	MemoryUsedMiB     *float64  `json:"memory_used_mib" doc:"The highest of any one GPU."`
	TemperatureC      *float64  `json:"temperature_c" doc:"The highest of any one GPU."`
	CPUPercent        *float64  `json:"cpu_percent"`
	HostMemoryPercent *float64  `json:"host_memory_percent"`
	DiskReadBPS       *float64  `json:"disk_read_bps"`
	DiskWriteBPS      *float64  `json:"disk_write_bps"`
	NetReceiveBPS     *float64  `json:"net_receive_bps"`
	NetSendBPS        *float64  `json:"net_send_bps"`
}

// Lane is one GPU's states over time.
type Lane struct {
	UUID   string    `json:"uuid"`
	Node   string    `json:"node"`
	Index  int       `json:"index"`
	States []Stretch `json:"states" doc:"Each step is given to the state that took most of it."`
}

// Stretch is a time in one state.
type Stretch struct {
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
	State string    `json:"state"`
	Cause string    `json:"cause,omitempty"`
}

// Run is the time in which a booking held some of the GPUs.
type Run struct {
	BookingID string     `json:"booking_id"`
	Owner     string     `json:"owner"`
	Team      string     `json:"team"`
	GPUs      int        `json:"gpus"`
	From      time.Time  `json:"from"`
	To        *time.Time `json:"to" doc:"Null while it runs."`
}

// HealthEvent is something that has happened to a GPU's health.
type HealthEvent struct {
	GPUUUID  string    `json:"gpu_uuid"`
	GPUIndex int       `json:"gpu_index"`
	At       time.Time `json:"at"`
	Text     string    `json:"text"`
}

// Verdict is how a booking has used its GPUs so far.
type Verdict struct {
	Times   []StateTime `json:"times"`
	Remarks []Remark    `json:"remarks" doc:"Empty with too little evidence."`
}

// StateTime is the GPU-seconds of one state and cause.
type StateTime struct {
	State      string `json:"state"`
	Cause      string `json:"cause,omitempty"`
	GPUSeconds int64  `json:"gpu_seconds"`
}

// Remark is one thing that the readings suggest about a booking.
type Remark struct {
	Kind    string `json:"kind" enum:"never_started,fewer_gpus,starved,holding_memory,finished_early,smaller_gpu,well_used,partly_used"`
	Summary string `json:"summary"`
	Advice  string `json:"advice"`
	Pool    string `json:"pool,omitempty" doc:"A smaller pool that would do."`
}
