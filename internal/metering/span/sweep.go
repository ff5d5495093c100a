package span

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/spandb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/ledger"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/usage"
)

// One transaction rebuilds at most batchSize GPUs, and no more than have batchTime to
// catch up on between them, which bounds the readings in memory after a pause.
const (
	batchSize = 500
	batchTime = 4 * 24 * time.Hour
)

// Rebuild brings every GPU's spans up to now, from its dirty mark if it has one,
// and marks the days whose charges that changes.
func (s *Spans) Rebuild(ctx context.Context, actor access.Actor) error {
	// Runs are stored only as far as their plans have come.
	upTo := s.db.Now()
	if err := s.schedule.CatchUp(ctx); err != nil {
		return err
	}
	for after, size := int64(0), batchSize; ; {
		var listed, gpus []spandb.GPUsAfterRow
		err := s.locked(ctx, actor, "span.rebuild", func(tx *change.Tx, settings org.Settings) (err error) {
			if listed, err = spandb.New(tx).GPUsAfter(ctx, after, int64(size)); err != nil {
				return fmt.Errorf("list GPUs: %w", err)
			}
			gpus = firstBatch(listed, upTo)
			return rebuild(ctx, tx, settings, gpus, upTo)
		})
		if err != nil || len(listed) < size && len(gpus) == len(listed) {
			return err
		}
		after, size = gpus[len(gpus)-1].ID, min(batchSize, 2*len(gpus))
	}
}

func firstBatch(gpus []spandb.GPUsAfterRow, upTo time.Time) []spandb.GPUsAfterRow {
	var stale time.Duration
	for i, gpu := range gpus {
		end := cmp.Or(gpu.RetiredAt, &upTo)
		if stale += max(0, end.Sub(gpu.BuiltTo), end.Sub(later(gpu.MarkedFrom, gpu.InstalledAt))); stale > batchTime && i > 0 {
			return gpus[:i]
		}
	}
	return gpus
}

func rebuild(ctx context.Context, tx *change.Tx, settings org.Settings, gpus []spandb.GPUsAfterRow, upTo time.Time) error {
	keptFrom, err := usage.KeptFrom(ctx, tx)
	if err != nil {
		return err
	}
	stale, marks, err := staleIntervals(ctx, tx, gpus, period.Interval{From: keptFrom, To: upTo})
	if err != nil || len(stale) == 0 {
		return err
	}
	if err := forgetSums(ctx, tx, marks); err != nil {
		return err
	}
	readings, err := usage.Since(ctx, tx, marks)
	if err != nil {
		return err
	}
	dossier, err := loadDossier(ctx, tx, marks, readings, settings)
	if err != nil {
		return err
	}
	ends, err := takeEnds(ctx, spandb.New(tx), marks)
	if err != nil {
		return err
	}
	var days []ledger.Day
	for _, gpu := range gpus {
		during, found := stale[gpu.ID]
		if !found {
			continue
		}
		old := ends.old[gpu.ID]
		spans := dossier.on(gpu.ID, gpu.PoolID, gpu.WalkUp).extend(before(old, during.From), during)
		ends.replace(gpu.ID, spans)
		for _, span := range append(old, spans...) {
			if span.isCharged() {
				days = addDays(days, span.PoolID, span.Intersect(period.Interval{From: during.From, To: span.To}), settings.Zone)
			}
		}
	}
	if err := ends.store(ctx); err != nil {
		return err
	}
	if err := usage.MarkHours(ctx, tx, readings); err != nil {
		return err
	}
	return ledger.MarkDays(ctx, tx, days)
}

func (s Span) isCharged() bool { return s.PayingID != 0 || s.State == Occupied || s.State == Unbooked }

func addDays(days []ledger.Day, poolID int64, during period.Interval, zone *time.Location) []ledger.Day {
	for date := range period.Days(during, zone) {
		if day := (ledger.Day{PoolID: poolID, Date: date}); len(days) == 0 || days[len(days)-1] != day {
			days = append(days, day)
		}
	}
	return days
}

// staleIntervals finds, for each GPU that needs it, the interval to rebuild, and
// its beginning. Spans whose readings have been pruned stay as they are.
func staleIntervals(ctx context.Context, tx *change.Tx, gpus []spandb.GPUsAfterRow, kept period.Interval) (map[int64]period.Interval, usage.Marks, error) {
	ids := make([]int64, len(gpus))
	for i, gpu := range gpus {
		ids[i] = gpu.ID
	}
	marks, err := usage.TakeDirty(ctx, tx, ids)
	if err != nil {
		return nil, nil, err
	}
	stale := map[int64]period.Interval{}
	for _, gpu := range gpus {
		// Another portal, whose clock is a little ahead, may have built further.
		end := later(kept.To, gpu.BuiltTo)
		if gpu.RetiredAt != nil && gpu.RetiredAt.Before(end) {
			end = *gpu.RetiredAt
		}
		if mark, dirty := marks[gpu.ID]; dirty {
			marks[gpu.ID] = later(mark, kept.From)
		}
		marks.Add(gpu.ID, gpu.BuiltTo)
		during := period.Interval{From: later(marks[gpu.ID], gpu.InstalledAt), To: end}
		switch {
		case during.Empty() && !gpu.BuiltTo.After(end):
			delete(marks, gpu.ID)
			continue
		case during.Empty():
			// It has been retired as of a time that has spans already.
			during.From = end
		}
		stale[gpu.ID], marks[gpu.ID] = during, during.From
	}
	return stale, marks, nil
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// forgetSums takes the hourly sums of spans out of use from the earliest mark on. The caller holds LockSpans.
func forgetSums(ctx context.Context, tx *change.Tx, marks usage.Marks) error {
	if err := spandb.New(tx).ForgetSums(ctx, slices.MinFunc(slices.Collect(maps.Values(marks)), time.Time.Compare)); err != nil {
		return fmt.Errorf("forget the sums of spans: %w", err)
	}
	return nil
}
