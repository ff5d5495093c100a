package capacity

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/berth-gpu/berth/db/capacitydb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/forecast"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

const (
	// hoursPerYear counts leap years in, as the rate builder does.
	hoursPerYear  = 8766
	minutesPerDay = 24 * 60
	dearest       = 1_000_000_000
)

// Rents are what GPUs like a pool's would cost to rent, as they are typed. Only OnDemand is required. The tags are stored.
type Rents struct {
	// Source says where the prices come from.
	Source string `json:"source"`
	// These are per GPU-hour. Without Committed or Spot, there is no such offer.
	OnDemand  string `json:"on_demand"`
	Committed string `json:"committed"`
	Spot      string `json:"spot"`
	Transfer  string `json:"transfer"`

	StoragePerMonth string `json:"storage_per_month"`
	// A job on spot GPUs is interrupted so often, and loses so much work each time.
	InterruptionsPerDay string `json:"interruptions_per_day"`
	MinutesLost         string `json:"minutes_lost"`
	// ImportedPercent is the part of imported jobs that may be interrupted. Bookings say so themselves.
	ImportedPercent string `json:"imported_percent"`
}

// parse gives all prices but that of owning, and ImportedPercent as a share.
func (r Rents) parse() (p forecast.Prices, importedShare float64, err error) {
	var committed, spot, storage, interruptions, minutes, imported float64
	if err := cmp.Or(
		readNumber(&p.OnDemand, "on_demand", r.OnDemand, "", 0, dearest), readNumber(&committed, "committed", r.Committed, "0", 0, dearest),
		readNumber(&spot, "spot", r.Spot, "0", 0, dearest), readNumber(&p.Transfer, "transfer", r.Transfer, "0", 0, dearest),
		readNumber(&storage, "storage_per_month", r.StoragePerMonth, "0", 0, dearest),
		readNumber(&interruptions, "interruptions_per_day", r.InterruptionsPerDay, "0", 0, minutesPerDay),
		readNumber(&minutes, "minutes_lost", r.MinutesLost, "0", 0, minutesPerDay),
		readNumber(&imported, "imported_percent", r.ImportedPercent, "0", 0, 100), problem.CheckText("source", r.Source),
	); err != nil {
		return p, 0, err
	}
	p.Storage, p.Lost = storage*12/hoursPerYear, interruptions*minutes/minutesPerDay
	switch {
	case p.OnDemand == 0:
		return p, 0, problem.Field("on_demand", "must be above zero")
	case p.Lost >= 1:
		return p, 0, problem.Field("minutes_lost", "must come to less than a day, over a day's interruptions")
	}
	if r.Committed != "" {
		p.Committed = &committed
	}
	if r.Spot != "" {
		p.Spot = &spot
	}
	return p, imported / 100, nil
}

// loadRents returns the zero Rents if none have been entered.
func loadRents(ctx context.Context, q capacitydb.DBTX, poolID int64) (r Rents, err error) {
	encoded, err := capacitydb.New(q).GetRents(ctx, poolID)
	if err == nil {
		err = json.Unmarshal(encoded, &r)
	}
	if err != nil && !change.IsMissing(err) {
		return r, fmt.Errorf("load the prices of renting: %w", err)
	}
	return r, nil
}

// SetRents replaces a pool's prices of renting, as a whole.
func (c *Capacity) SetRents(ctx context.Context, actor access.Actor, poolName string, rents Rents) error {
	return c.db.Do(ctx, actor, "pool.rents", func(tx *change.Tx) error {
		_, _, invalid := rents.parse()
		if err := cmp.Or(actor.RequireAdmin(), invalid); err != nil {
			return err
		}
		pool, err := fleet.FindPool(ctx, tx, poolName)
		if err != nil {
			return err
		}
		before, err := loadRents(ctx, tx, pool.ID)
		if err != nil || before == rents {
			return err
		}
		encoded, err := json.Marshal(rents)
		if err == nil {
			err = capacitydb.New(tx).PutRents(ctx, pool.ID, encoded)
		}
		if err != nil {
			return fmt.Errorf("store the prices of renting: %w", err)
		}
		event := change.Event{Subject: "pool/" + pool.Name, After: rents}
		if before != (Rents{}) {
			event.Before = before
		}
		return tx.Audit(ctx, event)
	})
}
