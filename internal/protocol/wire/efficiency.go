package wire

import "time"

// Worth is GPU time, valued at its pool's rate.
type Worth struct {
	GPUSeconds         int64   `json:"gpu_seconds"`
	UnpricedGPUSeconds int64   `json:"unpriced_gpu_seconds" doc:"The part that has no rate, and is not in the amount."`
	Amount             *string `json:"amount" doc:"Null if the caller may not see it."`
}

// Efficiency is what became of some GPU time.
type Efficiency struct {
	From          time.Time      `json:"from"`
	To            time.Time      `json:"to"`
	Currency      string         `json:"currency"`
	Timezone      string         `json:"timezone"`
	Steps         []Step         `json:"steps" doc:"Each level is the one before it, less the losses between them."`
	IdleByCause   []CauseTime    `json:"idle_by_cause"`
	FreeByCause   []CauseTime    `json:"free_by_cause"`
	IdleByTeam    []TeamTime     `json:"idle_by_team"`
	IdleByHour    []HourTime     `json:"idle_by_hour" doc:"The hours of the week in which anything was held."`
	Wastes        []Waste        `json:"wastes" doc:"The ten largest now, whatever the interval."`
	LightServices []LightService `json:"light_services"`
}

// Step is a level of the waterfall, or a loss on the way to the next.
type Step struct {
	Name string `json:"name"`
	Loss bool   `json:"loss"`
	Worth
}

// CauseTime is a cause's part of a state.
type CauseTime struct {
	Cause string `json:"cause"`
	Worth
}

// TeamTime is a team's idle time, beside all that it held.
type TeamTime struct {
	Team        string `json:"team"`
	HeldSeconds int64  `json:"held_gpu_seconds"`
	BusySeconds int64  `json:"busy_gpu_seconds"`
	Worth
}

// HourTime is one hour of the week, in the organisation's zone.
type HourTime struct {
	Weekday     int   `json:"weekday" doc:"1 is Monday."`
	Hour        int   `json:"hour"`
	HeldSeconds int64 `json:"held_gpu_seconds"`
	IdleSeconds int64 `json:"idle_gpu_seconds"`
}

// Waste is a booking's idle or occupied GPUs, or a node's failed ones.
type Waste struct {
	State     string    `json:"state"`
	Cause     string    `json:"cause"`
	Since     time.Time `json:"since"`
	BookingID string    `json:"booking_id,omitempty"`
	Team      string    `json:"team,omitempty"`
	Node      string    `json:"node,omitempty"`
	Pool      string    `json:"pool"`
	GPUs      int       `json:"gpus"`
	Worth
}

// LightService is a service that could share a GPU, by its most used GPU.
type LightService struct {
	BookingID       string  `json:"booking_id"`
	Team            string  `json:"team"`
	Pool            string  `json:"pool"`
	GPUs            int     `json:"gpus"`
	ObservedS       int64   `json:"observed_s"`
	MeanUtilization float32 `json:"mean_utilization"`
	PeakMemoryMiB   int64   `json:"peak_memory_mib"`
	MemoryMiB       int64   `json:"memory_mib"`
}

// IdlePolicy is what is done about idle bookings. What a request leaves out is the default's.
type IdlePolicy struct {
	Pool   string  `json:"pool,omitempty" doc:"Any, if left out."`
	Class  string  `json:"class,omitempty" doc:"Any, if left out."`
	Action string  `json:"action" doc:"observe, warn or reclaim."`
	After  *string `json:"after,omitempty" example:"1h"`
	Grace  *string `json:"grace,omitempty" example:"30m"`
	Keeps  *int    `json:"keeps,omitempty"`
}

// IdleTrial is what a policy would have done.
type IdleTrial struct {
	From       time.Time     `json:"from"`
	To         time.Time     `json:"to"`
	Warnings   int           `json:"warnings"`
	Reclaims   int           `json:"reclaims"`
	WonSeconds int64         `json:"won_gpu_seconds"`
	Bookings   []IdleBooking `json:"bookings"`
}

// IdleBooking is one booking's part of a trial.
type IdleBooking struct {
	BookingID   string     `json:"booking_id"`
	Warnings    int        `json:"warnings"`
	ReclaimedAt *time.Time `json:"reclaimed_at"`
	WonSeconds  int64      `json:"won_gpu_seconds"`
	WorkedLater bool       `json:"worked_later" doc:"It worked after the time at which it would have been reclaimed."`
}
