// Package chargeback turns spans into charges, and charges into what each team owes.
package chargeback

import (
	"context"
	"fmt"
	"time"

	"github.com/shopspring/decimal"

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
	// Use that the last sweeps have still seen is taken to go on.
	which := chargebackdb.UserSecondsParams{PoolID: day.PoolID, FromAt: during.From, ToAt: during.To, Recently: tx.Now().Add(-time.Minute)}
	booked, err := chargebackdb.New(tx).BookingSeconds(ctx, chargebackdb.BookingSecondsParams(which))
	if err != nil {
		return nil, fmt.Errorf("add up the bookings' time: %w", err)
	}
	dues, err := usersDue(ctx, tx, which, rates.On(day.Date))
	for _, row := range booked {
		dues = append(dues, ledger.Due{
			TeamID: row.TeamID, PayerID: row.OwnerID, BookingID: row.BookingID, Project: row.Project,
			UnitPrice: rates.Times(row.PriceFactor).On(day.Date), GPUSeconds: row.GPUSeconds, Running: row.Running,
		})
	}
	for i := range dues {
		dues[i].Running = dues[i].Running && during.To.After(tx.Now())
	}
	return dues, err
}

// usersDue splits the time that no booking pays for evenly among those who were
// on the GPU. Odd seconds go to the first by name.
func usersDue(ctx context.Context, tx *change.Tx, which chargebackdb.UserSecondsParams, price *decimal.Decimal) ([]ledger.Due, error) {
	rows, err := chargebackdb.New(tx).UserSeconds(ctx, which)
	if err != nil {
		return nil, fmt.Errorf("add up unbooked time: %w", err)
	}
	var names []string
	for _, row := range rows {
		names = append(names, row.Users...)
	}
	owners, err := org.Owners(ctx, tx, names)
	if err != nil {
		return nil, err
	}
	var dues []ledger.Due
	for _, row := range rows {
		for i, name := range row.Users {
			owner, among := owners[name], int64(len(row.Users))
			due := ledger.Due{TeamID: owner.TeamID, PayerID: owner.ID, UnitPrice: price, GPUSeconds: row.GPUSeconds / among, Running: row.Running}
			if int64(i) < row.GPUSeconds%among {
				due.GPUSeconds++
			}
			if owner.ID == 0 {
				due.UnixUser = name
			}
			dues = append(dues, due)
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
