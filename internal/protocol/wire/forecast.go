package wire

import "time"

// Forecast is a pool's demand, past and to come.
type Forecast struct {
	Pool        string              `json:"pool"`
	GPUs        int                 `json:"gpus" doc:"What the pool has now."`
	History     []ForecastPast      `json:"history" doc:"The months that are over. One without records is left out."`
	Forecast    []ForecastMonth     `json:"forecast" doc:"From the current month on. Empty with too little history."`
	Note        string              `json:"note,omitempty" doc:"Why there is no forecast."`
	RunsOut     *string             `json:"runs_out" doc:"The first month that needs more GPUs than the pool has."`
	MayRunOut   *string             `json:"may_run_out" doc:"The same, at the top of the range."`
	Assumptions ForecastAssumptions `json:"assumptions"`
	BackTest    []ForecastBackTest  `json:"back_test"`
}

// ForecastPast is the demand of a month that is over.
type ForecastPast struct {
	Month    string `json:"month" example:"2026-03"`
	GPUHours string `json:"gpu_hours"`
	Unmet    string `json:"unmet_gpu_hours" doc:"The part that was refused, or never started."`
	PeakGPUs int    `json:"peak_gpus" doc:"What demand stayed within for 95% of the hours."`
	Partial  bool   `json:"partial" doc:"It lacks over a week of records, and the forecast does not use it."`
}

// ForecastDemand is what is expected of a month, before buffers, with an 80% range.
type ForecastDemand struct {
	Month    string `json:"month" example:"2026-03"`
	GPUHours string `json:"gpu_hours"`
	Low      string `json:"low"`
	High     string `json:"high"`
	PeakGPUs int    `json:"peak_gpus"`
	PeakLow  int    `json:"peak_low"`
	PeakHigh int    `json:"peak_high"`
}

// ForecastMonth is ForecastDemand with its parts, and the GPUs that it takes.
type ForecastMonth struct {
	ForecastDemand
	Trend      string `json:"trend_gpu_hours"`
	Growth     string `json:"growth_gpu_hours"`
	Planned    string `json:"planned_gpu_hours"`
	NeededGPUs int    `json:"needed_gpus" doc:"The peak, or the mean times its buffer, whichever is more."`
}

// ForecastBackTest is how the trend did on the pool's past, so many months ahead.
type ForecastBackTest struct {
	MonthsAhead int     `json:"months_ahead"`
	Trials      int     `json:"trials"`
	InRange     int     `json:"in_range"`
	Error       float64 `json:"error" doc:"The absolute errors as a share of the demand."`
	RepeatError float64 `json:"repeat_error" doc:"The same for repeating the last month."`
}

// ForecastAssumptions are a pool's expected growth and its buffers.
type ForecastAssumptions struct {
	GrowthPercent  string `json:"growth_percent,omitempty" doc:"A year's, on top of the trend. By default 0."`
	TrainingBuffer string `json:"training_buffer,omitempty" doc:"By default 1.5."`
	ServingBuffer  string `json:"serving_buffer,omitempty" doc:"By default 2."`
}

// DeploymentRequest is new work that a team plans.
type DeploymentRequest struct {
	Team        string `json:"team"`
	Pool        string `json:"pool"`
	Name        string `json:"name"`
	Kind        string `json:"kind" enum:"training,serving"`
	GPUs        int    `json:"gpus"`
	HeldPercent int    `json:"held_percent,omitempty" minimum:"1" doc:"The part of the time for which it holds them. By default 100."`
	From        string `json:"from" example:"2026-03"`
	Until       string `json:"until,omitempty" doc:"Its last month. Without one it goes on."`
}

// Deployment is one that is on the list.
type Deployment struct {
	ID string `json:"id"`
	DeploymentRequest
}

// SaveForecastRequest keeps a pool's forecast as it stands.
type SaveForecastRequest struct {
	Pool   string `json:"pool"`
	Name   string `json:"name"`
	Months int    `json:"months,omitempty" minimum:"1" doc:"By default 12."`
}

// ForecastReview notes that a saved forecast has been set against what happened.
type ForecastReview struct {
	Note string `json:"note,omitempty"`
}

// SavedForecast is a forecast as it was, beside what has happened since.
type SavedForecast struct {
	ID          string               `json:"id"`
	Pool        string               `json:"pool"`
	Name        string               `json:"name"`
	SavedAt     time.Time            `json:"saved_at"`
	SavedBy     string               `json:"saved_by"`
	Assumptions ForecastAssumptions  `json:"assumptions"`
	Months      []SavedForecastMonth `json:"months"`
	ReviewDue   *time.Time           `json:"review_due"`
	ReviewedAt  *time.Time           `json:"reviewed_at"`
	Note        string               `json:"note"`
}

// SavedForecastMonth is what was expected of a month, and what came.
type SavedForecastMonth struct {
	ForecastDemand
	Actual *ForecastPast `json:"actual,omitempty"`
}

// Rents are what GPUs like a pool's would cost to rent.
type Rents struct {
	Source              string `json:"source,omitempty" doc:"Where the prices come from."`
	OnDemand            string `json:"on_demand" doc:"Per GPU-hour."`
	Committed           string `json:"committed,omitempty" doc:"Per GPU-hour, used or not."`
	Spot                string `json:"spot,omitempty" doc:"Per GPU-hour."`
	Transfer            string `json:"transfer,omitempty" doc:"Per rented GPU-hour."`
	StoragePerMonth     string `json:"storage_per_month,omitempty" doc:"Paid if anything is rented."`
	InterruptionsPerDay string `json:"interruptions_per_day,omitempty" doc:"Of one job on spot GPUs."`
	MinutesLost         string `json:"minutes_lost,omitempty" doc:"With each interruption."`
	ImportedPercent     string `json:"imported_percent,omitempty" doc:"The part of imported jobs that may be interrupted."`
}

// Tiers is a pool's load, and for admins and auditors the ways to serve it.
type Tiers struct {
	Pool   string       `json:"pool"`
	Days   int          `json:"days"`
	Curve  []float64    `json:"curve" doc:"The GPUs wanted in 0%, 1%, … 100% of the hours. Empty with too little history."`
	Note   string       `json:"note,omitempty" doc:"Why there is no curve."`
	Rents  *Rents       `json:"rents,omitempty"`
	Choice *TiersChoice `json:"choice,omitempty" doc:"Needs a curve, the pool's costs and its rents."`
}

// TiersChoice compares ways to serve all of a load.
type TiersChoice struct {
	Currency  string     `json:"currency"`
	BreakEven float64    `json:"break_even_occupancy" doc:"The share of its time above which owning a GPU beats renting on demand."`
	Mix       TiersSplit `json:"mix" doc:"The cheapest."`
	Today     TiersSplit `json:"today" doc:"The GPUs that the pool has, and the rest rented."`
	OwnAll    TiersSplit `json:"own_all"`
	RentAll   TiersSplit `json:"rent_all"`
}

// TiersSplit is one of those ways. Its hours and amounts are a year's.
type TiersSplit struct {
	Baseline  Tier   `json:"baseline"`
	Committed bool   `json:"committed" doc:"The baseline is rented, and not owned."`
	Elastic   Tier   `json:"elastic"`
	Burst     Tier   `json:"burst"`
	Storage   string `json:"storage"`
	Transfer  string `json:"transfer"`
	LostWork  string `json:"lost_work"`
	Total     string `json:"total"`
}

// Tier is what one way of getting GPUs serves.
type Tier struct {
	GPUs     int    `json:"gpus" doc:"The most at once."`
	GPUHours string `json:"gpu_hours"`
	Cost     string `json:"cost"`
}
