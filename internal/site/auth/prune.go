package auth

import (
	"context"
	"fmt"

	"github.com/berth-gpu/berth/db/authdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
)

// Prune deletes expired logins and attempts, and old sign-in problems. None of
// them counts any longer, so it leaves no audit event.
func (a *Auth) Prune(ctx context.Context, actor access.Actor) error {
	return a.db.Do(ctx, actor, "auth.prune", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		q := authdb.New(tx)
		if err := q.PruneLogins(ctx, tx.Now()); err != nil {
			return fmt.Errorf("prune logins: %w", err)
		}
		if err := q.PruneAttempts(ctx, tx.Now()); err != nil {
			return fmt.Errorf("prune sign-in attempts: %w", err)
		}
		if err := q.PruneTerminalLogins(ctx, tx.Now()); err != nil {
			return fmt.Errorf("prune terminal logins: %w", err)
		}
		if err := q.PruneExpiryWarnings(ctx, tx.Now()); err != nil {
			return fmt.Errorf("prune expiry warnings: %w", err)
		}
		return q.PruneProblems(ctx, tx.Now().Add(-problemLifetime))
	})
}
