package period

import (
	"fmt"
	"iter"
	"strings"
	"time"
)

// DateOf is the date that it is in zone at t. A date is midnight UTC of that day.
func DateOf(t time.Time, zone *time.Location) time.Time {
	year, month, day := t.In(zone).Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// ParseDate reads a date such as 2026-01-31.
func ParseDate(text string) (time.Time, error) {
	date, err := time.Parse(time.DateOnly, strings.TrimSpace(text))
	if err != nil || date.Year() < 1970 {
		return date, fmt.Errorf("must be a date such as 2026-01-31, not %.30q", text)
	}
	return date, nil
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

// SameTimeOn is the instant on a date at which zone's clocks show the time of day
// that they show at like. If a clock change repeats that time it is the earlier
// one, and if it skips it, it is as much later as the clocks jump.
func SameTimeOn(date, like time.Time, zone *time.Location) time.Time {
	hour, minute, second := like.In(zone).Clock()
	wall := time.Date(date.Year(), date.Month(), date.Day(), hour, minute, second, 0, time.UTC)
	withOffsetAt := func(t time.Time) time.Time {
		_, offset := t.In(zone).Zone()
		return wall.Add(-time.Duration(offset) * time.Second)
	}
	before, after := withOffsetAt(wall.Add(-24*time.Hour)), withOffsetAt(wall.Add(24*time.Hour))
	if !withOffsetAt(before).Equal(before) && withOffsetAt(after).Equal(after) {
		return after
	}
	return before
}
