// Package period holds intervals, months, durations and local times. It never
// reads a clock.
package period

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// Interval includes From, and excludes To.
type Interval struct {
	From, To time.Time
}

// Empty reports whether i holds no instant.
func (i Interval) Empty() bool { return !i.From.Before(i.To) }

// Seconds is the length of i, and never negative.
func (i Interval) Seconds() int64 { return max(0, i.To.Unix()-i.From.Unix()) }

// Intersect is what two intervals share, which may be empty.
func (i Interval) Intersect(other Interval) Interval {
	if other.From.After(i.From) {
		i.From = other.From
	}
	if other.To.Before(i.To) {
		i.To = other.To
	}
	if i.Empty() {
		i.To = i.From
	}
	return i
}

// Month is a month of the calendar, in no particular zone.
type Month struct {
	Year  int
	Month time.Month
}

const monthLayout = "2006-01"

// ParseMonth reads "2026-03".
func ParseMonth(text string) (Month, error) {
	first, err := time.Parse(monthLayout, strings.TrimSpace(text))
	if err != nil {
		return Month{}, fmt.Errorf("%.40q is not a month: write it like 2026-03", text)
	}
	return MonthOf(first, time.UTC), nil
}

// MonthOf is the month in which t falls in a zone.
func MonthOf(t time.Time, zone *time.Location) Month {
	year, month, _ := t.In(zone).Date()
	return Month{Year: year, Month: month}
}

// String prints "2026-03".
func (m Month) String() string { return m.First().Format(monthLayout) }

// Label prints "March 2026".
func (m Month) Label() string { return m.First().Format("January 2006") }

// Add moves by n months, which may be negative.
func (m Month) Add(n int) Month { return MonthOf(m.First().AddDate(0, n, 0), time.UTC) }

// Compare orders months as cmp.Compare orders numbers.
func (m Month) Compare(other Month) int {
	return cmp.Or(cmp.Compare(m.Year, other.Year), cmp.Compare(m.Month, other.Month))
}

// First is the month's first day, as a date column holds it: at midnight UTC.
func (m Month) First() time.Time { return time.Date(m.Year, m.Month, 1, 0, 0, 0, 0, time.UTC) }

// In is the interval that the month takes up in a zone.
func (m Month) In(zone *time.Location) Interval {
	return Interval{From: Midnight(m.First(), zone), To: Midnight(m.Add(1).First(), zone)}
}
