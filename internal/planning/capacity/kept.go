package capacity

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/berth-gpu/berth/db/capacitydb"
	"github.com/berth-gpu/berth/internal/core/forecast"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/planning/answer"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

// Only past demand is kept. Assumptions, deployments and prices are applied to it for each request.
var (
	histories = answer.Kind{Name: "monthly demand", Every: time.Hour}
	loads     = answer.Kind{Name: "hourly demand", Every: time.Hour}
)

// question has the pool's size, which caps what an unmet request counts for.
type question struct {
	PoolID       int64
	GPUs, Months int
	Current      period.Month
}

// historian gives the months that are over, as far back as a forecast looks.
type historian func(context.Context, fleet.Stock, *time.Location) ([]Past, error)

// historyAt reads the months before a time from a transaction.
func historyAt(q capacitydb.DBTX, at time.Time) historian {
	return func(ctx context.Context, pool fleet.Stock, zone *time.Location) ([]Past, error) {
		current := period.MonthOf(at, zone)
		first := current.Add(-forecast.MostMonths)
		d, err := loadDemand(ctx, q, pool, period.Interval{From: first.In(zone).From, To: at})
		if err != nil {
			return nil, err
		}
		return d.months(first, current, zone), nil
	}
}

// keptHistory is historyAt for a reader, who may accept a kept one.
func (c *Capacity) keptHistory(now time.Time) historian {
	return func(ctx context.Context, pool fleet.Stock, zone *time.Location) ([]Past, error) {
		asked := question{PoolID: pool.ID, GPUs: pool.GPUs, Current: period.MonthOf(now, zone)}
		return answer.Get(ctx, c.db, histories, asked, func() (history []Past, err error) {
			err = c.db.Survey(ctx, func(tx pgx.Tx) error {
				history, err = historyAt(tx, now)(ctx, pool, zone)
				return err
			})
			return history, err
		})
	}
}

// hourlyLoad has the mean GPUs wanted in each hour with records, the busiest first, and two parts of that.
type hourlyLoad struct{ All, Interruptible, Imported []float64 }

func (c *Capacity) keptLoad(ctx context.Context, pool fleet.Stock, months int, zone *time.Location) (hourlyLoad, error) {
	return answer.Get(ctx, c.db, loads, question{PoolID: pool.ID, GPUs: pool.GPUs, Months: months}, func() (load hourlyLoad, err error) {
		now := c.db.Now()
		in := period.Interval{From: now.AddDate(0, -months, 0), To: now}
		err = c.db.Survey(ctx, func(tx pgx.Tx) error {
			d, err := loadDemand(ctx, tx, pool, in)
			if err == nil {
				load = d.load(in, zone)
			}
			return err
		})
		return load, err
	})
}
