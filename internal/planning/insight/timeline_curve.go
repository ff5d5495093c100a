package insight

import (
	"cmp"
	"slices"
	"time"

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

func curveOf(poolID int64, loads []timelinedb.LoadsRow, during period.Interval) (curve []Load) {
	type move struct {
		at   int64
		kind BarKind
		gpus int
	}
	var moves []move
	for _, l := range loads {
		if l.PoolID == poolID && l.EndsAt.After(l.StartsAt) {
			moves = append(moves, move{l.StartsAt.Unix(), BarKind(l.Kind), l.GPUs}, move{l.EndsAt.Unix(), BarKind(l.Kind), -l.GPUs})
		}
	}
	slices.SortFunc(moves, func(a, b move) int { return cmp.Compare(a.at, b.at) })
	var level Load
	advance := func(to int64) {
		for ; len(moves) > 0 && moves[0].at <= to; moves = moves[1:] {
			level.add(moves[0].kind, moves[0].gpus)
		}
	}
	step := curveStep(during)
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
