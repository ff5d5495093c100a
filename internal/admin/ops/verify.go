package ops

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/berth-gpu/berth/db/ledgerdb"
	"github.com/berth-gpu/berth/db/opsdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/ledger"
	"github.com/berth-gpu/berth/internal/site/org"
)

// mostExamples is how many violations of one check are spelled out.
const mostExamples = 5

// checks are named as their queries are, in db/opsdb/verify.
var checks = []wire.Check{
	{Name: "promises", Rule: "No GPU is promised twice at once"},
	{Name: "runs", Rule: "No GPU is held twice at once"},
	{Name: "bookings", Rule: "Bookings agree with their promises and runs"},
	{Name: "spans", Rule: "Spans cover each GPU’s installed time, once"},
	{Name: "holders", Rule: "Spans name the bookings that held the GPUs"},
	{Name: "charges", Rule: "No second is charged twice, or not at all"},
	{Name: "months", Rule: "Closed months add up to their frozen lines"},
	{Name: "audit", Rule: "Changes have their audit events"},
}

// Verify checks the database against itself, as of one instant. It changes nothing and takes no locks,
// but it reads whole tables, and so a portal does one at a time.
func (o *Ops) Verify(ctx context.Context, actor access.Actor) (wire.Verification, error) {
	if err := o.db.Check(ctx, actor, "system.verify", actor.RequireOverseer()); err != nil {
		return wire.Verification{}, err
	}
	if !o.verifying.TryLock() {
		return wire.Verification{}, &problem.Error{
			Code: problem.RateLimited, RetryAfter: 30 * time.Second, Message: "The database is being verified for someone else. Try again when that is done.",
		}
	}
	defer o.verifying.Unlock()
	v := wire.Verification{At: o.db.Now()}
	err := o.db.Snapshot(ctx, func(tx pgx.Tx) error {
		q := opsdb.New(tx)
		extent, err := q.Extent(ctx)
		if err != nil {
			return fmt.Errorf("count what there is to verify: %w", err)
		}
		v.Bookings, v.Runs, v.Spans, v.Charges = extent.Bookings, extent.Runs, extent.Spans, extent.Charges
		v.DirtyGPUs, v.DirtyDays = extent.DirtyGPUs, extent.DirtyDays
		calendar, err := loadCalendar(ctx, tx, extent)
		if err != nil {
			return err
		}
		for _, check := range checks {
			if check.Violations, check.Examples, err = q.Violations(ctx, check.Name, calendar, mostExamples); err != nil {
				return fmt.Errorf("check the %s: %w", check.Name, err)
			}
			v.Checks, v.Violations = append(v.Checks, check), v.Violations+check.Violations
		}
		return nil
	})
	return v, err
}

func loadCalendar(ctx context.Context, tx pgx.Tx, extent opsdb.Extent) (c opsdb.Calendar, err error) {
	settings, err := org.LoadSettings(ctx, tx)
	if err != nil {
		return c, err
	}
	books, err := ledger.LoadBooks(ctx, tx, settings)
	if err != nil {
		return c, err
	}
	closed, err := ledgerdb.New(tx).ClosedMonths(ctx)
	if err != nil {
		return c, fmt.Errorf("list closed months: %w", err)
	}
	for _, row := range closed {
		c.ClosedMonths = append(c.ClosedMonths, row.Month)
		c.Digits = append(c.Digits, books.Closed(period.MonthOf(row.Month, time.UTC)).Currency.Digits)
	}
	if books.ZonesDiffer() {
		c.Slack = 1
	}
	if extent.From == nil {
		return c, nil
	}
	// No zone is as much as two days from UTC.
	c.FirstDay = period.DateOf(*extent.From, time.UTC).AddDate(0, 0, -2)
	for date := c.FirstDay; date.Before(extent.To.AddDate(0, 0, 3)); date = date.AddDate(0, 0, 1) {
		c.Midnights = append(c.Midnights, books.Day(date).From)
	}
	return c, nil
}
