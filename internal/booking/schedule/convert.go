package schedule

import (
	"time"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
)

// Early says when a booking may start ahead of its promise.
type Early string

// The owner's choices.
const (
	EarlyAlways  Early = "always"
	EarlyDaytime Early = "daytime"
	EarlyNever   Early = "never"
)

// ToPlanner is e as the planner knows it.
func (e Early) ToPlanner() planner.Early {
	switch e {
	case EarlyDaytime:
		return planner.EarlyByDay
	case EarlyNever:
		return planner.EarlyNever
	default:
		return planner.EarlyAlways
	}
}

// IDs converts a list of ids between the database's type and the planner's.
func IDs[To, From ~int64](from []From) []To {
	ids := make([]To, len(from))
	for i, id := range from {
		ids[i] = To(id)
	}
	return ids
}

// Seconds is d as the planner knows it.
func Seconds(d time.Duration) planner.Seconds {
	if d == period.Open {
		return planner.Open
	}
	return planner.Seconds(d / time.Second)
}

// Duration is the opposite of Seconds.
func Duration(s planner.Seconds) time.Duration {
	if s == planner.Open {
		return period.Open
	}
	return time.Duration(s) * time.Second
}

// StoredSeconds is s as a column has it: null if it is open-ended.
func StoredSeconds(s planner.Seconds) *int64 {
	if s == planner.Open {
		return nil
	}
	return new(int64(s))
}

// TimeOrNil is nil for the planner's two ways of saying "no such time".
func TimeOrNil(t planner.Time) *time.Time {
	if t == 0 || t == planner.Forever {
		return nil
	}
	return new(t.UTC())
}
