package insight

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/timelinedb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/org"
)

// A row that is not a node's has room for so many bookings and tracks.
const (
	mostBookings = 60
	mostTracks   = 12
)

// crowd is the bookings for a row that is not a node's, the most wanted first.
type crowd struct {
	team  org.Team
	ids   []int64
	total int
}

func (r timelineReader) addTeams(ctx context.Context, teams []org.Team) error {
	rows, err := r.q.TeamsPresent(ctx, r.pickedID, r.To, r.From)
	if err != nil {
		return fmt.Errorf("list the teams with bookings: %w", err)
	}
	present := map[shareKey]bool{}
	for _, row := range rows {
		present[shareKey{row.PoolID, row.TeamID}] = true
	}
	byPool := map[int64][]org.Team{}
	for _, pool := range r.Pools {
		for _, team := range teams {
			if r.finds(team.Name) && present[shareKey{pool.ID, team.ID}] {
				byPool[pool.ID] = append(byPool[pool.ID], team)
			}
		}
	}
	return openPools(r.Timeline, byPool, func(pool *TimelinePool, teams []org.Team) error {
		crowds, err := r.crowds(ctx, pool.ID, teams)
		if err != nil {
			return err
		}
		return r.fillTeams(ctx, pool, crowds)
	})
}

func (r timelineReader) crowds(ctx context.Context, poolID int64, teams []org.Team) ([]crowd, error) {
	crowds, ids := make([]crowd, len(teams)), make([]int64, len(teams))
	for n, team := range teams {
		crowds[n].team, ids[n] = team, team.ID
	}
	rows, err := r.q.TeamBookings(ctx, timelinedb.TeamBookingsParams{
		PoolID: poolID, TeamIDs: ids, ReaderID: r.actor.ID, FromAt: r.From, ToAt: r.To, Now: r.Now, Most: mostBookings,
	})
	for _, row := range rows {
		c := &crowds[slices.Index(ids, row.TeamID)]
		c.ids, c.total = row.BookingIDs, row.Total
	}
	return crowds, err
}

func (r timelineReader) fillTeams(ctx context.Context, pool *TimelinePool, crowds []crowd) error {
	var ids []int64
	for _, c := range crowds {
		ids = append(ids, c.ids...)
	}
	claims, err := r.q.ClaimsOfBookings(ctx, ids, r.Now)
	if err != nil {
		return err
	}
	bookings, err := r.bookings(ctx, ids)
	if err != nil {
		return err
	}
	bars := map[int64][]Bar{}
	for id, b := range bookings {
		bars[id] = r.expected(b)
	}
	for _, c := range claims {
		bars[c.BookingID] = append(bars[c.BookingID], r.bar(bookings[c.BookingID], BarKind(c.Kind), period.Interval{From: c.StartsAt, To: c.EndsAt}, c.GPUs))
	}
	for _, c := range crowds {
		row := r.pack(c, bars)
		if ahead := r.ahead(); r.actor.In(c.team.ID) && !pool.WalkUp && ahead.To.Sub(ahead.From) >= shortestGap {
			row.Gaps, row.Tracks = []Block{{ahead, row.Tracks, 1}}, row.Tracks+1
		}
		pool.Rows = append(pool.Rows, row)
	}
	return r.addTeamWork(ctx, pool.Rows)
}

func (r timelineReader) addTeamWork(ctx context.Context, rows []Row) error {
	var ids []int64
	for _, row := range rows {
		for _, bar := range row.Bars {
			ids = append(ids, bar.BookingID)
		}
	}
	spans, err := r.q.BusyOfBookings(ctx, ids, r.From, r.To)
	busy := map[int64][]timelinedb.BusyOfBookingsRow{}
	for _, s := range spans {
		busy[s.BookingID] = append(busy[s.BookingID], s)
	}
	for n, row := range rows {
		for _, bar := range row.Bars {
			for _, s := range busy[bar.BookingID] {
				part := r.Intersect(bar.Intersect(period.Interval{From: s.FromAt, To: s.ToAt}))
				if !part.Empty() && bar.Kind != BarPromised && bar.Kind != BarExpected {
					rows[n].Busy = append(rows[n].Busy, Work{part, bar.Track, min(1, float64(s.GPUs)/float64(bar.GPUs))})
				}
			}
		}
	}
	return err
}

func (r timelineReader) fillExpected(ctx context.Context, pool *TimelinePool) error {
	rows, err := r.q.Expected(ctx, timelinedb.ExpectedParams{PoolID: pool.ID, ReaderID: r.actor.ID, FromAt: r.From, ToAt: r.To, Most: mostBookings})
	if err != nil || len(rows) == 0 {
		return err
	}
	c := crowd{total: rows[0].Total}
	for _, row := range rows {
		c.ids = append(c.ids, row.ID)
	}
	bookings, err := r.bookings(ctx, slices.Clone(c.ids))
	bars := map[int64][]Bar{}
	for id, b := range bookings {
		bars[id] = r.expected(b)
	}
	pool.Expected = r.pack(c, bars)
	return err
}

// expected is the bar of a booking that should start before its promise, or has none. Others have no such bar.
func (r timelineReader) expected(b barBooking) []Bar {
	if schedule.State(b.State) != schedule.Queued || b.ExpectedStart == nil || b.PromisedStart != nil && !b.ExpectedStart.Before(*b.PromisedStart) {
		return nil
	}
	left := period.Open
	if b.DurationS != nil {
		left = time.Duration(*b.DurationS-b.UsedS) * time.Second
	}
	return []Bar{r.bar(b, BarExpected, period.Interval{From: *b.ExpectedStart, To: b.ExpectedStart.Add(left)}, b.GPUs)}
}

// pack puts each bar on the first track that has room for it.
func (r timelineReader) pack(c crowd, bars map[int64][]Bar) Row {
	row := Row{Name: c.team.Name, More: c.total - len(c.ids)}
	for _, id := range c.ids {
		leftOut := false
		slices.SortFunc(bars[id], func(a, b Bar) int { return a.compare(b.Block) })
		for _, bar := range bars[id] {
			if r.Intersect(bar.Interval).Empty() {
				continue
			}
			for slices.ContainsFunc(row.Bars, func(o Bar) bool { return o.Track == bar.Track && !o.Intersect(bar.Interval).Empty() }) {
				bar.Track++
			}
			if bar.Track >= mostTracks {
				leftOut = true
				continue
			}
			row.Bars, row.Tracks = append(row.Bars, bar), max(row.Tracks, bar.Track+1)
		}
		if leftOut {
			row.More++
		}
	}
	slices.SortFunc(row.Bars, func(a, b Bar) int { return a.compare(b.Block) })
	return row
}
