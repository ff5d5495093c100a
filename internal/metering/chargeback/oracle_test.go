package chargeback_test

import (
	"fmt"
	"math/big"
	"time"
)

// The oracle follows docs/chargeback.md one second at a time, in fractions, and shares no code with the portal.

// record is all that decides the charges of a scenario.
type record struct {
	zone        *time.Location
	billingFrom string
	// rates are by the date from which they hold.
	rates map[string]rate
	runs  []held
	// sightings are those that have reached the portal, by GPU.
	sightings map[string][]sighting
	from, to  time.Time
}

type rate struct {
	perHour, borrowing, unbooked, offPeak string
	peakFrom, peakUntil                   int
}

type held struct {
	GPU          string
	From, To     time.Time
	Booking      int64
	Owner, Class string
	Borrowed     bool
}

// sighting is what a report says of one GPU. The user's process began with the report.
type sighting struct {
	from, to     time.Time
	user         string
	failed, busy bool
}

var (
	teamOf       = map[string]string{"rita": "vision", "omar": "language", "yuki": "language", "u1003": "unattributed"}
	classFactors = map[string]string{"": "1", "standard": "1", "spot": "0.5", "course": "0.333"}
)

// lineID has the month of use, which for a correction is the one that it corrects.
type lineID struct {
	month, team, payer string
	booking            int64
	price              string
}

type lineTime struct{ all, busy, idle int64 }

// use is what is charged for a second. A zero payer pays nothing.
type use struct {
	payer, class       string
	booking            int64
	borrowed, unbooked bool
	time               lineTime
}

//go:norace
func covers(from, to, t time.Time) bool { return from.Unix() <= t.Unix() && t.Unix() < to.Unix() }

func (r record) expect() map[lineID]lineTime {
	// Every zone's hours begin on a quarter of an hour, so no price changes within one.
	const quarter = 15 * time.Minute
	lines := map[lineID]lineTime{}
	for gpu := range r.sightings {
		for from := r.from.Truncate(quarter); from.Before(r.to); from = from.Add(quarter) {
			local := from.In(r.zone)
			for u, n := range r.seconds(gpu, from, from.Add(quarter)) {
				id := lineID{local.Format("2006-01"), teamOf[u.payer], u.payer, u.booking, r.price(u, local)}
				lines[id] = lineTime{lines[id].all + n, lines[id].busy + n*u.time.busy, lines[id].idle + n*u.time.idle}
			}
		}
	}
	return lines
}

// seconds counts those of a GPU that someone pays for, by their use.
// It shares nothing, so the race detector would only slow it.
//
//go:norace
func (r record) seconds(gpu string, from, to time.Time) map[use]int64 {
	var sightings []sighting
	since := from
	for _, seen := range r.sightings[gpu] {
		if seen.to.After(from) && seen.from.Before(to) {
			sightings = append(sightings, seen)
			if seen.from.Before(since) {
				since = seen.from
			}
		}
	}
	var runs []held
	for _, run := range r.runs {
		if run.GPU == gpu && run.To.After(since) && run.From.Before(to) {
			runs = append(runs, run)
		}
	}
	counts := map[use]int64{}
	var last use
	var alike int64
	for t := from; len(runs)+len(sightings) > 0 && t.Before(to); t = t.Add(time.Second) {
		u := second(runs, sightings, t)
		if u.payer == "" || !covers(r.from, r.to, t) {
			continue
		}
		if u != last && alike > 0 {
			counts[last] += alike
			alike = 0
		}
		last, alike = u, alike+1
	}
	if alike > 0 {
		counts[last] += alike
	}
	return counts
}

//go:norace
func second(runs []held, sightings []sighting, t time.Time) use {
	var seen *sighting
	for i := range sightings {
		if covers(sightings[i].from, sightings[i].to, t) {
			seen = &sightings[i]
		}
	}
	var holder, overrun *held
	for i := range runs {
		switch run := &runs[i]; {
		case covers(run.From, run.To, t):
			holder = run
		case seen != nil && run.Owner == seen.user && !run.To.After(t) && run.To.After(seen.from):
			overrun = run
		}
	}
	switch {
	case seen != nil && seen.failed:
		return use{}
	case holder != nil && (seen == nil || seen.user == "" || seen.user == holder.Owner):
		u := use{payer: holder.Owner, class: holder.Class, booking: holder.Booking, borrowed: holder.Borrowed}
		if seen != nil && seen.busy {
			u.time.busy = 1
		} else if seen != nil {
			u.time.idle = 1
		}
		return u
	case overrun != nil:
		return use{payer: overrun.Owner, class: overrun.Class, booking: overrun.Booking, unbooked: true}
	case seen != nil:
		return use{payer: seen.user, unbooked: true}
	}
	return use{}
}

func fraction(text string) *big.Rat {
	n, ok := new(big.Rat).SetString(text)
	if !ok {
		panic("not a number: " + text)
	}
	return n
}

func (r record) price(u use, local time.Time) string {
	date, since := local.Format(time.DateOnly), ""
	for from := range r.rates {
		if from <= date {
			since = max(since, from)
		}
	}
	if date < r.billingFrom {
		return "0"
	} else if since == "" {
		return "unpriced"
	}
	rate := r.rates[since]
	price := new(big.Rat).Mul(fraction(rate.perHour), fraction(classFactors[u.class]))
	if u.unbooked {
		price.Mul(price, fraction(rate.unbooked))
	}
	weekend := local.Weekday() == time.Saturday || local.Weekday() == time.Sunday
	if u.borrowed {
		price.Mul(price, fraction(rate.borrowing))
	} else if weekend || local.Hour() < rate.peakFrom || local.Hour() >= rate.peakUntil {
		price.Mul(price, fraction(rate.offPeak))
	}
	return price.RatString()
}

// amountOf rounds each of a month's lines, half away from zero as FloatString does, and adds them up.
func amountOf(lines map[lineID]lineTime, month fmt.Stringer, digits int) string {
	total := new(big.Rat)
	for id, seconds := range lines {
		if id.month == month.String() && id.price != "unpriced" {
			total.Add(total, fraction(new(big.Rat).Mul(fraction(id.price), big.NewRat(seconds.all, 3600)).FloatString(digits)))
		}
	}
	return total.FloatString(digits)
}
