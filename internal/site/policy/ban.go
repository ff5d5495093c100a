package policy

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/policydb"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/task"
	"github.com/berth-gpu/berth/internal/site/org"
)

// Ban keeps someone who has ignored a notice from borrowing.
type Ban struct {
	PrincipalID int64
	Name        string
	Until       time.Time
}

// Bans are those in force.
type Bans []Ban

// ListBans lists those in force at now.
func ListBans(ctx context.Context, q policydb.DBTX, now time.Time) (Bans, error) {
	rows, err := policydb.New(q).ListBans(ctx, now)
	if err != nil {
		return nil, fmt.Errorf("list bans: %w", err)
	}
	bans := make(Bans, len(rows))
	for i, row := range rows {
		bans[i] = Ban(row)
	}
	return bans, nil
}

// Of finds a principal's.
func (bans Bans) Of(principalID int64) (Ban, bool) {
	if i := slices.IndexFunc(bans, func(b Ban) bool { return b.PrincipalID == principalID }); i >= 0 {
		return bans[i], true
	}
	return Ban{}, false
}

// Impose bans a principal for ignoring the notice of a run that ended at
// ignoredAt. It does so once for each notice, and says whether it did now.
func Impose(ctx context.Context, tx *change.Tx, principalID int64, ignoredAt, until time.Time) (bool, error) {
	if err := tx.Actor.RequireAdmin(); err != nil {
		return false, err
	}
	if changed, err := policydb.New(tx).Ban(ctx, principalID, until, ignoredAt); err != nil || changed == 0 {
		return false, err
	}
	if err := tx.Enqueue(ctx, task.Replan{}, until); err != nil {
		return false, err
	}
	return true, tx.Audit(ctx, change.Event{Action: "ban.impose", Subject: org.PrincipalSubject(principalID), After: until})
}

// Lift ends a principal's ban.
func Lift(ctx context.Context, tx *change.Tx, principalID int64) error {
	if err := tx.Actor.RequireAdmin(); err != nil {
		return err
	}
	bans, err := ListBans(ctx, tx, tx.Now())
	if err != nil {
		return err
	}
	was, _ := bans.Of(principalID)
	switch changed, err := policydb.New(tx).LiftBan(ctx, tx.Now(), principalID); {
	case err != nil:
		return fmt.Errorf("lift the ban: %w", err)
	case changed == 0:
		return problem.New(problem.NotFound, "That person may already borrow.")
	}
	if err := tx.Enqueue(ctx, task.Replan{}, time.Time{}); err != nil {
		return err
	}
	return tx.Audit(ctx, change.Event{Subject: org.PrincipalSubject(principalID), Before: was.Until})
}
