package insight

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/berth-gpu/berth/db/insightdb"
	"github.com/berth-gpu/berth/db/timelinedb"
	"github.com/berth-gpu/berth/internal/core/period"
)

// Load is a step of a pool's curve. The first three counts are those of its fullest instant.
type Load struct {
	period.Interval
	// Held leaves Borrowed out.
	Held, Borrowed, Promised int
	// Maintenance is the most at any instant. A cordoned GPU may be held as well.
	Maintenance int
}

// Taken is the GPUs that are held or promised.
func (l Load) Taken() int { return l.Held + l.Borrowed + l.Promised }

func (l *Load) add(kind BarKind, gpus int) {
	switch kind {
	case BarBorrowed:
		l.Borrowed += gpus
	case BarPromised:
		l.Promised += gpus
	case BarMaintenance:
		l.Maintenance += gpus
	default:
		l.Held += gpus
	}
}

// curveStep cuts an interval into at most 200 steps.
func curveStep(during period.Interval) time.Duration {
	for _, step := range []time.Duration{15 * time.Minute, time.Hour} {
		if during.To.Sub(during.From) <= 200*step {
			return step
		}
	}
	return 4 * time.Hour
}

// move is a change in a pool's load, at a Unix time.
type move struct {
	at   int64
	kind BarKind
	gpus int
}

// poolMoves has them by pool, in any order.
type poolMoves map[int64][]move

func (m poolMoves) add(poolID int64, kind BarKind, from, to time.Time, gpus int) {
	if gpus > 0 && to.After(from) {
		m[poolID] = append(m[poolID], move{from.Unix(), kind, gpus}, move{to.Unix(), kind, -gpus})
	}
}

// moves takes the past from its peaks, as far as they are summed, and the rest from the runs.
func (r timelineReader) moves(ctx context.Context, tx pgx.Tx) (poolMoves, error) {
	summed, err := insightdb.New(tx).PeaksSummed(ctx)
	if err != nil {
		return nil, err
	}
	moves, runsFrom := poolMoves{}, r.From
	// A peak can stand for its quarter of an hour only if no step cuts that.
	past := r.Intersect(period.Interval{From: r.From, To: summed.Until})
	if r.From.Truncate(peakStep).Equal(r.From) && !past.Empty() {
		runsFrom = past.To.Truncate(peakStep)
		peaks, err := r.q.Peaks(ctx, r.From, runsFrom, r.pickedID)
		if err != nil {
			return nil, err
		}
		for _, p := range peaks {
			moves.add(p.PoolID, BarRunning, p.FromAt, p.FromAt.Add(peakStep), p.Held)
			moves.add(p.PoolID, BarBorrowed, p.FromAt, p.FromAt.Add(peakStep), p.Borrowed)
		}
	}
	loads, err := r.q.Loads(ctx, timelinedb.LoadsParams{FromAt: r.From, RunsFrom: runsFrom, ToAt: r.To, Now: r.Now, PoolID: r.pickedID})
	for _, l := range loads {
		moves.add(l.PoolID, BarKind(l.Kind), l.StartsAt, l.EndsAt, l.GPUs)
	}
	return moves, err
}

func curveOf(moves []move, during period.Interval, step time.Duration) (curve []Load) {
	slices.SortFunc(moves, func(a, b move) int { return cmp.Compare(a.at, b.at) })
	var level Load
	advance := func(to int64) {
		for ; len(moves) > 0 && moves[0].at <= to; moves = moves[1:] {
			level.add(moves[0].kind, moves[0].gpus)
		}
	}
	for from := during.From; from.Before(during.To); from = from.Add(step) {
		advance(from.Unix())
		peak := level
		peak.Interval = during.Intersect(period.Interval{From: from, To: from.Add(step)})
		for len(moves) > 0 && moves[0].at < peak.To.Unix() {
			advance(moves[0].at)
			if level.Taken() > peak.Taken() {
				peak.Held, peak.Borrowed, peak.Promised = level.Held, level.Borrowed, level.Promised
			}
			peak.Maintenance = max(peak.Maintenance, level.Maintenance)
		}
		curve = append(curve, peak)
	}
	return curve
}
