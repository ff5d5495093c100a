// Package pricing says what an hour of a GPU costs.
package pricing

import (
	"context"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/pricingdb"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/org"
)

// Pricing has the operations on rates.
type Pricing struct {
	db *change.DB
}

// New makes a Pricing.
func New(db *change.DB) *Pricing { return &Pricing{db: db} }

// Use is what, besides the pool and the day, decides a price.
type Use struct {
	// ClassFactor is the booking's; nil without one.
	ClassFactor *decimal.Decimal
	// A borrowed second has the borrowing factor in place of the off-peak one.
	Borrowed, OffPeak bool
	// Unbooked is use that no run covers, outside a walk-up pool.
	Unbooked bool
}

// Tariff is one pool's rates under the organisation's settings.
type Tariff struct {
	Rates    Rates
	settings org.Settings
}

// LoadTariff loads a pool's.
func LoadTariff(ctx context.Context, q pricingdb.DBTX, poolID int64, settings org.Settings) (Tariff, error) {
	rates, err := LoadRates(ctx, q, poolID)
	return Tariff{rates, settings}, err
}

// Price is per GPU-hour on a date. It is nil if the pool is unpriced then, and zero before billing starts.
func (t Tariff) Price(date time.Time, use Use) *decimal.Decimal {
	if date.Before(t.settings.BillingFrom) {
		return new(decimal.Zero)
	}
	rate := t.Rates.InForce(date)
	if rate == nil {
		return nil
	}
	price := rate.PerGPUHour
	if use.ClassFactor != nil {
		price = price.Mul(*use.ClassFactor)
	}
	if use.Unbooked {
		price = price.Mul(rate.UnbookedFactor)
	}
	if use.Borrowed {
		price = price.Mul(rate.BorrowingFactor)
	} else if use.OffPeak {
		price = price.Mul(rate.OffPeakFactor)
	}
	return &price
}

// Peak is the part of a date that is not off-peak, by the clocks of zone. It is empty at weekends.
func (t Tariff) Peak(date time.Time, zone *time.Location) period.Interval {
	day, rate := period.Day(date, zone), t.Rates.InForce(date)
	switch {
	case rate == nil:
		return day
	case date.Weekday() == time.Saturday || date.Weekday() == time.Sunday:
		return period.Interval{From: day.From, To: day.From}
	}
	at := func(minute int) time.Time {
		return time.Date(date.Year(), date.Month(), date.Day(), 0, minute, 0, 0, zone)
	}
	return day.Intersect(period.Interval{From: at(rate.PeakFrom), To: at(rate.PeakUntil)})
}

// onePrice is that of every second of an interval, if it is easy to see that all go on one line.
func (t Tariff) onePrice(during period.Interval, use Use) *decimal.Decimal {
	first, last := period.DateOf(during.From, t.settings.Zone), period.DateOf(during.To, t.settings.Zone)
	rate := t.Rates.InForce(first)
	if during.Empty() || rate == nil || rate != t.Rates.InForce(last) || first.Before(t.settings.BillingFrom) ||
		period.MonthOf(first, time.UTC) != period.MonthOf(last, time.UTC) || !use.Borrowed && !rate.OffPeakFactor.Equal(one) {
		return nil
	}
	use.OffPeak = false
	return t.Price(first, use)
}

var one = decimal.NewFromInt(1)

// Estimate is what gpus would be charged for an interval, rounded line by line as
// the ledger will. Unpriced time adds nothing, and makes priced false.
func (t Tariff) Estimate(during period.Interval, gpus int, use Use) (total decimal.Decimal, priced bool) {
	if price := t.onePrice(during, use); price != nil {
		return t.settings.Currency.Cost(during.Seconds()*int64(gpus), *price), true
	}
	type line struct {
		month   period.Month
		price   decimal.Decimal
		seconds int64
	}
	var lines []line
	priced = true
	for date, part := range period.Days(during, t.settings.Zone) {
		var peak int64
		if overlap := part.Intersect(t.Peak(date, t.settings.Zone)); !overlap.Empty() {
			peak = overlap.Seconds()
		}
		for _, seconds := range []struct {
			offPeak bool
			count   int64
		}{{false, peak}, {true, part.Seconds() - peak}} {
			use.OffPeak = seconds.offPeak
			price, month := t.Price(date, use), period.MonthOf(date, time.UTC)
			if price == nil {
				priced = false
				continue
			}
			i := slices.IndexFunc(lines, func(l line) bool { return l.month == month && l.price.Equal(*price) })
			if i < 0 {
				i, lines = len(lines), append(lines, line{month: month, price: *price})
			}
			lines[i].seconds += seconds.count * int64(gpus)
		}
	}
	for _, l := range lines {
		total = total.Add(t.settings.Currency.Cost(l.seconds, l.price))
	}
	return total, priced
}
