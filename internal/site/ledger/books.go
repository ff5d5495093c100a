package ledger

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/ledgerdb"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/org"
)

// Closed is a month that can no longer change.
type Closed struct {
	Month period.Month
	period.Interval
	Zone     *time.Location
	Currency money.Currency
	At       time.Time
	By       string
}

// Books say which months are closed, and so where each day lies and where its charges go.
type Books struct {
	Settings org.Settings
	closed   []Closed
}

// LoadBooks loads them. To post by them, hold LockCharges first.
func LoadBooks(ctx context.Context, q ledgerdb.DBTX, settings org.Settings) (Books, error) {
	rows, err := ledgerdb.New(q).ClosedMonths(ctx)
	if err != nil {
		return Books{}, fmt.Errorf("list closed months: %w", err)
	}
	b := Books{Settings: settings}
	for _, row := range rows {
		c := Closed{Month: period.MonthOf(row.Month, time.UTC), Interval: period.Interval{From: row.FromAt, To: row.ToAt}, At: row.ClosedAt, By: row.ClosedBy}
		if c.Zone, err = period.LoadZone(row.Timezone); err == nil {
			c.Currency, err = money.ParseCurrency(row.Currency)
		}
		if err != nil {
			return Books{}, fmt.Errorf("load the closed month %s: %w", c.Month, err)
		}
		b.closed = append(b.closed, c)
	}
	return b, nil
}

// Closed is nil for a month that is open.
func (b Books) Closed(month period.Month) *Closed {
	if i := slices.IndexFunc(b.closed, func(c Closed) bool { return c.Month == month }); i >= 0 {
		return &b.closed[i]
	}
	return nil
}

// OpenFrom is the end of the last closed month, or the zero time.
func (b Books) OpenFrom() time.Time {
	if len(b.closed) == 0 {
		return time.Time{}
	}
	return b.closed[len(b.closed)-1].To
}

// Zone is the one whose clocks count on a date: for a closed month, the one that it was closed in.
func (b Books) Zone(date time.Time) *time.Location {
	if c := b.Closed(period.MonthOf(date, time.UTC)); c != nil {
		return c.Zone
	}
	return b.Settings.Zone
}

// ZonesDiffer reports whether some closed month lies in another zone than the organisation's.
func (b Books) ZonesDiffer() bool {
	return slices.ContainsFunc(b.closed, func(c Closed) bool { return c.Zone.String() != b.Settings.Zone.String() })
}

// Day is the interval of a date. Days follow each other without a gap or an
// overlap, also where the zone has changed since a month was closed.
func (b Books) Day(date time.Time) period.Interval {
	return period.Interval{From: b.begin(date), To: b.begin(date.AddDate(0, 0, 1))}
}

// Month is the interval of a month.
func (b Books) Month(m period.Month) period.Interval {
	return period.Interval{From: b.begin(m.First()), To: b.begin(m.Add(1).First())}
}

func (b Books) begin(date time.Time) time.Time {
	if month := period.MonthOf(date, time.UTC); date.Day() == 1 {
		if own := b.Closed(month); own != nil {
			return own.From
		}
		if before := b.Closed(month.Add(-1)); before != nil {
			return before.To
		}
	}
	return period.Midnight(date, b.Zone(date))
}

// billing is the month on which an entry for a date goes. If the date's own is
// closed, that is the present one, and the entry says which it corrects.
func (b Books) billing(date, now time.Time) (month time.Time, corrects *time.Time) {
	own := period.MonthOf(date, time.UTC)
	if b.Closed(own) == nil {
		return own.First(), nil
	}
	present := period.MonthOf(now, b.Settings.Zone)
	for b.Closed(present) != nil {
		present = present.Add(1)
	}
	return present.First(), new(own.First())
}

// Close freezes a month's lines with their names. The caller holds LockCharges, and has posted all of its time.
func (b Books) Close(ctx context.Context, tx *change.Tx, month period.Month) error {
	q, during := ledgerdb.New(tx), b.Month(month)
	if err := q.CloseMonth(ctx, ledgerdb.CloseMonthParams{
		Month: month.First(), FromAt: during.From, ToAt: during.To, Timezone: b.Settings.Zone.String(),
		Currency: b.Settings.Currency.Code, ClosedAt: tx.Now(), ClosedBy: tx.Actor.Name,
	}); err != nil {
		return fmt.Errorf("close the month: %w", err)
	}
	if err := q.FreezeLines(ctx, month.First()); err != nil {
		return fmt.Errorf("freeze the month's lines: %w", err)
	}
	return freezeSubtotals(ctx, q, month)
}
