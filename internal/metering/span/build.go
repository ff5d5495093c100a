package span

import (
	"time"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/usage"
)

// Span is an interval of one GPU in one state.
type Span struct {
	period.Interval
	verdict
	// BookingID is the holder's, or zero.
	BookingID, PoolID int64
	// Borrowed says that the holder's run was.
	Borrowed bool
}

// extend appends the spans of an interval to those that lead up to it.
func (e evidence) extend(spans []Span, during period.Interval) []Span {
	for piece := range usage.Pieces(e.readings, during) {
		for at := piece.From; at.Before(piece.To); {
			m, until := e.momentAt(at, piece)
			next := Span{Interval: period.Interval{From: at, To: until}, verdict: m.judge(), BookingID: m.holderID()}
			next.PoolID, next.Borrowed = e.poolOf(next.PayingID, next.BookingID), m.holder != nil && m.holder.borrowed
			if next.showsUse() {
				e.used[next.BookingID] = true
			}
			spans, at = join(spans, next), until
		}
	}
	return spans
}

// momentAt gathers what holds at an instant within a piece, and says until when all of it does.
func (e evidence) momentAt(at time.Time, piece usage.Piece) (moment, time.Time) {
	m := moment{reading: piece.Reading, walkUp: e.walkUp, pressure: NoDemand, workingPercent: e.workingPercent}
	until := piece.To
	// passed reports whether an instant has come, and else has the moment end there.
	passed := func(t time.Time) bool {
		if t.After(at) && t.Before(until) {
			until = t
		}
		return !t.After(at)
	}
	within := func(i period.Interval) bool { return passed(i.From) && !passed(i.To) }

	for i := range e.runs {
		if within(e.runs[i].Interval) {
			m.holder, m.used = &e.runs[i], e.used[e.runs[i].bookingID]
		}
	}
	for _, work := range e.maintenance {
		if within(work.Interval) {
			m.window, m.cordoned = m.window || work.kind == fleet.Window, m.cordoned || work.kind == fleet.Cordon
		}
	}
	for i := 0; i < len(e.pressure) && passed(e.pressure[i].from); i++ {
		m.pressure = e.pressure[i].cause
	}
	if piece.Reading == nil {
		m.down = piece.Next != nil && piece.Next.BootedAt != nil && !passed(*piece.Next.BootedAt)
		return m, until
	}
	for _, p := range piece.Reading.Processes {
		// A start at or after the report's end is a clock's error, not a reason to overlook the process.
		if fleet.IsUsers(p) && (p.StartedAt == nil || !p.StartedAt.Before(piece.Reading.To) || passed(*p.StartedAt)) {
			m.processes = append(m.processes, e.attribute(p, m.holder, at))
		}
	}
	return m, until
}

// poolOf is the pool of the first of the bookings that there is, since the GPU may have changed pools since.
func (e evidence) poolOf(bookingIDs ...int64) int64 {
	for _, id := range bookingIDs {
		for i := 0; i < len(e.runs) && id != 0; i++ {
			if e.runs[i].bookingID == id {
				return e.runs[i].poolID
			}
		}
	}
	return e.poolID
}

func join(spans []Span, next Span) []Span {
	if len(spans) > 0 {
		last := &spans[len(spans)-1]
		same := *last
		if same.Interval = next.Interval; same == next && last.To.Equal(next.From) {
			last.To = next.To
			return spans
		}
	}
	return append(spans, next)
}
