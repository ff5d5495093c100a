package chargeback

import (
	"context"
	"fmt"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/chargebackdb"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/site/ledger"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

// reckoning works out what is due for one day of one pool.
type reckoning struct {
	tx           *change.Tx
	day          ledger.Day
	during, peak period.Interval
	tariff       pricing.Tariff
	dues         []ledger.Due
}

func dueOn(ctx context.Context, tx *change.Tx, books ledger.Books, day ledger.Day) ([]ledger.Due, error) {
	tariff, err := pricing.LoadTariff(ctx, tx, day.PoolID, books.Settings)
	if err != nil {
		return nil, err
	}
	r := &reckoning{tx: tx, day: day, during: books.Day(day.Date), tariff: tariff}
	if r.peak = tariff.Peak(day.Date, books.Zone(day.Date)).Intersect(r.during); r.peak.Empty() {
		r.peak = period.Interval{From: r.during.From, To: r.during.From}
	}
	for _, add := range []func(context.Context) error{r.bookings, r.users, r.imports} {
		if err := add(ctx); err != nil {
			return nil, fmt.Errorf("add up %s: %w", day.Date.Format(time.DateOnly), err)
		}
	}
	return r.dues, nil
}

// goesOn reports whether use that was last seen at an instant is still growing on this day.
func (r *reckoning) goesOn(lastAt time.Time) bool {
	return r.during.To.After(r.tx.Now()) && r.tx.Now().Sub(lastAt) < time.Minute
}

// add prices a payer's seconds in one state, the peak ones apart from the rest.
func (r *reckoning) add(due ledger.Due, use pricing.Use, state span.State, seconds, peak int64) {
	for i, part := range []int64{peak, seconds - peak} {
		use.OffPeak = i == 1
		due.UnitPrice, due.Time = r.tariff.Price(r.day.Date, use), ledger.Time{GPUSeconds: part}
		switch state {
		case span.Busy:
			due.BusySeconds = part
		case span.Idle:
			due.IdleSeconds = part
		default:
		}
		r.dues = append(r.dues, due)
	}
}

func (r *reckoning) bookings(ctx context.Context) error {
	rows, err := chargebackdb.New(r.tx).BookingSeconds(ctx, chargebackdb.BookingSecondsParams{
		PoolID: r.day.PoolID, FromAt: r.during.From, ToAt: r.during.To, PeakFrom: r.peak.From, PeakTo: r.peak.To,
		Month: period.MonthOf(r.day.Date, time.UTC).First(),
	})
	for _, row := range rows {
		state := span.State(row.State)
		overrun := state == span.Occupied || state == span.Unbooked
		due := ledger.Due{
			TeamID: row.TeamID, PayerID: row.OwnerID, BookingID: row.BookingID, Project: row.Project, Running: (row.Active || overrun) && r.goesOn(row.LastAt),
		}
		r.add(due, pricing.Use{ClassFactor: &row.PriceFactor, Borrowed: row.Borrowed, Unbooked: overrun}, state, row.GPUSeconds, row.PeakSeconds)
	}
	return err
}

// users splits the time that no booking pays for evenly among those who were on
// the GPU. Odd seconds go to the first by name.
func (r *reckoning) users(ctx context.Context) error {
	rows, err := chargebackdb.New(r.tx).UserSeconds(ctx, chargebackdb.UserSecondsParams{
		PoolID: r.day.PoolID, FromAt: r.during.From, ToAt: r.during.To, PeakFrom: r.peak.From, PeakTo: r.peak.To,
	})
	if err != nil {
		return err
	}
	var names []string
	for _, row := range rows {
		names = append(names, row.Users...)
	}
	payers, err := ledger.Payers(ctx, r.tx, r.day, names)
	for _, row := range rows {
		for i, name := range row.Users {
			share := func(seconds int64) int64 {
				among := int64(len(row.Users))
				return (seconds + among - 1 - int64(i)) / among
			}
			due := ledger.Due{TeamID: payers[name].TeamID, PayerID: payers[name].ID, Running: r.goesOn(row.LastAt)}
			if due.PayerID == 0 {
				due.UnixUser = name
			}
			peak := share(row.PeakSeconds)
			r.add(due, pricing.Use{Unbooked: !row.WalkUp}, span.Unbooked, peak+share(row.GPUSeconds-row.PeakSeconds), peak)
		}
	}
	return err
}

// imports are priced at the plain rate, since their files know no classes and no borrowing.
// They are those of their Unix name's owner, in the team that the file names.
func (r *reckoning) imports(ctx context.Context) error {
	rows, err := chargebackdb.New(r.tx).ImportedSeconds(ctx, r.day.PoolID, r.day.Date)
	if err != nil {
		return err
	}
	var names []string
	for _, row := range rows {
		if row.UnixUser != "" {
			names = append(names, row.UnixUser)
		}
	}
	payers, err := ledger.Payers(ctx, r.tx, r.day, names)
	for _, row := range rows {
		due := ledger.Due{
			TeamID: row.TeamID, PayerID: payers[row.UnixUser].ID, Project: row.Project, Imported: true,
			UnitPrice: new(decimal.Zero), Time: ledger.Time{GPUSeconds: row.GPUSeconds},
		}
		if due.PayerID == 0 {
			due.UnixUser = row.UnixUser
		}
		if row.Billed {
			due.UnitPrice = r.tariff.Price(r.day.Date, pricing.Use{})
		}
		r.dues = append(r.dues, due)
	}
	return err
}
