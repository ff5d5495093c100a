// Package ledger keeps the charges. It only grows: what was posted wrongly is
// put right by a further entry. Time that is still running is posted as an
// accrual, which grows with it, and becomes a charge when it ends.
package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/ledgerdb"
	"github.com/berth-gpu/berth/internal/core/period"
)

// PostEvery is how long time that is still running may go unposted. Posting it
// at every sweep would only make work. It is posted sooner whenever
// it has doubled, so that a new booking's cost is never far behind.
const PostEvery = 15 * time.Minute

// Day is one date of one pool: the unit in which charges are worked out.
type Day struct {
	PoolID int64
	Date   time.Time
}

// Due is what one payer owes at one price for a Day.
type Due struct {
	// These are zero for unattributed use, an owner who is not known, and use without a booking.
	TeamID, PayerID, BookingID int64
	// UnixUser stands in for a payer who is not known.
	UnixUser, Project string
	Imported          bool
	// UnitPrice is per GPU-hour; nil for unpriced time.
	UnitPrice *decimal.Decimal
	Time
	// Running says that the time is still growing.
	Running bool
}

// Time is GPU-seconds, and the parts of them that were busy and idle.
type Time struct {
	GPUSeconds, BusySeconds, IdleSeconds int64
}

func (t Time) plus(sign int64, other Time) Time {
	return Time{t.GPUSeconds + sign*other.GPUSeconds, t.BusySeconds + sign*other.BusySeconds, t.IdleSeconds + sign*other.IdleSeconds}
}

func (d Due) key(day Day) string {
	return fmt.Sprintf("%d/%s/%d/%d/%d/%s/%q/%q/%t", day.PoolID, day.Date.Format(time.DateOnly), d.TeamID, d.PayerID, d.BookingID, priceKey(d.UnitPrice), d.Project, d.UnixUser, d.Imported)
}

// priceKey is a unit price's part in keys that are stored, and so never changes.
func priceKey(price *decimal.Decimal) string {
	if price == nil {
		return "unpriced"
	}
	return price.String()
}

// Credit takes an amount off a line, in answer to a dispute. If the line's month
// is closed, it goes on the present one. The caller holds LockCharges.
func (b Books) Credit(ctx context.Context, tx *change.Tx, line Line, disputeID int64, amount decimal.Decimal) error {
	month, corrects := b.billing(line.Month.First(), tx.Now())
	_, err := ledgerdb.New(tx).InsertCharges(ctx, []ledgerdb.InsertChargesParams{{
		SourceKey: fmt.Sprintf("dispute/%d", disputeID), PostedAt: tx.Now(), Day: line.Month.First(), Month: month, Corrects: corrects,
		TeamID: &line.TeamID, Project: line.Project, PayerID: change.NullID(line.PayerID), UnixUser: line.UnixUser(), BookingID: change.NullID(line.BookingID),
		PoolID: line.PoolID, Imported: line.Imported, DisputeID: &disputeID, Credit: amount,
	}})
	if err != nil {
		return fmt.Errorf("post the credit: %w", err)
	}
	return nil
}

// MoveCredits puts a booking's credits of an open month on another project, by further entries. The caller holds LockCharges.
func MoveCredits(ctx context.Context, tx *change.Tx, bookingID int64, month period.Month, project string) error {
	err := ledgerdb.New(tx).MoveCredits(ctx, ledgerdb.MoveCreditsParams{BookingID: bookingID, Month: month.First(), Project: project, PostedAt: tx.Now()})
	if err != nil {
		return fmt.Errorf("move the booking's credits: %w", err)
	}
	return nil
}

// MarkDays has the charges of some days worked out again. It takes LockCharges,
// so that no posting can drop a mark for a change that it has not seen.
func MarkDays(ctx context.Context, tx *change.Tx, days []Day) error {
	if len(days) == 0 {
		return nil
	}
	if err := tx.Lock(ctx, change.LockCharges); err != nil {
		return err
	}
	slices.SortFunc(days, func(a, b Day) int { return cmp.Or(cmp.Compare(a.PoolID, b.PoolID), a.Date.Compare(b.Date)) })
	var pools []int64
	var dates []time.Time
	for _, day := range slices.Compact(days) {
		pools, dates = append(pools, day.PoolID), append(dates, day.Date)
	}
	return ledgerdb.New(tx).MarkDays(ctx, pools, dates)
}

// MarkCharged is MarkDays for every day on which a pool, or with zero any pool,
// has charges, and for the days beside them, into which another zone moves time.
func MarkCharged(ctx context.Context, tx *change.Tx, poolID int64) error {
	if err := tx.Lock(ctx, change.LockCharges); err != nil {
		return err
	}
	return ledgerdb.New(tx).MarkCharged(ctx, poolID)
}

// DirtyDays lists the days that are marked or have accruals, oldest first.
func DirtyDays(ctx context.Context, q ledgerdb.DBTX) ([]Day, error) {
	rows, err := ledgerdb.New(q).DirtyDays(ctx)
	if err != nil {
		return nil, fmt.Errorf("list dirty days: %w", err)
	}
	days := make([]Day, len(rows))
	for i, row := range rows {
		days[i] = Day{PoolID: row.PoolID, Date: row.Day}
	}
	return days, nil
}

// HasMoney reports whether any charge has a price. It takes LockCharges, so the
// answer holds until the transaction ends.
func HasMoney(ctx context.Context, tx *change.Tx) (bool, error) {
	if err := tx.Lock(ctx, change.LockCharges); err != nil {
		return false, err
	}
	return ledgerdb.New(tx).HasPriced(ctx)
}
