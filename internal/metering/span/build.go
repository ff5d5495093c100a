package span

import (
	"slices"
	"time"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/usage"
)

// Span is an interval of one GPU in one state.
type Span struct {
	period.Interval
	State State
	// BookingID is the holder's, or zero.
	BookingID int64
}

// run is a booking's hold on the GPU.
type run struct {
	period.Interval
	bookingID int64
}

// maintenance is a window or a cordon on the GPU.
type maintenance struct {
	period.Interval
	kind fleet.MaintenanceKind
}

// evidence is all that is known of one GPU during an interval. Runs and readings are in order of their beginning.
type evidence struct {
	runs           []run
	readings       []usage.Reading
	maintenance    []maintenance
	workingPercent int
}

// underMaintenance notes in m what is in force at an instant, and returns when that next changes, if before end.
func (e evidence) underMaintenance(m *moment, at, end time.Time) time.Time {
	for _, work := range e.maintenance {
		change := work.From
		if !work.From.After(at) {
			change = work.To
		}
		if !work.From.After(at) && work.To.After(at) {
			m.window, m.cordoned = m.window || work.kind == fleet.Window, m.cordoned || work.kind == fleet.Cordon
		}
		if change.After(at) && change.Before(end) {
			end = change
		}
	}
	return end
}

// extend appends the spans of an interval to those that lead up to it.
func (e evidence) extend(spans []Span, during period.Interval) []Span {
	var covering []usage.Reading
	for at := during.From; at.Before(during.To); {
		next := Span{Interval: period.Interval{From: at, To: during.To}}
		until := func(t time.Time) {
			if t.Before(next.To) {
				next.To = t
			}
		}

		for ; len(e.readings) > 0 && !e.readings[0].From.After(at); e.readings = e.readings[1:] {
			covering = append(covering, e.readings[0])
		}
		covering = slices.DeleteFunc(covering, func(r usage.Reading) bool { return !r.To.After(at) })
		if len(e.readings) > 0 {
			until(e.readings[0].From)
		}
		var reading *usage.Reading
		if len(covering) > 0 {
			reading = new(slices.MaxFunc(covering, usage.Precedence))
			until(reading.To)
		}

		for len(e.runs) > 0 && !e.runs[0].To.After(at) {
			e.runs = e.runs[1:]
		}
		if len(e.runs) > 0 && e.runs[0].From.After(at) {
			until(e.runs[0].From)
		} else if len(e.runs) > 0 {
			next.BookingID = e.runs[0].bookingID
			until(e.runs[0].To)
		}

		m := moment{reading: reading, held: next.BookingID != 0, workingPercent: e.workingPercent}
		next.To = e.underMaintenance(&m, at, next.To)
		next.State = m.state()
		spans, at = join(spans, next), next.To
	}
	return spans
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
