package planner

import "time"

// Time is an instant, in whole seconds since 1970. Intervals are half-open.
type Time int64

// Seconds is a length of time.
type Seconds int64

const (
	// Forever is the end of what has no end, and the start of what never starts.
	// It is 9999-01-01, so that it can be stored and printed like any other time.
	Forever Time = 253370764800
	// Open is the duration of a booking without an end.
	Open = Seconds(Forever)

	// nodeFixed is how long before its start a promise stops changing nodes, so
	// that its owner can get their data ready.
	nodeFixed Seconds = 15 * 60

	dayBegins, dayEnds = 8, 20
)

type interval struct{ start, end Time }

// At converts t, dropping fractions of a second.
func At(t time.Time) Time { return min(Time(t.Unix()), Forever) }

// UTC converts t back.
func (t Time) UTC() time.Time { return time.Unix(int64(t), 0).UTC() }

// Add stops at Forever.
func (t Time) Add(s Seconds) Time { return min(t+Time(s), Forever) }

// Until is the time from t to end; Open if end is Forever.
func (t Time) Until(end Time) Seconds {
	if end == Forever {
		return Open
	}
	return Seconds(end - t)
}

// nextDaytime is the first instant from t on that lies between 08:00 and 20:00 in zone.
func nextDaytime(t Time, zone *time.Location) Time {
	local := t.UTC().In(zone)
	year, month, day := local.Date()
	switch {
	case local.Hour() >= dayEnds:
		day++
	case local.Hour() >= dayBegins:
		return t
	}
	return At(time.Date(year, month, day, dayBegins, 0, 0, 0, zone))
}
