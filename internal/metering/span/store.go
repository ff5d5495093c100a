package span

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/spandb"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/usage"
)

// mostOpen is how many of a GPU's last spans are open: kept apart, where changing them is cheap.
const mostOpen = 2

// ends are the last spans of some GPUs, while they are being replaced.
type ends struct {
	q *spandb.Queries
	// old has, by GPU and in order, its open spans and any other that reaches its mark.
	old     map[int64][]Span
	wasOpen map[int64]int

	closed  []spandb.InsertSpansParams
	open    spandb.PutOpenSpansParams
	dropped struct {
		gpuIDs []int64
		lasts  []bool
	}
}

// takeEnds must be followed by replace for each GPU, and then by store.
func takeEnds(ctx context.Context, q *spandb.Queries, marks usage.Marks) (*ends, error) {
	e := &ends{q: q, old: make(map[int64][]Span, len(marks)), wasOpen: make(map[int64]int, len(marks))}
	ids, _ := marks.Columns()
	open, err := q.OpenSpans(ctx, ids)
	if err != nil {
		return nil, fmt.Errorf("load open spans: %w", err)
	}
	for _, row := range open {
		e.old[row.GPUID] = append(e.old[row.GPUID], spanFrom(spandb.Span(row)))
		e.wasOpen[row.GPUID]++
	}
	deeper := usage.Marks{}
	for id, mark := range marks {
		if old := e.old[id]; len(old) == 0 || !mark.After(old[0].From) {
			deeper[id] = mark
		}
	}
	if len(deeper) == 0 {
		return e, nil
	}
	ids, froms := deeper.Columns()
	closed, err := q.TakeSpans(ctx, ids, froms)
	if err != nil {
		return nil, fmt.Errorf("drop stale spans: %w", err)
	}
	for _, row := range closed {
		e.old[row.GPUID] = append(e.old[row.GPUID], spanFrom(row))
	}
	for id := range deeper {
		slices.SortFunc(e.old[id], func(a, b Span) int { return a.From.Compare(b.From) })
	}
	return e, nil
}

// before is what lay before a mark of some spans.
func before(spans []Span, mark time.Time) (kept []Span) {
	for _, span := range spans {
		if span.From.Before(mark) {
			span.Interval = span.Intersect(period.Interval{From: span.From, To: mark})
			kept = append(kept, span)
		}
	}
	return kept
}

// replace puts spans in the place of a GPU's old ones.
func (e *ends) replace(gpuID int64, spans []Span) {
	for i, s := range spans {
		if i < len(spans)-mostOpen {
			e.closed = append(e.closed, s.row(gpuID))
			continue
		}
		o := &e.open
		o.GPUIDs, o.Lasts, o.PoolIDs = append(o.GPUIDs, gpuID), append(o.Lasts, i == len(spans)-1), append(o.PoolIDs, s.PoolID)
		o.FromAts, o.ToAts = append(o.FromAts, s.From), append(o.ToAts, s.To)
		o.States, o.Causes, o.Users = append(o.States, string(s.State)), append(o.Causes, string(s.Cause)), append(o.Users, string(s.Users))
		o.BookingIDs, o.PayingIds, o.Borrowed = append(o.BookingIDs, s.BookingID), append(o.PayingIds, s.PayingID), append(o.Borrowed, s.Borrowed)
	}
	for fromEnd := len(spans); fromEnd < e.wasOpen[gpuID]; fromEnd++ {
		e.dropped.gpuIDs, e.dropped.lasts = append(e.dropped.gpuIDs, gpuID), append(e.dropped.lasts, fromEnd == 0)
	}
}

func (e *ends) store(ctx context.Context) error {
	if len(e.closed) > 0 {
		if _, err := e.q.InsertSpans(ctx, e.closed); err != nil {
			return fmt.Errorf("store spans: %w", err)
		}
	}
	if len(e.dropped.gpuIDs) > 0 {
		if err := e.q.DropOpenSpans(ctx, e.dropped.gpuIDs, e.dropped.lasts); err != nil {
			return fmt.Errorf("drop open spans: %w", err)
		}
	}
	if err := e.q.PutOpenSpans(ctx, e.open); err != nil {
		return fmt.Errorf("store open spans: %w", err)
	}
	return nil
}

func spanFrom(row spandb.Span) Span {
	return Span{
		Interval:  period.Interval{From: row.FromAt, To: row.ToAt},
		verdict:   verdict{State(row.State), Cause(row.Cause), change.ID(row.PayingID), fleet.UsersNamed(row.Users)},
		BookingID: change.ID(row.BookingID), PoolID: row.PoolID, Borrowed: row.Borrowed,
	}
}

func (s Span) row(gpuID int64) spandb.InsertSpansParams {
	return spandb.InsertSpansParams{
		GPUID: gpuID, FromAt: s.From, ToAt: s.To, PoolID: s.PoolID, State: string(s.State), Cause: string(s.Cause),
		BookingID: change.NullID(s.BookingID), PayingID: change.NullID(s.PayingID), Users: s.Users.Names(), Borrowed: s.Borrowed,
	}
}
