package insight

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/berth-gpu/berth/db/timelinedb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

// RowsPerPage is how many nodes or teams a page of the timeline has.
const RowsPerPage = 24

const longestTimeline = 32 * 24 * time.Hour

// Grouping is what the timeline's rows stand for.
type Grouping string

// The groupings.
const (
	ByNode Grouping = "node"
	ByTeam Grouping = "team"
)

// TimelineQuery picks a part of the timeline.
type TimelineQuery struct {
	// From defaults to now, and To to a day after it.
	period.Interval
	// By defaults to ByNode.
	By Grouping
	// Pool leaves the others out, and has rows however large it is.
	Pool string
	// Find keeps the rows whose name contains it.
	Find string
	// Page counts from 1, and pages the rows of Pool.
	Page int
}

// Timeline is who has which GPUs during an interval.
type Timeline struct {
	TimelineQuery
	Now   time.Time
	Pools []TimelinePool
	// AllPools has those too that the query leaves out.
	AllPools []fleet.Stock
}

// TimelinePool is a pool's curve, and its rows if it is open.
type TimelinePool struct {
	fleet.Stock
	Curve []Load
	// Open is false where the pools together have more rows than a page, and none is picked.
	Open bool
	// Total counts its nodes or teams on all pages.
	Total int
	Rows  []Row
	// Expected is the waiting bookings, which have no node yet. By team it is empty, as they are in their team's row.
	Expected Row
}

// Row is a node, with a track for each GPU, or a team, with as many tracks as keep its bookings apart.
type Row struct {
	Name   string
	Tracks int
	// GPUs has a node's, by track.
	GPUs []TrackGPU
	// Troubled says that a node is silent, or its driver does not answer.
	Troubled bool
	Bars     []Bar
	// Gaps are from now on. A team's is a spare track, for its members, and says nothing of what is free.
	Gaps []Block
	Busy []Work
	// More counts the bookings that there was no room for.
	More int
}

// TrackGPU is the GPU that a track stands for.
type TrackGPU struct {
	UUID  string
	Index int
	// Usable is false if it has failed, or is retired.
	Usable bool
}

// Block is an interval on neighbouring tracks.
type Block struct {
	period.Interval
	Track, Tracks int
}

// Work is a time in which a share, up to 1, of a track's GPUs was busy.
type Work struct {
	period.Interval
	Track int
	Share float64
}

// BarKind is why GPUs are taken.
type BarKind string

// The kinds. A borrowed run is BarBorrowed even when it is over.
const (
	BarEnded       BarKind = "ended"
	BarRunning     BarKind = "running"
	BarBorrowed    BarKind = "borrowed"
	BarPromised    BarKind = "promised"
	BarExpected    BarKind = "expected"
	BarMaintenance BarKind = "maintenance"
)

// Bar is a run, a promise, an estimate or maintenance. It is not cut to the timeline's interval.
type Bar struct {
	Block
	Kind BarKind
	GPUs int
	// Title is a booking's, or the reason for maintenance, which has none of the fields below.
	Title       string
	BookingID   int64
	Owner, Team string
	Duration    time.Duration
	// Mine says that the reader owns it; Extendable that they may extend it, and that this bar has its end.
	Mine, Extendable bool
}

// Endless reports whether the block has no end.
func (b Block) Endless() bool { return b.To.Sub(b.From) >= period.Open/2 }

// Timeline reads at most 32 days.
func (i *Insight) Timeline(ctx context.Context, actor access.Actor, query TimelineQuery) (t Timeline, err error) {
	if err := i.db.Check(ctx, actor, "timeline.read", actor.RequireViewer()); err != nil {
		return t, err
	}
	t.Now = i.db.Now()
	if t.TimelineQuery, err = query.settled(t.Now); err != nil {
		return t, err
	}
	if err := schedule.New(i.db).CatchUp(ctx); err != nil {
		return t, err
	}
	teams, err := i.org.Teams(ctx, actor)
	if err != nil {
		return t, err
	}
	// One snapshot, so that curves, bars and bookings agree.
	err = i.db.Survey(ctx, func(tx pgx.Tx) error {
		r := timelineReader{Timeline: &t, q: timelinedb.New(tx), actor: actor}
		if err := r.addPools(ctx, tx); err != nil {
			return err
		}
		if t.By == ByTeam {
			return r.addTeams(ctx, teams)
		}
		return r.addNodes(ctx)
	})
	return t, err
}

