package schedule

import (
	"context"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/scheduledb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// Plan is a pool's plan at one instant, for one use.
type Plan struct {
	*planner.Plan
	// Settings and Bans are those that the plan was made with.
	Bans     policy.Bans
	Settings org.Settings

	// from is nil in a copy, which cannot be saved.
	from *replica
	// entered stands in for the stored bookings that are new, or that someone is acting on.
	entered map[planner.BookingID]*stored
}

// stored is a booking's row and claims as they were loaded.
type stored struct {
	planner.Booking
	state                       State
	firstStarted, promisedStart *time.Time
	ownerID                     int64
	name                        string
	// watched says that its owner is looking on, and needs no message about what happens now.
	watched bool
	// actedOnBy names whoever is changing it in its owner's place.
	actedOnBy string
	// requestID is that of the request that made it, since several may share a transaction.
	requestID string
	// inserted is what a new booking's row has from its Outset.
	inserted *scheduledb.UpdateBookingsParams
}

func (p *Plan) stored(id planner.BookingID) *stored {
	if b := p.entered[id]; b != nil {
		return b
	}
	return p.from.bookings[id]
}

// Enter books a request whose row is inserted before Save.
func (p *Plan) Enter(ctx context.Context, r planner.Request) *planner.Reason {
	p.entered[r.ID] = &stored{state: WaitingState(r), watched: true, requestID: change.RequestID(ctx)}
	return p.Book(r)
}

// ActOn says who is changing a booking. Its owner is told only of what others do.
func (p *Plan) ActOn(id planner.BookingID, actor access.Actor) {
	if p.stored(id) == nil {
		return
	}
	b := *p.stored(id)
	b.watched = b.ownerID == actor.ID
	if _, live := p.Booking(id); live && !b.watched && actor.IsPrincipal() {
		b.actedOnBy = actor.Name
	}
	p.entered[id] = &b
}

// Copy is the plan as it stands, for trying things out beside it.
func (p *Plan) Copy() *Plan {
	return &Plan{Plan: p.Plan.Copy(), Bans: p.Bans, Settings: p.Settings}
}
