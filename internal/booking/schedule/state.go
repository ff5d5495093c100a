package schedule

import (
	"fmt"
	"slices"

	"github.com/berth-gpu/berth/internal/core/planner"
)

// State is where a booking is in its life.
type State string

// The states.
const (
	PendingApproval State = "pending_approval"
	Scheduled       State = "scheduled"
	Queued          State = "queued"
	Active          State = "active"
	Ended           State = "ended"
	Cancelled       State = "cancelled"
	Rejected        State = "rejected"
)

// States lists them in the order of a booking's life.
var States = []State{PendingApproval, Scheduled, Queued, Active, Ended, Cancelled, Rejected}

// moves is the one table of which state may follow which.
var moves = map[State][]State{
	PendingApproval: {Scheduled, Queued, Rejected, Cancelled},
	Scheduled:       {Active, Cancelled},
	// A queued booking is scheduled by being given a start, and ended by being released after an interruption.
	Queued: {Scheduled, Active, Cancelled, Ended},
	Active: {Queued, Ended},
}

// Over reports whether nothing can follow s.
func (s State) Over() bool { return len(moves[s]) == 0 }

func (s State) moveTo(next State) (State, error) {
	if next != s && !slices.Contains(moves[s], next) {
		return s, fmt.Errorf("a booking that is %s cannot become %s", s, next)
	}
	return next, nil
}

// stateAfter is the state that an event leads to.
func stateAfter(s State, kind planner.EventKind) State {
	switch kind {
	case planner.Started, planner.Borrowed:
		return Active
	case planner.Interrupted, planner.Approved:
		return Queued
	case planner.Ended:
		return Ended
	case planner.Cancelled, planner.Lapsed:
		return Cancelled
	case planner.Rejected:
		return Rejected
	default:
		return s
	}
}

// WaitingState is the state of a request that has never run.
func WaitingState(r planner.Request) State {
	switch {
	case r.PendingUntil != 0:
		return PendingApproval
	case r.Start == 0:
		return Queued
	default:
		return Scheduled
	}
}