func (r *timelineReader) addPools(ctx context.Context, tx pgx.Tx) (err error) {
	if r.AllPools, err = fleet.ListPools(ctx, tx); err != nil {
		return err
	}
	if r.Pool != "" {
		picked, err := fleet.FindPool(ctx, tx, r.Pool)
		if err != nil {
			return err
		}
		r.pickedID = picked.ID
	}
	moves, err := r.moves(ctx, tx)
	if err != nil {
		return fmt.Errorf("add up the pools' runs and promises: %w", err)
	}
	for _, stock := range r.AllPools {
		if stock.GPUs > 0 && (r.pickedID == 0 || r.pickedID == stock.ID) {
			r.Pools = append(r.Pools, TimelinePool{Stock: stock, Curve: curveOf(moves[stock.ID], r.Interval, curveStep(r.Interval))})
		}
	}
	return nil
}

func (q TimelineQuery) settled(now time.Time) (TimelineQuery, error) {
	if q.From.IsZero() {
		q.From = now
	}
	if q.To.IsZero() {
		q.To = q.From.Add(24 * time.Hour)
	}
	q.From, q.To = q.From.Truncate(time.Second), q.To.Truncate(time.Second)
	q.By, q.Page, q.Find = cmp.Or(q.By, ByNode), cmp.Or(q.Page, 1), strings.TrimSpace(q.Find)
	switch {
	case q.By != ByNode && q.By != ByTeam:
		return q, problem.Field("by", "must be node or team, not %.40q", q.By)
	case q.Empty():
		return q, problem.Field("to", "must be after from")
	case q.To.Sub(q.From) > longestTimeline:
		return q, problem.Field("to", "must be at most 32 days after from")
	case q.Page > 1 && q.Pool == "":
		return q, problem.Field("page", "must come with a pool, whose rows it pages")
	}
	return q, cmp.Or(problem.CheckText("q", q.Find), problem.CheckCount("page", q.Page, 1))
}

// timelineReader fills in a timeline's rows.
type timelineReader struct {
	*Timeline
	q     *timelinedb.Queries
	actor access.Actor
	// pickedID is that of Pool, or zero.
	pickedID int64
}

func (r timelineReader) finds(name string) bool {
	return strings.Contains(strings.ToLower(name), strings.ToLower(r.Find))
}

// openPools gives each pool its page of the candidates for rows, if there is room for them.
func openPools[T any](t *Timeline, candidates map[int64][]T, fill func(*TimelinePool, []T) error) error {
	all := 0
	for _, pool := range t.Pools {
		all += len(candidates[pool.ID])
	}
	for p := range t.Pools {
		pool := &t.Pools[p]
		pool.Total, pool.Open = len(candidates[pool.ID]), t.Pool != "" || all <= RowsPerPage
		first := (t.Page - 1) * RowsPerPage
		if !pool.Open || first >= pool.Total {
			continue
		}
		if err := fill(pool, candidates[pool.ID][first:min(first+RowsPerPage, pool.Total)]); err != nil {
			return fmt.Errorf("load the timeline of %s: %w", pool.Name, err)
		}
	}
	return nil
}

type barBooking = timelinedb.BookingsRow

func (r timelineReader) bookings(ctx context.Context, ids []int64) (map[int64]barBooking, error) {
	slices.Sort(ids)
	rows, err := r.q.Bookings(ctx, slices.Compact(ids))
	byID := make(map[int64]barBooking, len(rows))
	for _, row := range rows {
		byID[row.ID] = row
	}
	return byID, err
}

func (r timelineReader) bar(b barBooking, kind BarKind, during period.Interval, gpus int) Bar {
	bar := Bar{
		Block: Block{Interval: during, Tracks: 1}, Kind: kind, GPUs: gpus,
		BookingID: b.ID, Title: schedule.Title(b.ID, b.Name), Owner: b.Owner, Team: b.Team, Duration: period.Open,
		Mine: r.actor.IsPrincipal() && r.actor.ID == b.OwnerID,
	}
	if schedule.State(b.State) == schedule.PendingApproval {
		bar.Title += " (pending approval)"
	}
	if b.DurationS != nil {
		bar.Duration = time.Duration(*b.DurationS) * time.Second
		last := kind != BarExpected && b.EndsAt != nil && b.EndsAt.Equal(during.To)
		bar.Extendable = last && !schedule.State(b.State).Over() && (bar.Mine || r.actor.Leads(b.TeamID))
	}
	return bar
}

// BusySeconds is the GPU-seconds that one of the row's bars was busy for, within the timeline's interval.
func (r Row) BusySeconds(bar Bar) int64 {
	if bar.Kind == BarPromised || bar.Kind == BarExpected || bar.Kind == BarMaintenance {
		return 0
	}
	var seconds float64
	for _, w := range r.Busy {
		if w.Track >= bar.Track && w.Track < bar.Track+bar.Tracks {
			seconds += w.Share * float64(bar.Intersect(w.Interval).Seconds())
		}
	}
	return int64(math.Round(seconds * float64(bar.GPUs) / float64(bar.Tracks)))
}
