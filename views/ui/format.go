package ui

import (
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
)

// Dash stands for what is unknown or does not apply. It is never a zero.
const Dash = "–"

const day = 24 * time.Hour

// Clock words a time in the reader's zone, as briefly as is unambiguous, but without the zone.
func (f Frame) Clock(t time.Time) string {
	zone := f.Actor.Zone
	layout := "2 Jan 2006 15:04"
	switch days := period.DateOf(t, zone).Sub(period.DateOf(f.Now, zone)) / day; {
	case days == 0:
		layout = "Today 15:04"
	case days == 1:
		layout = "Tomorrow 15:04"
	case t.In(zone).Year() == f.Now.In(zone).Year():
		layout = "Mon 2 Jan 15:04"
	case days > 0 && days <= 31: // Who books over New Year still plans by the weekday.
		layout = "Mon 2 Jan 2006 15:04"
	}
	return t.In(zone).Format(layout)
}

// ZoneAt is the short name that the reader's zone has at t.
func (f Frame) ZoneAt(t time.Time) string {
	name, _ := t.In(f.Actor.Zone).Zone()
	if strings.ContainsAny(name, "+-") {
		return "UTC" + name
	}
	return name
}

// Moment is a time with its zone, for the middle of a sentence.
func (f Frame) Moment(t time.Time) string {
	return strings.NewReplacer("Today", "today", "Tomorrow", "tomorrow").Replace(f.Clock(t)) + " " + f.ZoneAt(t)
}

// Local is a time as a datetime-local field holds it.
func (f Frame) Local(t time.Time) string { return t.In(f.Actor.Zone).Format("2006-01-02T15:04") }

// Ago says how long ago t was.
func (f Frame) Ago(t time.Time) string {
	if f.Now.Sub(t) < time.Second {
		return "just now"
	}
	return Roughly(f.Now.Sub(t)) + " ago"
}

func (f Frame) offset() int {
	_, seconds := f.Now.In(f.Actor.Zone).Zone()
	return seconds
}

// Roughly words a duration in at most two units.
func Roughly(d time.Duration) string {
	switch {
	case d >= period.Open:
	case d >= day:
		d = d.Round(time.Hour)
	case d >= time.Minute:
		d = d.Round(time.Minute)
	}
	return period.Spoken(d)
}

// Number groups digits: "12,000".
func Number[N int | int64](n N) string { return message.NewPrinter(language.English).Sprint(n) }

// Count is a number with its noun: "1 GPU", "2 GPUs".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Hours prints GPU-seconds as hours, to two places.
func Hours(gpuSeconds int64) string {
	hours := money.GPUHours(gpuSeconds)
	if gpuSeconds > 0 && hours.Round(2).IsZero() {
		return "<0.01"
	}
	whole, fraction, _ := strings.Cut(hours.StringFixed(2), ".")
	if n := hours.Round(2).IntPart(); n != 0 {
		whole = Number(n)
	}
	return whole + "." + fraction
}

// Rate prints a price per GPU-hour with all the places that it has, which may be more than its currency's.
func Rate(currency money.Currency, rate decimal.Decimal) string {
	for !currency.Round(rate).Equal(rate) {
		currency.Digits++
	}
	return currency.Format(rate)
}

// GiB prints MiB as GiB, with a decimal place only below ten.
func GiB(mib int64) string {
	gib, places := float64(mib)/1024, 0
	if gib < 10 && mib > 0 {
		places = 1
	}
	return strconv.FormatFloat(gib, 'f', places, 64)
}

// Percent prints a reading, which may be unknown.
func Percent(value *float32) string {
	if value == nil {
		return Dash
	}
	return strconv.FormatFloat(float64(*value), 'f', 0, 32) + "%"
}

// Capital begins text with a capital letter.
func Capital(text string) string {
	for _, first := range text {
		return strings.ToUpper(string(first)) + text[len(string(first)):]
	}
	return ""
}
