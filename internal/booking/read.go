package booking

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/internal/booking/approval"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
)

// Filter picks bookings. An empty field picks all.
type Filter struct {
	States            []schedule.State
	Team, Pool        string
	OwnerID, SeriesID int64
}

// Get returns one booking. Everyone who is signed in sees who holds what.
func (b *Bookings) Get(ctx context.Context, actor access.Actor, id int64) (Booking, error) {
	if err := b.prepareRead(ctx, actor); err != nil {
		return Booking{}, err
	}
	return get(ctx, b.db, actor, id)
}

// List returns up to limit bookings, newest first, from below the id before
// (zero for the newest). If there are more, next is where they begin.
func (b *Bookings) List(ctx context.Context, actor access.Actor, filter Filter, before int64, limit int) (page []Booking, next int64, err error) {
	if err := b.prepareRead(ctx, actor); err != nil {
		return nil, 0, err
	}
	params := bookingdb.BookingIDsParams{States: []string{}, OwnerID: filter.OwnerID, SeriesID: filter.SeriesID, BeforeID: before, RowLimit: int64(limit) + 1}
	for _, state := range filter.States {
		state = schedule.State(strings.ToLower(strings.TrimSpace(string(state))))
		if !slices.Contains(schedule.States, state) {
			return nil, 0, problem.Field("state", "there is no state %q; try pending_approval, scheduled, queued, active, ended, cancelled or rejected", state)
		}
		params.States = append(params.States, string(state))
	}
	if params.TeamID, params.PoolID, err = b.lookUp(ctx, filter); err != nil {
		return nil, 0, err
	}
	ids, err := bookingdb.New(b.db).BookingIDs(ctx, params)
	if err != nil {
		return nil, 0, fmt.Errorf("list bookings: %w", err)
	}
	if len(ids) > limit {
		ids, next = ids[:limit], ids[limit-1]
	}
	page, err = Load(ctx, b.db, actor, ids)
	return page, next, err
}

// Place is a queued booking and where it stands in its pool's queue, by expected start.
type Place struct {
	Booking
	// Place counts from 1, among Waiting.
	Place, Waiting int
}

// Queue returns the queued bookings that the filter's team and pool pick, soonest first.
func (b *Bookings) Queue(ctx context.Context, actor access.Actor, filter Filter, offset, limit int) ([]Place, error) {
	if err := b.prepareRead(ctx, actor); err != nil {
		return nil, err
	}
	teamID, poolID, err := b.lookUp(ctx, filter)
	if err != nil {
		return nil, err
	}
	params := bookingdb.QueueParams{TeamID: teamID, PoolID: poolID, RowOffset: int64(offset), RowLimit: int64(limit)}
	if teamID == 0 {
		params.Front = new(int64(offset + limit))
	}
	rows, err := bookingdb.New(b.db).Queue(ctx, params)
	if err != nil {
		return nil, fmt.Errorf("load the queue: %w", err)
	}
	ids := make([]int64, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
	}
	bookings, err := Load(ctx, b.db, actor, ids)
	places := make([]Place, len(bookings))
	for i, booking := range bookings {
		places[i] = Place{booking, int(rows[i].Place), int(rows[i].Waiting)}
	}
	return places, err
}

// PlaceOf says where a booking stands. The place is zero unless it is queued.
func (b *Bookings) PlaceOf(ctx context.Context, actor access.Actor, booking Booking) (Place, error) {
	if err := b.prepareRead(ctx, actor); err != nil || booking.State != schedule.Queued {
		return Place{Booking: booking}, err
	}
	row, err := bookingdb.New(b.db).Place(ctx, booking.ExpectedStart, booking.ID, booking.PoolID)
	if err != nil {
		return Place{}, fmt.Errorf("find the booking's place: %w", err)
	}
	return Place{booking, int(row.Place), int(row.Waiting)}, nil
}

func (b *Bookings) prepareRead(ctx context.Context, actor access.Actor) error {
	if err := b.db.Check(ctx, actor, "booking.read", actor.RequireViewer()); err != nil {
		return err
	}
	return b.schedule.CatchUp(ctx)
}

func (b *Bookings) lookUp(ctx context.Context, filter Filter) (teamID, poolID int64, err error) {
	var team org.Team
	var pool fleet.Pool
	if filter.Team != "" {
		team, err = org.FindTeam(ctx, b.db, filter.Team)
	}
	if filter.Pool != "" && err == nil {
		pool, err = fleet.FindPool(ctx, b.db, filter.Pool)
	}
	return team.ID, pool.ID, err
}

func get(ctx context.Context, db bookingdb.DBTX, actor access.Actor, id int64) (Booking, error) {
	bookings, err := Load(ctx, db, actor, []int64{id})
	if err != nil {
		return Booking{}, err
	}
	if len(bookings) == 0 {
		return Booking{}, problem.New(problem.NotFound, "There is no booking %d.", id)
	}
	return bookings[0], nil
}

