// Package booking is a booking's life as people see it: quote, create, edit,
// release, and look. What starts when is the schedule's business.
package booking

import (
	"slices"
	"strconv"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/approval"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// Bookings has the operations on bookings.
type Bookings struct {
	db       *change.DB
	schedule *schedule.Schedule
	lines    *lines
}

// New makes a Bookings.
func New(db *change.DB) *Bookings {
	return &Bookings{db: db, schedule: schedule.New(db), lines: &lines{byPool: map[int64]*line{}}}
}

// Booking is one request for GPUs, and what became of it.
type Booking struct {
	ID                       int64
	State                    schedule.State
	Name, Project            string
	OwnerID, TeamID, PoolID  int64
	Owner, Team, Pool, Class string
	Workload                 Workload
	CreatedAt                time.Time

	GPUs int
	// Duration is period.Open if there is no end.
	Duration time.Duration
	// Used is the part of Duration that it had in runs that were interrupted.
	Used time.Duration
	// FixedStart is nil for as soon as possible.
	FixedStart    *time.Time
	StartEarly    schedule.Early
	Interruptible bool
	// Overtime says that it goes on as a borrower when its promise ends, until the GPUs are needed.
	Overtime bool
	Wish     schedule.Wish
	// Colleagues may use its GPUs too.
	Colleagues []string
	// CheckpointSignal is empty for none.
	CheckpointSignal string
	// These are zero if it is of no series, replaces nothing, or has no replacement.
	SeriesID, Replaces, ReplacedBy int64

	// Start and End are real, or planned now; nil if there is none, or none in sight.
	Start, End *time.Time
	// PromisedStart is nil without a promise.
	PromisedStart *time.Time
	// ExpectedStart and Reason are set while it waits. The estimate is never later than the promise.
	ExpectedStart *time.Time
	Reason        *Reason
	Borrowed      bool
	// Noticed says that its run will be cut at End.
	Noticed bool
	Result  Result
	// Resumes says that it has been interrupted.
	Resumes   bool
	Placement []Placement
	// Approval is its latest request for one; nil if it never needed any.
	Approval *approval.Request
}

// Placement is a booking's GPUs on one node.
type Placement struct {
	Node string
	GPUs []GPU
}

// GPU is one of a booking's GPUs.
type GPU struct {
	ID    int64
	UUID  string
	Index int
	// Troubled says that it has failed, or that its node is silent.
	Troubled bool
}

// Title is the booking's name, or else its number.
func (b Booking) Title() string { return schedule.Title(b.ID, b.Name) }

// Troubled reports whether the booking runs on a GPU that has failed or gone
// silent, so that its owner may have it replaced.
func (b Booking) Troubled() bool {
	return b.State == schedule.Active && b.ReplacedBy == 0 && slices.ContainsFunc(b.Placement, func(on Placement) bool {
		return slices.ContainsFunc(on.GPUs, func(gpu GPU) bool { return gpu.Troubled })
	})
}

// HasRun reports whether the booking holds GPUs, or has held any.
func (b Booking) HasRun() bool {
	return b.State == schedule.Active || b.State == schedule.Ended || b.Resumes
}

// MayChange reports whether the actor may edit or release the booking.
func (b Booking) MayChange(actor access.Actor) bool {
	return actor.IsPrincipal() && actor.ID == b.OwnerID || actor.Leads(b.TeamID)
}

// RequireChanger admits those who may change the booking.
func (b Booking) RequireChanger(actor access.Actor) error {
	if err := actor.RequireViewer(); err != nil || b.MayChange(actor) {
		return err
	}
	return problem.New(problem.Forbidden, "Only its owner, a lead of the team %s or an admin may change this booking.", b.Team)
}

// ParseID reads a booking's id from a URL or a command line.
func ParseID(text string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil || id <= 0 {
		return 0, problem.New(problem.NotFound, "There is no booking %q.", text)
	}
	return id, nil
}
