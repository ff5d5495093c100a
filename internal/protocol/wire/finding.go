package wire

import "time"

// Finding is a mismatch between the bookings and what the agents see.
type Finding struct {
	ID          string     `json:"id"`
	Kind        string     `json:"kind" enum:"unbooked,overrun,intruder,no_show,idle,silent_node,failing_gpu"`
	Node        string     `json:"node"`
	GPUUUID     *string    `json:"gpu_uuid" doc:"Null for a silent node; for an idle booking, its first GPU."`
	BookingID   *string    `json:"booking_id" doc:"For an overrun the booking that overruns; else the holder."`
	Since       time.Time  `json:"since"`
	ClosedAt    *time.Time `json:"closed_at"`
	Who         string     `json:"who,omitempty" doc:"Whose the process is, if that is known and the caller may see it."`
	Detail      string     `json:"detail,omitempty"`
	ReclaimFrom *time.Time `json:"reclaim_from,omitempty" doc:"When the booking may be reclaimed, if someone then waits for its GPUs."`
	KeepsLeft   *int       `json:"keeps_left,omitempty"`
}

// BookUse turns unbooked use into a booking.
type BookUse struct {
	Team     string `json:"team,omitempty" doc:"By default the caller's."`
	Duration string `json:"duration,omitempty" doc:"By default 4h."`
}

// UnmappedUser is a Unix user who has been on GPUs in the last 90 days, and is nobody's.
type UnmappedUser struct {
	UnixUser   string    `json:"unix_user"`
	GPUHours   string    `json:"gpu_hours"`
	LastSeenAt time.Time `json:"last_seen_at"`
}

// Mappings give Unix names to people, all or none.
type Mappings struct {
	Mappings []Mapping `json:"mappings"`
}

// Mapping gives a Unix name to a person.
type Mapping struct {
	UnixUser string `json:"unix_user"`
	Email    string `json:"email" doc:"The person, who need not have signed in yet."`
	Team     string `json:"team,omitempty" doc:"A team to add them to."`
}

// Ban keeps someone who has ignored a notice from borrowing.
type Ban struct {
	ID    string    `json:"id"`
	Name  string    `json:"name"`
	Until time.Time `json:"until"`
}