// Load returns those of the bookings that exist, in the order of ids. It is for
// features that have checked the actor themselves.
func Load(ctx context.Context, db bookingdb.DBTX, actor access.Actor, ids []int64) ([]Booking, error) {
	rows, err := loadRows(ctx, db, ids)
	if err != nil {
		return nil, err
	}
	approvals, err := approval.Newest(ctx, db, actor, ids)
	if err != nil {
		return nil, err
	}
	var bookings []Booking
	for _, id := range ids {
		if rows[id] == nil {
			continue
		}
		b, err := rows.booking(id, actor)
		if err != nil {
			return nil, err
		}
		b.Approval = approvals[id]
		bookings = append(bookings, b)
	}
	return bookings, nil
}

// placedRows are bookings as they are stored, by id, before they are worded for anybody.
type placedRows map[int64]*placedRow

type placedRow struct {
	bookingdb.BookingsRow
	placement []Placement
}

func loadRows(ctx context.Context, db bookingdb.DBTX, ids []int64) (placedRows, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	q := bookingdb.New(db)
	rows, err := q.Bookings(ctx, ids)
	if err != nil {
		return nil, fmt.Errorf("load bookings: %w", err)
	}
	byID := make(placedRows, len(rows))
	for _, row := range rows {
		byID[row.Booking.ID] = &placedRow{BookingsRow: row}
	}
	gpus, err := q.Placements(ctx, ids)
	if err != nil {
		return nil, fmt.Errorf("load placements: %w", err)
	}
	for _, gpu := range gpus {
		b := byID[gpu.BookingID]
		if b == nil {
			// It was made between the two queries.
			continue
		}
		if len(b.placement) == 0 || b.placement[len(b.placement)-1].Node != gpu.Node {
			b.placement = append(b.placement, Placement{Node: gpu.Node})
		}
		on := &b.placement[len(b.placement)-1]
		on.GPUs = append(on.GPUs, GPU{ID: gpu.GPUID, UUID: gpu.UUID, Index: gpu.Index, Troubled: gpu.Troubled})
	}
	return byID, nil
}

// booking lacks its Approval.
func (rows placedRows) booking(id int64, actor access.Actor) (Booking, error) {
	b, err := bookingFrom(rows[id].BookingsRow, actor)
	b.Placement = rows[id].placement
	return b, err
}

func bookingFrom(joined bookingdb.BookingsRow, actor access.Actor) (Booking, error) {
	row := joined.Booking
	b := Booking{
		ID: row.ID, State: schedule.State(row.State), Name: row.Name, Project: row.Project, Workload: Workload(row.Workload), CreatedAt: row.CreatedAt,
		OwnerID: row.OwnerID, TeamID: row.TeamID, PoolID: row.PoolID,
		Owner: joined.Owner, Team: joined.Team, Pool: joined.Pool, Class: joined.Class,
		GPUs: row.GPUs, Duration: period.Open, FixedStart: row.FixedStart, StartEarly: schedule.Early(row.StartEarly),
		Interruptible: row.Interruptible, Borrowed: row.Borrowed, Resumes: row.Resumes,
		Start: row.FirstStarted, End: row.EndsAt, PromisedStart: row.PromisedStart, Overtime: row.Overtime,
		Colleagues: joined.Colleagues, CheckpointSignal: row.CheckpointSignal,
		Noticed: joined.Noticed, Result: Result{Outcome(row.Outcome), row.ExitCode},
		SeriesID: *cmp.Or(row.SeriesID, new(int64)), Replaces: *cmp.Or(row.ReplacesID, new(int64)), ReplacedBy: joined.ReplacedBy,
	}
	wish, err := schedule.DecodeWish(row.Wish)
	if err != nil {
		return b, fmt.Errorf("load booking %d: %w", b.ID, err)
	}
	b.Wish, b.Used = wish.Wish, time.Duration(row.UsedS)*time.Second
	if row.DurationS != nil {
		b.Duration = time.Duration(*row.DurationS) * time.Second
	}
	switch b.State {
	case schedule.PendingApproval, schedule.Scheduled, schedule.Queued:
		return b, b.setWaiting(row, actor)
	case schedule.Cancelled, schedule.Rejected:
		b.End, b.PromisedStart = nil, nil
	default:
	}
	return b, nil
}

func (b *Booking) setWaiting(row bookingdb.Booking, actor access.Actor) error {
	b.ExpectedStart = cmp.Or(row.ExpectedStart, row.PromisedStart)
	if row.PromisedStart != nil && row.PromisedStart.Before(*b.ExpectedStart) {
		b.ExpectedStart = row.PromisedStart
	}
	b.Start = cmp.Or(row.PromisedStart, row.ExpectedStart)
	if b.End == nil && b.Start != nil && b.Duration != period.Open {
		b.End = new(b.Start.Add(b.Duration - b.Used))
	}
	if row.Reason == nil {
		return nil
	}
	var reason planner.Reason
	if err := json.Unmarshal(row.Reason, &reason); err != nil {
		return fmt.Errorf("decode the reason of booking %d: %w", b.ID, err)
	}
	b.Reason = new(b.scene(actor).explain(reason))
	return nil
}

func (b Booking) scene(actor access.Actor) scene {
	return scene{team: b.Team, pool: b.Pool, zone: actor.Zone}
}
