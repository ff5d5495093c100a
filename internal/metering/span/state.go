package span

import (
	"slices"

	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/usage"
)

// State is what a GPU is doing during a span.
type State string

// The states, in the order in which they are tried.
const (
	Maintenance State = "maintenance"
	Failed      State = "failed"
	Unknown     State = "unknown"
	Occupied    State = "occupied"
	Busy        State = "busy"
	Idle        State = "idle"
	Unbooked    State = "unbooked"
	Free        State = "free"
)

// States lists them all.
var States = []State{Maintenance, Failed, Unknown, Occupied, Busy, Idle, Unbooked, Free}

// Cause is why a GPU is in its state. That of Failed is the fault, in the
// agent's words, and Busy has none.
type Cause string

// The causes, by state.
const (
	InWindow Cause = "window"
	Cordoned Cause = "cordon"

	NoReport Cause = "no_report"
	NodeDown Cause = "node_down"

	// Overrun is a cause of both Occupied and Unbooked.
	Overrun   Cause = "overrun"
	Intruder  Cause = "intruder"
	WalkUp    Cause = "walk_up"
	NoBooking Cause = "no_booking"

	NeverStarted  Cause = "never_started"
	FinishedEarly Cause = "finished_early"
	HoldingMemory Cause = "holding_memory"
	Starved       Cause = "starved"

	NoDemand Cause = "no_demand"
	Stranded Cause = "stranded"
	HeldBack Cause = "held_back"
)

// StarvedIOWait is the node's I/O wait, in percent, from which an idle process is taken to be waiting for its input.
const StarvedIOWait = 20

// moment is all that decides a GPU's state at an instant.
type moment struct {
	// reading is nil if no report covers it.
	reading   *usage.Reading
	processes []Process
	// holder is nil if nobody holds it. used says that the holder has had work on it before.
	holder *run
	used   bool

	window, cordoned, down, walkUp bool
	pressure                       Cause
	workingPercent                 int
}

// verdict is a state with its cause and who pays for it.
type verdict struct {
	State State
	Cause Cause
	// PayingID is a booking's. Without it, Users pay for Occupied and Unbooked time, and nobody for any other.
	PayingID int64
	Users    fleet.Users
}

// judge picks the first state that fits.
func (m moment) judge() verdict {
	r := m.reading
	switch {
	case m.window:
		return m.as(Maintenance, InWindow, 0)
	case m.cordoned && m.holder == nil:
		return m.as(Maintenance, Cordoned, 0)
	case r != nil && r.Failed:
		return m.as(Failed, Cause(r.Fault), 0)
	case r == nil && m.down:
		return m.as(Unknown, NodeDown, 0)
	case r == nil || r.Utilization == nil && r.Processes == nil:
		return m.as(Unknown, NoReport, m.holderID())
	case m.holder != nil:
		return m.judgeHeld()
	case len(m.processes) == 0:
		return m.as(Free, m.pressure, 0)
	case m.walkUp:
		return m.as(Unbooked, WalkUp, 0)
	}
	return m.strangers(Unbooked, NoBooking)
}

func (m moment) judgeHeld() verdict {
	r, inUse := m.reading, len(m.processes) > 0
	switch {
	case inUse && !slices.ContainsFunc(m.processes, func(p Process) bool { return p.Role == Holders }):
		return m.strangers(Occupied, Intruder)
	case r.Utilization == nil && inUse, r.Utilization != nil && *r.Utilization >= float32(m.workingPercent):
		return m.as(Busy, "", m.holderID())
	case inUse && r.IOWaitPercent != nil && *r.IOWaitPercent >= StarvedIOWait:
		return m.as(Idle, Starved, m.holderID())
	case inUse:
		return m.as(Idle, HoldingMemory, m.holderID())
	case m.used:
		return m.as(Idle, FinishedEarly, m.holderID())
	}
	return m.as(Idle, NeverStarted, m.holderID())
}

// strangers is the verdict on processes none of which is a holder's. A booking
// that overruns pays for all of them, since it had the GPU in use anyway.
func (m moment) strangers(state State, otherwise Cause) verdict {
	var overrun int64
	for _, p := range m.processes {
		overrun = max(overrun, p.OverrunID)
	}
	if overrun != 0 {
		return m.as(state, Overrun, overrun)
	}
	return m.as(state, otherwise, 0)
}

func (m moment) as(state State, cause Cause, payingID int64) verdict {
	names := make([]string, len(m.processes))
	for i, p := range m.processes {
		names[i] = fleet.UserOf(p.Process)
	}
	return verdict{state, cause, payingID, fleet.UsersNamed(names)}
}

func (m moment) holderID() int64 {
	if m.holder == nil {
		return 0
	}
	return m.holder.bookingID
}

// showsUse reports whether the holder has had work on the GPU, if v is the verdict.
func (v verdict) showsUse() bool {
	return v.State == Busy || v.State == Idle && v.Cause != NeverStarted
}
