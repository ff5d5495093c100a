package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/ledgerdb"
)

// balance is what is due less what has been posted.
type balance struct {
	Due
	posted, charges int64
	// accruing says that the last of its charges is an accrual.
	accruing   bool
	lastPosted time.Time
}

// growing reports whether there is only more to come.
func (b balance) growing() bool { return b.Running && b.GPUSeconds >= 0 }

// Settle posts the difference between what is due for a day and what has been
// posted for it, so doing it twice posts nothing more. The caller holds LockCharges.
func (b Books) Settle(ctx context.Context, tx *change.Tx, day Day, dues []Due) error {
	q := ledgerdb.New(tx)
	balances, err := balancesOf(ctx, q, day, dues)
	if err != nil {
		return err
	}
	p := posting{day: day, at: tx.Now()}
	p.month, p.corrects = b.billing(day.Date, p.at)
	settled := true
	maps.DeleteFunc(balances, func(_ string, owed balance) bool {
		switch {
		case owed.accruing && !owed.growing():
			return false
		// How the time of a closed month divides into busy and idle is not worth a correction.
		case owed.Time == Time{} || owed.GPUSeconds == 0 && p.corrects != nil:
			return true
		case owed.growing() && owed.GPUSeconds < owed.posted && p.at.Sub(owed.lastPosted) < PostEvery:
			settled = false
			return true
		}
		return false
	})
	if err := p.post(ctx, q, balances); err != nil || !settled {
		return err
	}
	return q.UnmarkDay(ctx, day.PoolID, day.Date)
}

// posting is one round of entries for a day.
type posting struct {
	day       Day
	at, month time.Time
	corrects  *time.Time
}

// post adds each balance to its accrual, if it has one. What has been posted never shrinks:
// before a correction downwards, the accrual becomes a charge as it is.
func (p posting) post(ctx context.Context, q *ledgerdb.Queries, balances map[string]balance) error {
	accrued, err := takeAccruals(ctx, q, balances)
	if err != nil {
		return err
	}
	var charges []ledgerdb.InsertChargesParams
	var accruals []ledgerdb.InsertAccrualsParams
	for _, key := range slices.Sorted(maps.Keys(balances)) {
		owed := balances[key]
		last, next := sourceKey(key, owed.charges), sourceKey(key, owed.charges+1)
		switch {
		case owed.accruing && owed.GPUSeconds < 0:
			charges = append(charges, p.entry(last, owed.Due, accrued[last]))
		case owed.accruing:
			next, owed.Time = last, owed.plus(+1, accrued[last])
		}
		if entry := p.entry(next, owed.Due, owed.Time); balances[key].growing() {
			accruals = append(accruals, ledgerdb.InsertAccrualsParams(entry))
		} else {
			charges = append(charges, entry)
		}
	}
	if len(charges) > 0 {
		if _, err := q.InsertCharges(ctx, charges); err != nil {
			return fmt.Errorf("post charges: %w", err)
		}
	}
	if len(accruals) > 0 {
		if _, err := q.InsertAccruals(ctx, accruals); err != nil {
			return fmt.Errorf("post accruals: %w", err)
		}
	}
	return nil
}

func (p posting) entry(sourceKey string, due Due, t Time) ledgerdb.InsertChargesParams {
	return ledgerdb.InsertChargesParams{
		SourceKey: sourceKey, PostedAt: p.at, Day: p.day.Date, Month: p.month, Corrects: p.corrects, PoolID: p.day.PoolID,
		TeamID: change.NullID(due.TeamID), Project: due.Project, PayerID: change.NullID(due.PayerID), UnixUser: due.UnixUser,
		BookingID: change.NullID(due.BookingID), Imported: due.Imported, UnitPrice: due.UnitPrice,
		GPUSeconds: t.GPUSeconds, BusySeconds: t.BusySeconds, IdleSeconds: t.IdleSeconds,
	}
}

// takeAccruals removes those of the balances, and returns their time by source key.
func takeAccruals(ctx context.Context, q *ledgerdb.Queries, balances map[string]balance) (map[string]Time, error) {
	var keys []string
	for key, owed := range balances {
		if owed.accruing {
			keys = append(keys, sourceKey(key, owed.charges))
		}
	}
	accrued := map[string]Time{}
	if len(keys) == 0 {
		return accrued, nil
	}
	rows, err := q.TakeAccruals(ctx, keys)
	if err != nil {
		return nil, fmt.Errorf("take the accruals: %w", err)
	}
	for _, row := range rows {
		accrued[row.SourceKey] = Time{row.GPUSeconds, row.BusySeconds, row.IdleSeconds}
	}
	return accrued, nil
}

// sourceKey names the nth charge for a due. It is short, because it is kept for good, twice.
func sourceKey(key string, n int64) string {
	digest := sha256.Sum256([]byte(key))
	return fmt.Sprintf("%s/%d", base64.RawURLEncoding.EncodeToString(digest[:15]), n)
}

func balancesOf(ctx context.Context, q *ledgerdb.Queries, day Day, dues []Due) (map[string]balance, error) {
	posted, err := q.Posted(ctx, day.PoolID, day.Date)
	if err != nil {
		return nil, fmt.Errorf("load posted charges: %w", err)
	}
	balances := map[string]balance{}
	for _, row := range posted {
		due := Due{
			TeamID: row.TeamID, PayerID: row.PayerID, UnixUser: row.UnixUser, BookingID: row.BookingID, Project: row.Project, Imported: row.Imported,
			UnitPrice: row.UnitPrice, Time: Time{}.plus(-1, Time{row.GPUSeconds, row.BusySeconds, row.IdleSeconds}),
		}
		balances[due.key(day)] = balance{due, row.GPUSeconds, row.Charges, row.Accruing, row.LastPosted}
	}
	for _, due := range dues {
		key := due.key(day)
		owed := balances[key]
		due.Time, due.Running = owed.plus(+1, due.Time), due.Running || owed.Running
		owed.Due = due
		balances[key] = owed
	}
	return balances, nil
}
