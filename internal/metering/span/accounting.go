package span

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/berth-gpu/berth/db/spandb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// Seconds are GPU-seconds by state.
type Seconds map[State]int64

// Accounting is what became of the GPU-seconds of an interval.
type Accounting struct {
	period.Interval
	Installed int64
	// Seconds has all eight states, and adds up to Installed.
	Seconds Seconds
	// Causes splits each state's seconds, but for the last few that no sweep has reached.
	Causes map[State]map[Cause]int64
}

// Account adds up the spans of an interval, which is cut at now.
func (s *Spans) Account(ctx context.Context, actor access.Actor, during period.Interval, where Where) (Accounting, error) {
	poolID, node, err := s.lookUp(ctx, actor, where)
	if err != nil {
		return Accounting{}, err
	}
	if during.To.Before(during.From) {
		return Accounting{}, problem.Field("to", "must not be before from")
	}
	if now := s.db.Now(); during.To.After(now) {
		during.To = now
	}
	if during.From.After(during.To) {
		during.From = during.To
	}
	a := Accounting{Interval: during, Seconds: Seconds{}, Causes: map[State]map[Cause]int64{}}
	err = s.db.Snapshot(ctx, func(tx pgx.Tx) error {
		q := spandb.New(tx)
		if a.Installed, err = q.Installed(ctx, spandb.InstalledParams{FromAt: during.From, ToAt: during.To, PoolID: poolID, Node: node}); err != nil {
			return err
		}
		rows, err := q.SecondsByState(ctx, spandb.SecondsByStateParams{FromAt: during.From, ToAt: during.To, PoolID: poolID, Node: node})
		// The seconds that the last sweep has not reached are not known yet.
		unswept := a.Installed
		for _, state := range States {
			a.Seconds[state], a.Causes[state] = 0, map[Cause]int64{}
		}
		for _, row := range rows {
			a.Seconds[State(row.State)] += row.Seconds
			a.Causes[State(row.State)][Cause(row.Cause)] = row.Seconds
			unswept -= row.Seconds
		}
		a.Seconds[Unknown] += unswept
		return err
	})
	if err != nil {
		return Accounting{}, fmt.Errorf("add up spans: %w", err)
	}
	return a, nil
}

// OfBooking adds up the spans that a booking has held.
func (s *Spans) OfBooking(ctx context.Context, actor access.Actor, bookingID int64) (Seconds, error) {
	if err := s.db.Check(ctx, actor, "span.read", actor.RequireViewer()); err != nil {
		return nil, err
	}
	rows, err := spandb.New(s.db).BookingSeconds(ctx, &bookingID)
	if err != nil {
		return nil, fmt.Errorf("add up the booking's spans: %w", err)
	}
	seconds := Seconds{}
	for _, row := range rows {
		seconds[State(row.State)] = row.Seconds
	}
	return seconds, nil
}
