// Package timeline draws the timeline. As in package chart, sizes are attributes and colours are classes.
package timeline

import (
	"strconv"
	"time"

	"github.com/berth-gpu/berth/internal/core/period"
)

// Zoom is how much time the picture shows.
type Zoom string

// The zooms.
const (
	Day   Zoom = "day"
	Week  Zoom = "week"
	Month Zoom = "month"
)

// Window is a day, a week from Monday, or a month, in the reader's zone.
type Window struct {
	period.Interval
	Zoom Zoom
	// first is its first date, and next the one after its last.
	first, next time.Time
	zone        *time.Location
}

// WindowAt is the window that has a date.
func WindowAt(zoom Zoom, date time.Time, zone *time.Location) Window {
	w := Window{Zoom: zoom, first: date, next: date.AddDate(0, 0, 1), zone: zone}
	switch zoom {
	case Day:
	case Week:
		w.first = date.AddDate(0, 0, -(int(date.Weekday())+6)%7)
		w.next = w.first.AddDate(0, 0, 7)
	case Month:
		w.first = date.AddDate(0, 0, 1-date.Day())
		w.next = w.first.AddDate(0, 1, 0)
	}
	w.From, w.To = period.Midnight(w.first, zone), period.Midnight(w.next, zone)
	return w
}

// Previous is the first date of the window before.
func (w Window) Previous() string {
	return WindowAt(w.Zoom, w.first.AddDate(0, 0, -1), w.zone).first.Format(time.DateOnly)
}

// Next is the first date of the window after.
func (w Window) Next() string { return w.next.Format(time.DateOnly) }

// Title names the window.
func (w Window) Title() string {
	switch w.Zoom {
	case Week:
		return w.first.Format("2 Jan") + " – " + w.next.AddDate(0, 0, -1).Format("2 Jan 2006")
	case Month:
		return w.first.Format("January 2006")
	default:
		return w.first.Format("Monday 2 January 2006")
	}
}

// ClockNote says so if the clocks change during the window.
func (w Window) ClockNote() string {
	for date, day := range period.Days(w.Interval, w.zone) {
		if length := day.To.Sub(day.From); length != 24*time.Hour {
			return "The clocks change: " + date.Format("Monday 2 January") + " has " + strconv.FormatFloat(length.Hours(), 'f', -1, 64) + " hours."
		}
	}
	return ""
}

// snap is what a drag rounds to, and what a click books.
func (w Window) snap() (step, click time.Duration) {
	switch w.Zoom {
	case Week:
		return time.Hour, 4 * time.Hour
	case Month:
		return 6 * time.Hour, 24 * time.Hour
	default:
		return 15 * time.Minute, time.Hour
	}
}

func (w Window) has(t time.Time) bool { return !t.Before(w.From) && t.Before(w.To) }

// place is how far along the axis t is, from 0 to 1.
func (w Window) place(t time.Time) float64 {
	return min(max(float64(t.Unix()-w.From.Unix())/float64(w.Seconds()), 0), 1)
}

func (w Window) x(t time.Time) string { return percent(w.place(t)) }

func (w Window) width(i period.Interval) string {
	const leastSeen = 0.002
	return percent(max(w.place(i.To)-w.place(i.From), leastSeen))
}

func percent(share float64) string { return strconv.FormatFloat(100*share, 'f', 2, 64) + "%" }

// tick is an hour or a day on the axis.
type tick struct {
	period.Interval
	label string
	// date is empty for an hour.
	date    string
	weekend bool
}

func (w Window) ticks() (ticks []tick) {
	if w.Zoom == Day {
		for at := w.From; at.Before(w.To); at = at.Add(time.Hour) {
			label := at.In(w.zone).Format("15:04")
			if at.In(w.zone).Minute() == 0 {
				label = label[:2]
			}
			ticks = append(ticks, tick{Interval: period.Interval{From: at, To: at.Add(time.Hour)}, label: label})
		}
		return ticks
	}
	layout := "Mon 2 Jan"
	if w.Zoom == Month {
		layout = "2"
	}
	for date, day := range period.Days(w.Interval, w.zone) {
		ticks = append(ticks, tick{day, date.Format(layout), date.Format(time.DateOnly), date.Weekday() == time.Saturday || date.Weekday() == time.Sunday})
	}
	return ticks
}
