// Package chargeback turns spans into charges, and charges into what each team owes.
package chargeback

import (
	"context"
	"fmt"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/ledgerdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/site/ledger"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

// Chargeback has the operations on charges and statements.
type Chargeback struct {
	db      *change.DB
	spans   *span.Spans
	pricing *pricing.Pricing
}

// New makes a Chargeback.
func New(db *change.DB) *Chargeback {
	return &Chargeback{db: db, spans: span.New(db), pricing: pricing.New(db)}
}

// Post brings the ledger in line with the spans, imports and rates, a dirty day at a time.
func (c *Chargeback) Post(ctx context.Context, actor access.Actor) error {
	if err := c.locked(ctx, actor, "charge.post", func(tx *change.Tx, _ ledger.Books) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		return markChanged(ctx, tx)
	}); err != nil {
		return err
	}
	days, err := ledger.DirtyDays(ctx, c.db)
	for i := 0; i < len(days) && err == nil; i++ {
		err = c.locked(ctx, actor, "charge.post", func(tx *change.Tx, books ledger.Books) error { return post(ctx, tx, books, days[i]) })
	}
	return err
}

// locked runs fn under the lock that all posting and closing shares.
func (c *Chargeback) locked(ctx context.Context, actor access.Actor, action string, fn func(*change.Tx, ledger.Books) error) error {
	return c.db.Do(ctx, actor, action, func(tx *change.Tx) error {
		if err := actor.RequireViewer(); err != nil {
			return err
		}
		if err := tx.Lock(ctx, change.LockCharges); err != nil {
			return err
		}
		books, err := loadBooks(ctx, tx)
		if err != nil {
			return err
		}
		return fn(tx, books)
	})
}

func loadBooks(ctx context.Context, q ledgerdb.DBTX) (ledger.Books, error) {
	settings, err := org.LoadSettings(ctx, q)
	if err != nil {
		return ledger.Books{}, err
	}
	return ledger.LoadBooks(ctx, q, settings)
}

func post(ctx context.Context, tx *change.Tx, books ledger.Books, day ledger.Day) error {
	shifts := []int{0}
	if books.ZonesDiffer() {
		// Days are marked by today's zone, and in a closed month's the same hours may lie on the day before or after.
		shifts = []int{-1, 0, 1}
	}
	for _, shift := range shifts {
		day := ledger.Day{PoolID: day.PoolID, Date: day.Date.AddDate(0, 0, shift)}
		dues, err := dueOn(ctx, tx, books, day)
		if err != nil {
			return err
		}
		if err := books.Settle(ctx, tx, day, dues); err != nil {
			return err
		}
	}
	return nil
}

// markChanged marks the days whose charges have changed though their spans have not.
func markChanged(ctx context.Context, tx *change.Tx) error {
	if err := ledger.FindTeams(ctx, tx); err != nil {
		return fmt.Errorf("find the teams of those who had none: %w", err)
	}
	pools, err := pricing.TakeRepriced(ctx, tx)
	for i := 0; i < len(pools) && err == nil; i++ {
		err = ledger.MarkCharged(ctx, tx, pools[i])
	}
	return err
}
