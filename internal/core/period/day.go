package period

import (
	"iter"
	"time"
)

// DateOf is the date that it is in zone at t. A date is midnight UTC of that day.
func DateOf(t time.Time, zone *time.Location) time.Time {
	year, month, day := t.In(zone).Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// Day is the interval of a date in zone: 23 or 25 hours when the clocks change.
func Day(date time.Time, zone *time.Location) Interval {
	return Interval{Midnight(date, zone), Midnight(date.AddDate(0, 0, 1), zone)}
}

// Days cuts an interval at zone's midnights, and yields each part with its date.
func Days(i Interval, zone *time.Location) iter.Seq2[time.Time, Interval] {
	return func(yield func(time.Time, Interval) bool) {
		for date := DateOf(i.From, zone); ; date = date.AddDate(0, 0, 1) {
			day := Day(date, zone)
			if part := day.Intersect(i); !part.Empty() && !yield(date, part) || !day.To.Before(i.To) {
				return
			}
		}
	}
}
