package booking

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/internal/booking/approval"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
)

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
