// Package ledger keeps the charges. It only grows: what was posted wrongly is
// put right by a further entry.
package ledger

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/ledgerdb"
	"github.com/berth-gpu/berth/internal/core/period"
)

// PostEvery is how long time that is still running may go unposted. Posting it
// at every sweep would only make the ledger long. It is posted sooner whenever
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
	UnixUser string
	Project  string
	// UnitPrice is per GPU-hour; nil for unpriced time.
	UnitPrice  *decimal.Decimal
	GPUSeconds int64
	// Running says that the time is still growing.
	Running bool
}

func (d Due) key(day Day) string {
	price := "unpriced"
	if d.UnitPrice != nil {
		price = d.UnitPrice.String()
	}
	return fmt.Sprintf("%d/%s/%d/%d/%d/%s/%q/%q", day.PoolID, day.Date.Format(time.DateOnly), d.TeamID, d.PayerID, d.BookingID, price, d.Project, d.UnixUser)
}

// Settle posts the difference between what is due for a day and what has been
// posted for it, so doing it twice posts nothing more. The caller holds LockCharges.
func Settle(ctx context.Context, tx *change.Tx, day Day, dues []Due) error {
	q := ledgerdb.New(tx)
	posted, err := q.Posted(ctx, day.PoolID, day.Date)
	if err != nil {
		return fmt.Errorf("load posted charges: %w", err)
	}
	type balance struct {
		Due
		posted, charges int64
		lastPosted      time.Time
	}
	balances := map[string]balance{}
	for _, row := range posted {
		due := Due{
			TeamID: row.TeamID, PayerID: row.PayerID, UnixUser: row.UnixUser, BookingID: row.BookingID, Project: row.Project,
			UnitPrice: row.UnitPrice, GPUSeconds: -row.GPUSeconds,
		}
		balances[due.key(day)] = balance{due, row.GPUSeconds, row.Charges, row.LastPosted}
	}
	for _, due := range dues {
		b := balances[due.key(day)]
		due.GPUSeconds += b.GPUSeconds
		due.Running = due.Running || b.Running
		b.Due = due
		balances[due.key(day)] = b
	}

	var charges []ledgerdb.InsertChargesParams
	settled := true
	for _, key := range slices.Sorted(maps.Keys(balances)) {
		b := balances[key]
		switch {
		case b.GPUSeconds == 0:
		case b.Running && b.GPUSeconds > 0 && b.GPUSeconds < b.posted && tx.Now().Sub(b.lastPosted) < PostEvery:
			settled = false
		default:
			charges = append(charges, ledgerdb.InsertChargesParams{
				SourceKey: fmt.Sprintf("%s/%d", key, b.charges+1), PostedAt: tx.Now(),
				Day: day.Date, Month: period.MonthOf(day.Date, time.UTC).First(), PoolID: day.PoolID,
				TeamID: change.NullID(b.TeamID), Project: b.Project, PayerID: change.NullID(b.PayerID), UnixUser: b.UnixUser, BookingID: change.NullID(b.BookingID),
				UnitPrice: b.UnitPrice, GPUSeconds: b.GPUSeconds,
			})
		}
	}
	if _, err := q.InsertCharges(ctx, charges); err != nil {
		return fmt.Errorf("post charges: %w", err)
	}
	if !settled {
		return nil
	}
	return q.UnmarkDay(ctx, day.PoolID, day.Date)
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

// DirtyDays lists the marked days, oldest first.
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
