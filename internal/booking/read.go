package booking

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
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

// Soonest returns up to limit of the bookings that are not over, in the order of their starts.
// It goes by the filter's states, team, pool and owner.
func (b *Bookings) Soonest(ctx context.Context, actor access.Actor, filter Filter, limit int) (_ []Booking, err error) {
	if err := b.prepareRead(ctx, actor); err != nil {
		return nil, err
	}
	params := bookingdb.SoonestParams{States: []string{}, OwnerID: filter.OwnerID, RowLimit: int64(limit)}
	for _, state := range filter.States {
		params.States = append(params.States, string(state))
	}
	if params.TeamID, params.PoolID, err = b.lookUp(ctx, filter); err != nil {
		return nil, err
	}
	ids, err := bookingdb.New(b.db).Soonest(ctx, params)
	if err != nil {
		return nil, fmt.Errorf("list the next bookings: %w", err)
	}
	return Load(ctx, b.db, actor, ids)
}
