package insight

import (
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/insightdb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/org"
)

const (
	// peakStep is the finest step of a curve. Every zone's midnight is a multiple of it.
	peakStep = 15 * time.Minute
	// peaksLag is far longer than a transaction takes, or two portals' clocks differ, so no run changes before it.
	peaksLag = 15 * time.Minute
	// peaksAtOnce is how much one transaction adds up.
	peaksAtOnce = 28 * 24 * time.Hour
)

// SumPeaks adds up the runs and waits of the past, by pool and quarter of an hour and by team and day.
// Readers take what it has not reached from the runs, so it changes how long an answer takes, and never the answer.
func (i *Insight) SumPeaks(ctx context.Context, actor access.Actor) error {
	upTo := i.db.Now().Add(-peaksLag).Truncate(peakStep)
	if err := schedule.New(i.db).CatchUp(ctx); err != nil {
		return err
	}
	for done := false; !done; {
		err := i.db.Do(ctx, actor, "peak.sum", func(tx *change.Tx) (err error) {
			if err := actor.RequireAdmin(); err != nil {
				return err
			}
			if done, err = sumSomePeaks(ctx, tx, upTo); err != nil {
				return fmt.Errorf("add up the past's peaks: %w", err)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func sumSomePeaks(ctx context.Context, tx *change.Tx, upTo time.Time) (done bool, err error) {
	q := insightdb.New(tx)
	summed, err := q.LockPeaks(ctx)
	if err != nil {
		return false, err
	}
	settings, err := org.LoadSettings(ctx, tx)
	if err != nil {
		return false, err
	}
	from, zone := summed.Until, settings.Zone
	if summed.Timezone != zone.String() {
		if err := q.ForgetPeaks(ctx); err != nil {
			return false, err
		}
		if from, err = q.FirstToSum(ctx, upTo); err != nil {
			return false, err
		}
		from = from.Truncate(peakStep)
	} else if !from.Before(upTo) {
		return true, nil
	}
	during := period.Interval{From: from, To: earlier(from.Add(peaksAtOnce), upTo)}
	if err := sumPeaksOf(ctx, q, during, zone); err != nil {
		return false, err
	}
	return during.To.Equal(upTo), q.NotePeaksSummed(ctx, during.To, zone.String())
}

func sumPeaksOf(ctx context.Context, q *insightdb.Queries, during period.Interval, zone *time.Location) error {
	changes, err := q.HeldChanges(ctx, during.From, during.To)
	if err != nil {
		return err
	}
	unmet, err := q.Unmet(ctx, during.From, during.To)
	if err != nil {
		return err
	}
	closed, err := q.CloseWaits(ctx)
	if err != nil {
		return err
	}
	days := newTeamDays(zone)
	days.addHeld(changes)
	for _, w := range closed {
		days.at(w.PoolID, w.TeamID, w.At).addWait(w.At, w.WaitedUntil)
	}
	var open []int64
	for _, row := range unmet {
		if stillWaits := days.addUnmet(row); stillWaits {
			open = append(open, *row.BookingID)
		}
	}
	if err := q.InsertOpenWaits(ctx, open); err != nil {
		return err
	}
	if err := q.InsertPoolPeaks(ctx, poolPeaks(changes, during)); err != nil {
		return err
	}
	return q.RaiseTeamPeaks(ctx, days.columns())
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func poolPeaks(changes []insightdb.HeldChangesRow, during period.Interval) (rows insightdb.InsertPoolPeaksParams) {
	moves := poolMoves{}
	for _, c := range changes {
		moves[c.PoolID] = append(moves[c.PoolID], move{c.At.Unix(), BarRunning, c.GPUs - c.Borrowed}, move{c.At.Unix(), BarBorrowed, c.Borrowed})
	}
	for poolID := range moves {
		for _, peak := range curveOf(moves[poolID], during, peakStep) {
			if peak.Taken() > 0 {
				rows.FromAts, rows.PoolIDs = append(rows.FromAts, peak.From), append(rows.PoolIDs, poolID)
				rows.Held, rows.Borrowed = append(rows.Held, peak.Held), append(rows.Borrowed, peak.Borrowed)
			}
		}
	}
	return rows
}
