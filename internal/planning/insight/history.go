package insight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/historydb"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
)

// MostEntries is how many runs, and how many health events, a History has at most.
const MostEntries = 50

// Subject is whose history is wanted. One field is set.
type Subject struct {
	Node, GPUUUID string
	BookingID     int64
}

// History is what some GPUs did during an interval.
type History struct {
	period.Interval
	// Points cut the interval into steps. The last may be shorter.
	Step   time.Duration
	Points []Point
	// Lanes are in physical order.
	Lanes []Lane
	// Runs and Events are newest first.
	Runs   []Run
	Events []HealthEvent
}

// Lane is one GPU, and its states. A step is given to the state that took most of it.
type Lane struct {
	UUID, Node, Model string
	Index             int
	MemoryMiB         *int64
	Stretches         []Stretch
}

// Stretch is a time in one state.
type Stretch struct {
	period.Interval
	State span.State
	Cause span.Cause
}

// Run is the time in which a booking held some of the GPUs.
type Run struct {
	BookingID          int64
	Title, Owner, Team string
	GPUs               int
	From               time.Time
	// To is nil while it runs.
	To *time.Time
}

// HealthEvent is something that has happened to a GPU's health.
type HealthEvent struct {
	GPUUUID  string
	GPUIndex int
	At       time.Time
	Text     string
}

// History reads an interval, which is cut to when the subject had GPUs, and begins on a whole
// step. Without an end it lasts until now; without a beginning a day, or all of a booking.
func (i *Insight) History(ctx context.Context, actor access.Actor, of Subject, during period.Interval) (History, error) {
	if err := i.db.Check(ctx, actor, "history.read", actor.RequireViewer()); err != nil {
		return History{}, err
	}
	stays, err := i.stays(ctx, of)
	if err != nil {
		return History{}, err
	}
	settings, err := org.LoadSettings(ctx, i.db)
	if err != nil {
		return History{}, err
	}
	now := i.db.Now()
	if during, err = settle(during, of, stays, now); err != nil || during.Empty() {
		return History{Interval: during}, err
	}
	h := History{Interval: during, Step: stepFor(during, now.Add(-settings.KeepReadings))}
	h.From = h.From.Truncate(h.Step)
	stays = within(stays, h.Interval)
	if h.Points, err = i.points(ctx, stays, h.Interval, h.Step); err != nil {
		return History{}, err
	}
	if err := i.addLanes(ctx, &h, stays); err != nil {
		return History{}, err
	}
	return h, i.addEntries(ctx, &h, stays, of.BookingID)
}

// stay is a time during which a GPU belongs to a subject.
type stay = historydb.StaysRow

func (i *Insight) stays(ctx context.Context, of Subject) (stays []stay, err error) {
	q, params := historydb.New(i.db), historydb.StaysParams{Now: i.db.Now(), BookingID: of.BookingID}
	switch {
	case of.BookingID != 0:
		_, err = i.bookingSize(ctx, of.BookingID)
	case of.GPUUUID != "":
		params.UUID, err = of.GPUUUID, problem.CheckText("gpu_uuid", of.GPUUUID)
	default:
		if params.NodeID, _, err = fleet.FindNode(ctx, i.db, of.Node); problem.Is(err, problem.Invalid) {
			err = problem.New(problem.NotFound, "There is no node %.64q.", of.Node)
		}
	}
	if err != nil {
		return nil, err
	}
	if stays, err = q.Stays(ctx, params); err != nil {
		return nil, fmt.Errorf("list the GPUs: %w", err)
	}
	if of.GPUUUID != "" && len(stays) == 0 {
		return nil, problem.New(problem.NotFound, "There is no GPU %.64q.", of.GPUUUID)
	}
	return stays, nil
}

func (i *Insight) bookingSize(ctx context.Context, id int64) (historydb.BookingSizeRow, error) {
	row, err := historydb.New(i.db).BookingSize(ctx, id)
	if change.IsMissing(err) {
		err = problem.New(problem.NotFound, "There is no booking %d.", id)
	}
	return row, err
}

