package schedule

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/scheduledb"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/site/org"
)

// Plan is a pool's plan, with what the database holds of it.
type Plan struct {
	*planner.Plan
	poolID, version int64
	stored          map[planner.BookingID]*stored
	borrowing       map[planner.TeamID]planner.Borrowing
}

// stored is a booking's row and claims as they were loaded.
type stored struct {
	planner.Booking
	state                       State
	firstStarted, promisedStart *time.Time
}

// Book enters a request whose row has just been inserted.
func (p *Plan) Book(r planner.Request) *planner.Reason {
	p.stored[r.ID] = &stored{state: WaitingState(r)}
	return p.Plan.Book(r)
}

func load(ctx context.Context, db scheduledb.DBTX, poolID int64, now time.Time) (*Plan, error) {
	q := scheduledb.New(db)
	row, err := q.Plan(ctx, poolID)
	if err != nil && !change.IsMissing(err) {
		return nil, fmt.Errorf("load the plan: %w", err)
	}
	plan := &Plan{poolID: poolID, version: row.Version, borrowing: map[planner.TeamID]planner.Borrowing{}}
	bookings, err := plan.loadBookings(ctx, q)
	if err != nil {
		return nil, err
	}
	pool, err := loadPool(ctx, db, poolID)
	if err != nil {
		return nil, err
	}
	for _, team := range pool.Teams {
		plan.borrowing[team.ID] = team.Borrowing
	}
	plan.Plan = planner.New(pool, bookings, max(0, planner.At(row.PlannedAt)))
	plan.Advance(planner.At(now))
	return plan, nil
}

func (p *Plan) loadBookings(ctx context.Context, q *scheduledb.Queries) ([]planner.Booking, error) {
	rows, err := q.LiveBookings(ctx, p.poolID)
	if err != nil {
		return nil, fmt.Errorf("load bookings: %w", err)
	}
	p.stored = make(map[planner.BookingID]*stored, len(rows))
	for _, row := range rows {
		booking, err := bookingFrom(row)
		if err != nil {
			return nil, err
		}
		p.stored[booking.ID] = &stored{booking, State(row.State), row.FirstStarted, row.PromisedStart}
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
		Class: planner.Class{Rank: row.Rank, NoPromise: !row.Promise, Overtakes: row.Overtakes},
		GPUs:  row.GPUs, Duration: planner.Open, Early: Early(row.StartEarly).ToPlanner(), Zone: zone,
		Interruptible: row.Interruptible, Overtime: row.Overtime,
	}
	if row.ByPerson {
		r.Person = planner.PersonID(row.OwnerID)
	}
	if row.DurationS != nil {
		r.Duration = planner.Seconds(*row.DurationS)
	}
	if row.FixedStart != nil {
		r.Start = planner.At(*row.FixedStart)
	}
	return planner.Booking{Request: r, Used: planner.Seconds(row.UsedS), Resumes: row.Resumes}, nil
}

func loadPool(ctx context.Context, db scheduledb.DBTX, poolID int64) (planner.Pool, error) {
	q := scheduledb.New(db)
	pool := planner.Pool{Rules: planner.DefaultRules()}
	settings, err := org.LoadSettings(ctx, db)
	if err != nil {
		return pool, err
	}
	pool.Rules.WaitingPromises = settings.WaitingPromises

	gpus, err := q.PoolGPUs(ctx, poolID)
	if err != nil {
		return pool, fmt.Errorf("load GPUs: %w", err)
	}
	for _, row := range gpus {
		if len(pool.Nodes) == 0 || pool.Nodes[len(pool.Nodes)-1].ID != planner.NodeID(row.NodeID) {
			pool.Nodes = append(pool.Nodes, planner.Node{ID: planner.NodeID(row.NodeID)})
		}
		node := &pool.Nodes[len(pool.Nodes)-1]
		node.GPUs = append(node.GPUs, planner.GPU{ID: planner.GPUID(row.ID), Outage: outageOf(row)})
	}

	teams, err := q.PoolTeams(ctx, poolID)
	if err != nil {
		return pool, fmt.Errorf("load quotas: %w", err)
	}
	unlimited := planner.Unlimited
	for _, row := range teams {
		pool.Teams = append(pool.Teams, planner.Team{
			ID:          planner.TeamID(row.ID),
			Quota:       *cmp.Or(row.Quota, row.DefaultQuota, &unlimited),
			BorrowLimit: *cmp.Or(row.BorrowLimit, &unlimited),
			Borrowing:   planner.Borrowing{GPUSeconds: row.BorrowedSeconds, At: planner.At(row.BorrowedAt)},
		})
	}
	return pool, nil
}

func outageOf(gpu scheduledb.PoolGPUsRow) planner.Outage {
	switch {
	case gpu.Retired:
		return planner.Retired
	case gpu.Failed:
		return planner.Failed
	case gpu.Silent:
		return planner.Silent
	}
	return planner.InService
}
