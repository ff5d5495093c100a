package wire

import "time"

// OfferRequest asks by need, not by pool.
type OfferRequest struct {
	BookingRequest
	MinMemoryGB int `json:"min_memory_gb,omitempty" example:"40" doc:"The least memory of each GPU."`
}

// Offer is one pool's answer to an OfferRequest. It has a quote or a refusal.
type Offer struct {
	Pool      string         `json:"pool"`
	MemoryMiB int64          `json:"memory_mib"`
	Request   BookingRequest `json:"request" doc:"Can be sent as it is."`
	Quote     *Quote         `json:"quote,omitempty"`
	Refusal   *Reason        `json:"refusal,omitempty"`
}

// SeriesRequest asks for a repeating booking. Its start is the first occurrence's.
type SeriesRequest struct {
	BookingRequest
	Repeat Repeat `json:"repeat"`
}

// Repeat says how a booking recurs.
type Repeat struct {
	Every       string `json:"every" example:"week" doc:"day or week."`
	Until       string `json:"until" example:"2026-03-10" doc:"The last date, included."`
	Timezone    string `json:"timezone,omitempty" doc:"In which the time of day stays the same; by default the owner's."`
	SkipClashes bool   `json:"skip_clashes,omitempty" doc:"Book the rest if some occurrences do not fit."`
}

// Series is a repeating booking.
type Series struct {
	ID       string    `json:"id"`
	Repeat   Repeat    `json:"repeat"`
	Bookings []Booking `json:"bookings" nullable:"false"`
	Skipped  []Clash   `json:"skipped,omitempty" doc:"When it is made: the occurrences that were left out."`
}

// Clash is an occurrence that does not fit.
type Clash struct {
	Start  time.Time `json:"start"`
	Reason Reason    `json:"reason"`
}

// Target is what maintenance is on. Exactly one field is given.
type Target struct {
	Pool    string `json:"pool,omitempty"`
	Node    string `json:"node,omitempty"`
	GPUUUID string `json:"gpu_uuid,omitempty"`
}

// MaintenanceRequest asks for a cordon or a window.
type MaintenanceRequest struct {
	Kind string `json:"kind" enum:"cordon,window"`
	Target
	Start    *time.Time `json:"start,omitempty" doc:"A window's. It is put off if a run needs notice."`
	Duration string     `json:"duration,omitempty" doc:"A window's."`
	Reason   string     `json:"reason,omitempty"`
}

// Maintenance is a cordon or a window.
type Maintenance struct {
	ID   string `json:"id,omitempty" doc:"Absent in a dry run."`
	Kind string `json:"kind" enum:"cordon,window"`
	Target
	Start     time.Time  `json:"start"`
	End       *time.Time `json:"end" doc:"Null for a cordon."`
	Reason    string     `json:"reason"`
	CreatedBy string     `json:"created_by"`
	Effects   []Effect   `json:"effects,omitzero" doc:"When it is made: what it does to bookings."`
}

// Effect is what a change does to one booking.
type Effect struct {
	BookingID string `json:"booking_id"`
	Owner     string `json:"owner"`
	Team      string `json:"team"`
	Kind      string `json:"kind" enum:"stopped,delayed,replaced,at_risk,moved,runs_on,stands,unpromised"`
	Text      string `json:"text"`
}

// Class is a priority.
type Class struct {
	Name            string  `json:"name"`
	Rank            int     `json:"rank" doc:"Higher goes first."`
	PriceFactor     string  `json:"price_factor"`
	LongestDuration *string `json:"longest_duration" doc:"Null: any."`
	Promise         bool    `json:"promise"`
	Overtakes       bool    `json:"overtakes"`
	OpenEnded       bool    `json:"open_ended"`
	Exempt          bool    `json:"exempt_from_reclaim"`
	Restricted      bool    `json:"restricted" doc:"Whether it is only for teams that it is granted to."`
}

// Demand is the requests to one pool that one cause refused, or made wait.
type Demand struct {
	Pool      string `json:"pool"`
	Outcome   string `json:"outcome" enum:"refused,delayed"`
	Cause     string `json:"cause"`
	Requests  int    `json:"requests"`
	GPUHours  string `json:"gpu_hours" doc:"What they asked for."`
	MeanWaitS int64  `json:"mean_wait_s" doc:"Of delayed ones: up to their start, their cancelling, or now."`
}

// Message is one entry of a person's inbox.
type Message struct {
	ID    string    `json:"id"`
	At    time.Time `json:"at"`
	Kind  string    `json:"kind"`
	Title string    `json:"title"`
	Body  string    `json:"body"`
	Link  string    `json:"link" doc:"A path in the portal."`
	Read  bool      `json:"read"`
}
