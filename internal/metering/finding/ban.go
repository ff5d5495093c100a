package finding

import (
	"context"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// ignoredAfter is how long a borrower's process must outlast its notice to count as ignoring it.
const ignoredAfter = 2 * time.Minute

func ban(ctx context.Context, tx *change.Tx, s sign) error {
	settings, err := org.LoadSettings(ctx, tx)
	if err != nil || settings.BorrowBan == 0 {
		return err
	}
	b, err := loadParty(ctx, tx, s.bookingID)
	if err != nil {
		return err
	}
	until := tx.Now().Add(settings.BorrowBan)
	if imposed, err := policy.Impose(ctx, tx, b.OwnerID, s.since, until); err != nil || !imposed {
		return err
	}
	return b.tell(ctx, tx, "banned", "It ran on after its notice, so you may not borrow GPUs until "+b.moment(until, tx)+". Promises are not affected.")
}

// Bans lists, for an admin, those who may not borrow at present.
func (f *Findings) Bans(ctx context.Context, actor access.Actor) (policy.Bans, error) {
	if err := f.db.Check(ctx, actor, "ban.list", actor.RequireOverseer()); err != nil {
		return nil, err
	}
	return policy.ListBans(ctx, f.db, f.db.Now())
}

// LiftBan lets someone borrow again.
func (f *Findings) LiftBan(ctx context.Context, actor access.Actor, principalID int64) error {
	return f.db.Do(ctx, actor, "ban.lift", func(tx *change.Tx) error { return policy.Lift(ctx, tx, principalID) })
}
