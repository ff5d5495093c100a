// Package chargeback turns spans into charges, and charges into what each team owes.
package chargeback

import (
	"context"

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