// settle fills in and checks the interval that was asked for.
func settle(during period.Interval, of Subject, stays []stay, now time.Time) (period.Interval, error) {
	if !during.To.IsZero() && during.To.Before(during.From) {
		return during, problem.Field("to", "must not be before from")
	}
	if during.To.IsZero() || during.To.After(now) {
		during.To = now
	}
	if during.From.IsZero() && of.BookingID == 0 {
		during.From = during.To.Add(-24 * time.Hour)
	}
	if during = during.Intersect(extent(stays, now)); during.Empty() {
		during.From = during.To
	}
	return during, nil
}

// extent reaches from the first of the stays to the last.
func extent(stays []stay, now time.Time) period.Interval {
	if len(stays) == 0 {
		return period.Interval{From: now, To: now}
	}
	return period.Interval{
		From: slices.MinFunc(stays, func(a, b stay) int { return a.FromAt.Compare(b.FromAt) }).FromAt,
		To:   slices.MaxFunc(stays, func(a, b stay) int { return a.ToAt.Compare(b.ToAt) }).ToAt,
	}
}

func within(stays []stay, during period.Interval) (kept []stay) {
	for _, s := range stays {
		if part := during.Intersect(period.Interval{From: s.FromAt, To: s.ToAt}); !part.Empty() {
			s.FromAt, s.ToAt = part.From, part.To
			kept = append(kept, s)
		}
	}
	return kept
}

func (i *Insight) addLanes(ctx context.Context, h *History, stays []stay) error {
	params := historydb.BandsParams{Origin: h.From, Step: h.Step.Seconds()}
	laneOf := map[int64]int{}
	for _, s := range stays {
		params.GPUIDs, params.FromAts, params.ToAts = append(params.GPUIDs, s.ID), append(params.FromAts, s.FromAt), append(params.ToAts, s.ToAt)
		if _, known := laneOf[s.ID]; !known {
			laneOf[s.ID] = len(h.Lanes)
			h.Lanes = append(h.Lanes, Lane{UUID: s.UUID, Node: s.Node, Model: s.Model, Index: s.Index, MemoryMiB: s.MemoryMiB})
		}
	}
	rows, err := historydb.New(i.db).Bands(ctx, params)
	if err != nil {
		return fmt.Errorf("load the states over time: %w", err)
	}
	for _, row := range rows {
		from := h.From.Add(time.Duration(row.N) * h.Step)
		next := Stretch{h.Intersect(period.Interval{From: from, To: from.Add(h.Step)}), span.State(row.State), span.Cause(row.Cause)}
		lane := &h.Lanes[laneOf[row.GPUID]]
		if n := len(lane.Stretches) - 1; n >= 0 && lane.Stretches[n].To.Equal(from) && lane.Stretches[n].State == next.State && lane.Stretches[n].Cause == next.Cause {
			lane.Stretches[n].To = next.To
		} else {
			lane.Stretches = append(lane.Stretches, next)
		}
	}
	return nil
}

func (i *Insight) addEntries(ctx context.Context, h *History, stays []stay, bookingID int64) error {
	q, ids := historydb.New(i.db), make([]int64, len(stays))
	for n, s := range stays {
		ids[n] = s.ID
	}
	runs, runsErr := q.Runs(ctx, historydb.RunsParams{GPUIDs: ids, FromAt: h.From, ToAt: h.To, BookingID: bookingID, RowLimit: MostEntries})
	events, eventsErr := q.HealthEvents(ctx, historydb.HealthEventsParams{GPUIDs: ids, FromAt: h.From, ToAt: h.To, RowLimit: MostEntries})
	if err := cmp.Or(runsErr, eventsErr); err != nil {
		return fmt.Errorf("load runs and health events: %w", err)
	}
	for _, row := range runs {
		run := Run{BookingID: row.BookingID, Title: schedule.Title(row.BookingID, row.Name), Owner: row.Owner, Team: row.Team, GPUs: row.GPUs, From: row.FromAt}
		if row.Finished {
			run.To = &row.ToAt
		}
		h.Runs = append(h.Runs, run)
	}
	for _, row := range events {
		h.Events = append(h.Events, HealthEvent(row))
	}
	return nil
}

// ColleagueHandles gives a booking's colleagues as an edit names them, to those who may edit it.
func (i *Insight) ColleagueHandles(ctx context.Context, actor access.Actor, b booking.Booking) ([]string, error) {
	if err := i.db.Check(ctx, actor, "booking.edit", b.RequireChanger(actor)); err != nil {
		return nil, err
	}
	return historydb.New(i.db).ColleagueHandles(ctx, b.ID)
}
