// Package chargeback turns spans into charges, and charges into what each team owes.
package chargeback

import (
	"context"
	"fmt"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/chargebackdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/ledger"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

// Chargeback has the operations on charges.
type Chargeback struct {
	db *change.DB
}

// New makes a Chargeback.
func New(db *change.DB) *Chargeback { return &Chargeback{db: db} }

// Post brings the ledger in line with the spans and rates, a dirty day at a time.
func (c *Chargeback) Post(ctx context.Context, actor access.Actor) error {
	days, err := ledger.DirtyDays(ctx, c.db)
	if err != nil {
		return err
	}
	for _, day := range days {
		if err := c.db.Do(ctx, actor, "charge.post", func(tx *change.Tx) error {
			if err := actor.RequireAdmin(); err != nil {
				return err
			}
			if err := tx.Lock(ctx, change.LockCharges); err != nil {
				return err
			}
			dues, err := dueOn(ctx, tx, day)
			if err != nil {
				return err
			}
			return ledger.Settle(ctx, tx, day, dues)
		}); err != nil {
			return err
		}
	}
	return nil
}

func dueOn(ctx context.Context, tx *change.Tx, day ledger.Day) ([]ledger.Due, error) {
	settings, err := org.LoadSettings(ctx, tx)
	if err != nil {
		return nil, err
	}
	rates, err := pricing.LoadRates(ctx, tx, day.PoolID)
	if err != nil {
		return nil, err
	}
	during := period.Day(day.Date, settings.Zone)
	rows, err := chargebackdb.New(tx).HeldSeconds(ctx, during.To, during.From, day.PoolID)
	if err != nil {
		return nil, fmt.Errorf("add up held time: %w", err)
	}
	dues := make([]ledger.Due, len(rows))
	for i, row := range rows {
		dues[i] = ledger.Due{
			TeamID: row.TeamID, PayerID: row.OwnerID, BookingID: row.BookingID, Project: row.Project,
			UnitPrice: rates.Times(row.PriceFactor).On(day.Date), GPUSeconds: row.GPUSeconds, Running: row.Running && during.To.After(tx.Now()),
		}
	}
	return dues, nil
}

// Reprice has a pool's charges, or with zero all charges, worked out again at the next Post.
func (c *Chargeback) Reprice(ctx context.Context, actor access.Actor, poolID int64) error {
	return c.db.Do(ctx, actor, "charge.reprice", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		return ledger.MarkCharged(ctx, tx, poolID)
	})
}
