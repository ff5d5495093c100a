package schedule

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/scheduledb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// Plan is a pool's plan, with what the database holds of it.
type Plan struct {
	*planner.Plan
	// Settings and Bans are those that the plan was made with.
	Bans            policy.Bans
	Settings        org.Settings
	poolID, version int64
	stored          map[planner.BookingID]*stored
	borrowing       map[planner.TeamID]planner.Borrowing
	// troubled says that some GPU is out of service.
	troubled bool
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
}

// Book enters a request whose row has just been inserted by its owner.
func (p *Plan) Book(r planner.Request) *planner.Reason {
	p.stored[r.ID] = &stored{state: WaitingState(r), watched: true}
	return p.Plan.Book(r)
}

// ActOn says who is changing a booking. Its owner is told only of what others do.
func (p *Plan) ActOn(id planner.BookingID, actor access.Actor) {
	if b := p.stored[id]; b != nil {
		b.watched = b.ownerID == actor.ID
		if _, live := p.Booking(id); live && !b.watched && actor.IsPrincipal() {
			b.actedOnBy = actor.Name
		}
	}
}

func load(ctx context.Context, db scheduledb.DBTX, poolID int64, now time.Time) (*Plan, error) {
	q := scheduledb.New(db)
	row, err := q.Plan(ctx, poolID)
	if err != nil && !change.IsMissing(err) {
		return nil, fmt.Errorf("load the plan: %w", err)
	}
	plan := &Plan{poolID: poolID, version: row.Version, borrowing: map[planner.TeamID]planner.Borrowing{}}
	plannedAt := max(0, planner.At(row.PlannedAt))
	bookings, err := plan.loadBookings(ctx, db, now)
	if err != nil {
		return nil, err
	}
	pool, err := plan.loadPool(ctx, db, plannedAt, planner.At(now))
	if err != nil {
		return nil, err
	}
	for _, team := range pool.Teams {
		plan.borrowing[team.ID] = team.Borrowing
	}
	plan.Plan = planner.New(pool, bookings, plannedAt)
	plan.Advance(planner.At(now))
	return plan, nil
}

func (p *Plan) loadBookings(ctx context.Context, db scheduledb.DBTX, now time.Time) ([]planner.Booking, error) {
	q := scheduledb.New(db)
	rows, err := q.LiveBookings(ctx, p.poolID)
	if err != nil {
		return nil, fmt.Errorf("load bookings: %w", err)
	}
	classes, err := policy.ListClasses(ctx, db)
	if err != nil {
		return nil, err
	}
	if p.Bans, err = policy.ListBans(ctx, db, now); err != nil {
		return nil, err
	}
	p.stored = make(map[planner.BookingID]*stored, len(rows))
	for _, row := range rows {
		booking, err := bookingFrom(row)
		if err != nil {
			return nil, err
		}
		booking.Class = classes[slices.IndexFunc(classes, func(c policy.Class) bool { return c.ID == row.ClassID })].ToPlanner()
		_, booking.Banned = p.Bans.Of(row.OwnerID)
		p.stored[booking.ID] = &stored{
			Booking: booking, state: State(row.State), firstStarted: row.FirstStarted, promisedStart: row.PromisedStart,
			ownerID: row.OwnerID, name: row.Name,
		}
	}

	promises, err := q.OpenPromises(ctx, p.poolID)
	if err != nil {
		return nil, fmt.Errorf("load promises: %w", err)
	}
	for _, row := range promises {
		p.stored[planner.BookingID(row.BookingID)].Promise = &planner.Promise{
			Start: planner.At(row.StartsAt), End: planner.At(row.EndsAt), GPUs: IDs[planner.GPUID](row.GPUIDs),
		}
	}
	runs, err := q.OpenRuns(ctx, p.poolID)
	if err != nil {
		return nil, fmt.Errorf("load runs: %w", err)
	}
	for _, row := range runs {
		p.stored[planner.BookingID(row.BookingID)].Run = &planner.Run{
			Start: planner.At(row.StartsAt), End: planner.At(row.EndsAt), GPUs: IDs[planner.GPUID](row.GPUIDs),
			Borrowed: row.Borrowed, Noticed: row.Noticed,
		}
	}

	bookings := make([]planner.Booking, len(rows))
	for i, row := range rows {
		bookings[i] = p.stored[planner.BookingID(row.ID)].Booking
	}
	return bookings, nil
}

func bookingFrom(row scheduledb.LiveBookingsRow) (planner.Booking, error) {
	zone, err := period.LoadZone(row.Timezone)
	if err != nil {
		return planner.Booking{}, fmt.Errorf("load booking %d: %w", row.ID, err)
	}
	r := planner.Request{
		ID: planner.BookingID(row.ID), Team: planner.TeamID(row.TeamID),
		GPUs: row.GPUs, Duration: planner.Open, Early: Early(row.StartEarly).ToPlanner(), Zone: zone,
		Interruptible: row.Interruptible, Overtime: row.Overtime, Supervised: row.Supervised, PendingUntil: planner.At(row.PendingUntil),
		Users: IDs[planner.PersonID](append(row.ColleagueIDs, row.OwnerID)),
	}
	wish, err := DecodeWish(row.Wish)
	if err != nil {
		return planner.Booking{}, fmt.Errorf("load booking %d: %w", row.ID, err)
	}
	r.Wish = wish.ToPlanner()
	if row.ByPerson {
		r.Person = planner.PersonID(row.OwnerID)
	}
	if row.DurationS != nil {
		r.Duration = planner.Seconds(*row.DurationS)
	}
	if row.FixedStart != nil {
		r.Start = planner.At(*row.FixedStart)
	}
	return planner.Booking{Request: r, Used: planner.Seconds(row.UsedS), Resumes: row.Resumes, Replaced: row.Replaced}, nil
}
