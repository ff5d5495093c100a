// Package pricing says what an hour of a GPU costs.
package pricing

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/pricingdb"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/task"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
)

// Rate is a pool's price from midnight of a date, in the organisation's zone.
type Rate struct {
	From       time.Time       `json:"from"`
	PerGPUHour decimal.Decimal `json:"per_gpu_hour"`
}

// Rates are one pool's rates, oldest first.
type Rates []Rate

// LoadRates loads a pool's rates.
func LoadRates(ctx context.Context, q pricingdb.DBTX, poolID int64) (Rates, error) {
	rows, err := pricingdb.New(q).ListRates(ctx, poolID)
	if err != nil {
		return nil, fmt.Errorf("list rates: %w", err)
	}
	rates := make(Rates, len(rows))
	for i, row := range rows {
		rates[i] = Rate{From: row.FromDate, PerGPUHour: row.PerGPUHour}
	}
	return rates, nil
}

// Times is the rates multiplied by a factor.
func (r Rates) Times(factor decimal.Decimal) Rates {
	scaled := make(Rates, len(r))
	for i, rate := range r {
		scaled[i] = Rate{From: rate.From, PerGPUHour: rate.PerGPUHour.Mul(factor)}
	}
	return scaled
}

// On is the rate in force on a date, or nil if the pool is unpriced then.
func (r Rates) On(date time.Time) *decimal.Decimal {
	for _, rate := range slices.Backward(r) {
		if !rate.From.After(date) {
			return &rate.PerGPUHour
		}
	}
	return nil
}

// Estimate is what gpus would be charged for an interval, rounded line by line
// as the ledger will; nil if some of that time is unpriced.
func (r Rates) Estimate(settings org.Settings, during period.Interval, gpus int) *decimal.Decimal {
	type line struct {
		month period.Month
		price string
	}
	seconds := map[line]int64{}
	for date, part := range period.Days(during, settings.Zone) {
		price := r.On(date)
		if price == nil {
			return nil
		}
		seconds[line{period.MonthOf(date, time.UTC), price.String()}] += part.Seconds() * int64(gpus)
	}
	total := decimal.Zero
	for line, gpuSeconds := range seconds {
		total = total.Add(settings.Currency.Cost(gpuSeconds, decimal.RequireFromString(line.price)))
	}
	return &total
}

// PutRate sets a pool's rate from a date on. Time already charged is corrected.
func PutRate(ctx context.Context, tx *change.Tx, pool fleet.Pool, rate Rate) (change.Outcome, error) {
	if err := tx.Actor.RequireAdmin(); err != nil {
		return change.Unchanged, err
	}
	rates, err := LoadRates(ctx, tx, pool.ID)
	if err != nil {
		return change.Unchanged, err
	}
	event := change.Event{Action: "rate.put", Subject: "pool/" + pool.Name, After: rate}
	outcome := change.Created
	if i := slices.IndexFunc(rates, func(old Rate) bool { return old.From.Equal(rate.From) }); i >= 0 {
		if rates[i].PerGPUHour.Equal(rate.PerGPUHour) {
			return change.Unchanged, nil
		}
		event.Before, outcome = rates[i], change.Updated
	}
	if err := pricingdb.New(tx).PutRate(ctx, pool.ID, rate.From, rate.PerGPUHour); err != nil {
		return change.Unchanged, fmt.Errorf("store the rate: %w", err)
	}
	if err := tx.Enqueue(ctx, task.Reprice{PoolID: pool.ID}, time.Time{}); err != nil {
		return change.Unchanged, err
	}
	return outcome, tx.Audit(ctx, event)
}
