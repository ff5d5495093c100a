package span

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/spandb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/ledger"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/usage"
)

// batchSize is how many GPUs one transaction rebuilds.
const batchSize = 256

// Spans has the operations on spans.
type Spans struct {
	db       *change.DB
	schedule *schedule.Schedule
}

// New makes a Spans.
func New(db *change.DB) *Spans {
	return &Spans{db: db, schedule: schedule.New(db)}
}

// Rebuild brings every GPU's spans up to now, from its dirty mark if it has one,
// and marks the days whose charges that changes.
func (s *Spans) Rebuild(ctx context.Context, actor access.Actor) error {
	// Runs are stored only as far as their plans have come.
	upTo := s.db.Now()
	if err := s.schedule.CatchUp(ctx); err != nil {
		return err
	}
	for after := int64(0); ; {
		var gpus []spandb.GPUsAfterRow
		err := s.db.Do(ctx, actor, "span.rebuild", func(tx *change.Tx) (err error) {
			if err := actor.RequireAdmin(); err != nil {
				return err
			}
			if err := tx.Lock(ctx, change.LockSpans); err != nil {
				return err
			}
			if gpus, err = spandb.New(tx).GPUsAfter(ctx, after, batchSize); err != nil {
				return fmt.Errorf("list GPUs: %w", err)
			}
			return rebuild(ctx, tx, gpus, upTo)
		})
		if err != nil || len(gpus) < batchSize {
			return err
		}
		after = gpus[len(gpus)-1].ID
	}
}

// Prune drops the readings that are no longer needed.
func (s *Spans) Prune(ctx context.Context, actor access.Actor) error {
	return s.db.Do(ctx, actor, "reading.prune", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		return usage.Prune(ctx, tx)
	})
}

func rebuild(ctx context.Context, tx *change.Tx, gpus []spandb.GPUsAfterRow, upTo time.Time) error {
	settings, err := org.LoadSettings(ctx, tx)
	if err != nil {
		return err
	}
	stale, marks, err := staleIntervals(ctx, tx, gpus, upTo)
	if err != nil || len(stale) == 0 {
		return err
	}
	readings, err := usage.Since(ctx, tx, marks)
	if err != nil {
		return err
	}
	q := spandb.New(tx)
	ids, froms := marks.Columns()
	kept, err := takeSpans(ctx, q, marks)
	if err != nil {
		return err
	}
	runRows, err := q.RunsSince(ctx, ids, froms)
	if err != nil {
		return fmt.Errorf("load runs: %w", err)
	}
	runs := map[int64][]run{}
	for _, row := range runRows {
		runs[row.GPUID] = append(runs[row.GPUID], run{period.Interval{From: row.StartsAt, To: row.EndsAt}, row.BookingID})
	}

	work, err := loadMaintenance(ctx, q, ids, slices.MinFunc(froms, time.Time.Compare))
	if err != nil {
		return err
	}

	var rows []spandb.InsertSpansParams
	var days []ledger.Day
	for _, gpu := range gpus {
		during, found := stale[gpu.ID]
		if !found {
			continue
		}
		for _, span := range (evidence{runs[gpu.ID], readings[gpu.ID], work[gpu.ID], settings.WorkingPercent}).extend(kept[gpu.ID], during) {
			rows = append(rows, span.row(gpu.ID))
		}
		for date := range period.Days(during, settings.Zone) {
			days = append(days, ledger.Day{PoolID: gpu.PoolID, Date: date})
		}
	}
	// A GPU may have changed pools since a run, and the run's charges stay with the old one.
	for _, row := range runRows {
		for date := range period.Days(stale[row.GPUID].Intersect(period.Interval{From: row.StartsAt, To: row.EndsAt}), settings.Zone) {
			days = append(days, ledger.Day{PoolID: row.PoolID, Date: date})
		}
	}
	if _, err := q.InsertSpans(ctx, rows); err != nil {
		return fmt.Errorf("store spans: %w", err)
	}
	return ledger.MarkDays(ctx, tx, days)
}

func loadMaintenance(ctx context.Context, q *spandb.Queries, gpuIDs []int64, since time.Time) (map[int64][]maintenance, error) {
	rows, err := q.MaintenanceSince(ctx, gpuIDs, since)
	if err != nil {
		return nil, fmt.Errorf("load maintenance: %w", err)
	}
	work := map[int64][]maintenance{}
	for _, row := range rows {
		work[row.GPUID] = append(work[row.GPUID], maintenance{period.Interval{From: row.StartsAt, To: row.EndsAt}, fleet.MaintenanceKind(row.Kind)})
	}
	return work, nil
}

// staleIntervals finds, for each GPU that needs it, the interval to rebuild, and its beginning.
func staleIntervals(ctx context.Context, tx *change.Tx, gpus []spandb.GPUsAfterRow, upTo time.Time) (map[int64]period.Interval, usage.Marks, error) {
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
		end := upTo
		if gpu.BuiltTo.After(end) {
			end = gpu.BuiltTo
		}
		if gpu.RetiredAt != nil && gpu.RetiredAt.Before(end) {
			end = *gpu.RetiredAt
		}
		marks.Add(gpu.ID, gpu.BuiltTo)
		during := period.Interval{From: marks[gpu.ID], To: end}.Intersect(period.Interval{From: gpu.InstalledAt, To: end})
		if during.Empty() && !gpu.BuiltTo.After(end) {
			delete(marks, gpu.ID)
			continue
		}
		if during.Empty() {
			during = period.Interval{From: end, To: end}
		}
		stale[gpu.ID], marks[gpu.ID] = during, during.From
	}
	return stale, marks, nil
}

// takeSpans deletes the spans from the marks on, and returns what lay before a mark of each.
func takeSpans(ctx context.Context, q *spandb.Queries, marks usage.Marks) (map[int64][]Span, error) {
	ids, froms := marks.Columns()
	rows, err := q.TakeSpans(ctx, ids, froms)
	if err != nil {
		return nil, fmt.Errorf("drop stale spans: %w", err)
	}
	kept := map[int64][]Span{}
	for _, row := range rows {
		if mark := marks[row.GPUID]; row.FromAt.Before(mark) {
			span := Span{Interval: period.Interval{From: row.FromAt, To: mark}, State: State(row.State)}
			if row.BookingID != nil {
				span.BookingID = *row.BookingID
			}
			kept[row.GPUID] = []Span{span}
		}
	}
	return kept, nil
}

func (s Span) row(gpuID int64) spandb.InsertSpansParams {
	row := spandb.InsertSpansParams{GPUID: gpuID, FromAt: s.From, ToAt: s.To, State: string(s.State)}
	if s.BookingID != 0 {
		row.BookingID = &s.BookingID
	}
	return row
}
