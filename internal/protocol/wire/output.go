package wire

import "time"

// Work is one report of what a booking has done.
type Work struct {
	From      *time.Time `json:"from,omitempty" doc:"With to, for a service. Without them the count is all that the booking has done."`
	To        *time.Time `json:"to,omitempty"`
	Unit      string     `json:"unit" doc:"tokens, images, requests or predictions."`
	Label     string     `json:"label,omitempty" doc:"Tells a team's workloads of one kind apart."`
	Count     int64      `json:"count"`
	LatencyMS *float64   `json:"latency_ms,omitempty"`
}

// WorkTally is what some bookings did and cost. Money is null if it is unpriced, or another team's.
type WorkTally struct {
	Finished       int      `json:"finished_bookings"`
	Failed         int      `json:"failed_bookings" doc:"Failed, interrupted or stopped."`
	Count          string   `json:"count" doc:"Units of finished work."`
	GPUHours       string   `json:"gpu_hours" doc:"Of finished work."`
	FailedGPUHours string   `json:"failed_gpu_hours"`
	Cost           *string  `json:"cost" doc:"Includes failed_cost."`
	FailedCost     *string  `json:"failed_cost"`
	CostPerMillion *string  `json:"cost_per_million"`
	PerGPUHour     *float64 `json:"per_gpu_hour"`
	LatencyMS      *float64 `json:"latency_ms"`
}

// WorkDone is what one booking has reported.
type WorkDone struct {
	Reports []Work     `json:"reports" doc:"Its total, or its newest 24 intervals."`
	Total   *WorkTally `json:"total,omitempty"`
}

// OutputReport is what finished work cost.
type OutputReport struct {
	From      time.Time        `json:"from"`
	To        time.Time        `json:"to"`
	Currency  string           `json:"currency"`
	Workloads []OutputWorkload `json:"workloads"`
	Unmatched []string         `json:"unmatched_booking_ids" doc:"Failed bookings that reported nothing, and belong to no workload."`
}

// OutputWorkload is the bookings whose work can be compared.
type OutputWorkload struct {
	Team     string `json:"team"`
	Workload string `json:"workload"`
	Label    string `json:"label"`
	Unit     string `json:"unit"`
	WorkTally
	Models     []OutputModel `json:"models" doc:"The cheapest first."`
	BookingIDs []string      `json:"booking_ids"`
}

// OutputModel is a workload on one GPU model.
type OutputModel struct {
	Model string `json:"model"`
	WorkTally
	Scaling []OutputSize `json:"scaling"`
}

// OutputSize is a workload on some number of GPUs of a model.
type OutputSize struct {
	GPUs int `json:"gpus"`
	WorkTally
	Efficiency float64 `json:"efficiency" doc:"Throughput per GPU, over that of the fewest GPUs."`
}
