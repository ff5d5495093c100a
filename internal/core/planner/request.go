package planner

import "time"

// Request is what a booking asks for.
type Request struct {
	ID   BookingID
	Team TeamID
	// Person is zero for automation, which the limits on people do not bind.
	Person PersonID
	// Users are those whose processes are at home on its GPUs.
	Users    []PersonID
	Class    Class
	GPUs     int
	Duration Seconds
	// Start is zero for as soon as possible.
	Start Time
	Wish  Wish

	Early Early
	// Zone is the owner's. It is needed only with EarlyByDay.
	Zone *time.Location

	Interruptible bool
	// Supervised says that a supervisor stops the work on notice, on any node.
	Supervised bool
	// Banned says that its owner may start no borrowed run for now.
	Banned bool
	// Overtime says that the booking ends, and does not wait, when it loses its GPUs.
	Overtime bool
	// PendingUntil, unless it is zero, says that the booking waits for approval, and lapses then.
	PendingUntil Time
}

// Class is the planner's part of a priority class.
type Class struct {
	// Rank orders classes; higher goes first.
	Rank int
	// NoPromise classes only ever borrow.
	NoPromise bool
	// Overtakes lets a request push back waiting promises of lower rank.
	Overtakes bool
	// AlwaysOn classes are for services, which get a replacement before they lose their GPUs.
	AlwaysOn bool
}

// The classes of a new portal, and of a replay.
var (
	Urgent     = Class{Rank: 40, Overtakes: true}
	Production = Class{Rank: 30, AlwaysOn: true}
	Standard   = Class{Rank: 20}
	Spot       = Class{Rank: 10, NoPromise: true}
)

// Wish narrows where a booking may run.
type Wish struct {
	WholeNodes bool
	Nodes      []NodeID
	// GPUs, if given, are all of the booking's GPUs.
	GPUs    []GPUID
	Labels  Labels
	MinCUDA int
}

func (w Wish) isZero() bool {
	return !w.WholeNodes && len(w.Nodes)+len(w.GPUs)+len(w.Labels)+w.MinCUDA == 0
}

// Early says when a booking may start ahead of its promise.
type Early uint8

// The owner's choices.
const (
	EarlyAlways Early = iota
	EarlyByDay
	EarlyNever
)

// Booking is a request and how far it has come.
type Booking struct {
	Request
	// Used is the part of Duration that finished runs have served.
	Used Seconds
	// Resumes says that it has been interrupted, and so waits as soon as possible.
	Resumes bool
	// Replaced says that another booking is to take over from it.
	Replaced bool
	// Promise is a reservation that the booking has not taken up yet.
	Promise *Promise
	// Run is what it holds now. A run that is not borrowed is its own promise.
	Run *Run
}

// Promise is the GPUs and interval reserved for a booking.
type Promise struct {
	Start, End Time
	GPUs       []GPUID
}

// Run is an interval in which a booking holds GPUs.
type Run struct {
	Start, End Time
	GPUs       []GPUID
	Borrowed   bool
	// Noticed says that the holder has been told of an interruption at End.
	Noticed bool
}

// Changes is what has happened in a Plan since it was last asked.
type Changes struct {
	// Bookings are those still in the plan that may have changed, by id.
	Bookings []Booking
	// Runs are those that have finished. One may be empty.
	Runs   []FinishedRun
	Events []Event
}

// FinishedRun is a run with its real end.
type FinishedRun struct {
	Booking BookingID
	Run
}

// Event is something that happened to a booking, and that its owner may care about.
type Event struct {
	At      Time
	Booking BookingID
	Kind    EventKind
	// Was and Is are the promised start before and after, or with Noticed the
	// run's end. Zero stands for none.
	Was, Is Time
	// Cause is set for Broken.
	Cause BreakCause
	// Lost is, with Interrupted, the work that must be redone.
	Lost Seconds
}

// EventKind is the sort of an Event.
type EventKind string

// The kinds of event. Ended, Cancelled, Rejected and Lapsed take a booking out of the plan.
const (
	Promised    EventKind = "promised"
	MovedUp     EventKind = "moved_up"
	Relocated   EventKind = "relocated"
	Broken      EventKind = "promise_broken"
	Started     EventKind = "started"
	Borrowed    EventKind = "borrowed"
	TurnedFirm  EventKind = "turned_firm"
	Noticed     EventKind = "noticed"
	Reprieved   EventKind = "reprieved"
	Interrupted EventKind = "interrupted"
	Ended       EventKind = "ended"
	Cancelled   EventKind = "cancelled"
	Replaced    EventKind = "replaced"
	Approved    EventKind = "approved"
	Rejected    EventKind = "rejected"
	Lapsed      EventKind = "lapsed"
)

// BreakCause is why a promise got later without its owner's asking.
type BreakCause string

// The only causes there are.
const (
	LostHardware BreakCause = "lost_hardware"
	Maintenance  BreakCause = "maintenance"
	Overtaken    BreakCause = "overtaken"
)
