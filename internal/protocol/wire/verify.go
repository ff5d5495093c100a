package wire

import "time"

// Verification is what the checks of the database have found, as of one instant.
type Verification struct {
	At         time.Time `json:"at"`
	Violations int64     `json:"violations" doc:"Of all checks together; 0 if the database is sound."`
	Checks     []Check   `json:"checks"`
	Bookings   int64     `json:"bookings" doc:"How many were read, as for the three below."`
	Runs       int64     `json:"runs"`
	Spans      int64     `json:"spans"`
	Charges    int64     `json:"charges"`
	DirtyGPUs  int64     `json:"dirty_gpus" doc:"GPUs whose latest spans wait for a sweep, and are not checked."`
	DirtyDays  int64     `json:"dirty_days" doc:"Days of a pool whose charges wait for a sweep, and are not checked."`
}

// Check is one rule that the database must keep.
type Check struct {
	Name       string   `json:"name"`
	Rule       string   `json:"rule"`
	Violations int64    `json:"violations"`
	Examples   []string `json:"examples,omitempty" doc:"The first few, in words."`
}
