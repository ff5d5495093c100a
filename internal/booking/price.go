package booking

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/internal/booking/approval"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

// pricedTime is the time for which a cost is given: the first 30 days of one that has no end.
func pricedTime(start time.Time, length time.Duration) period.Interval {
	if length == period.Open {
		length = 30 * 24 * time.Hour
	}
	return period.Interval{From: start, To: start.Add(length)}
}

// priceCase gives a case the cost of running once from each of the starts.
func priceCase(ctx context.Context, db bookingdb.DBTX, c *approval.Case, poolID int64, use pricing.Use, starts ...time.Time) error {
	tariff, currency, err := loadTariff(ctx, db, poolID)
	if err != nil {
		return err
	}
	c.Currency, c.Cost = currency, nil
	for _, start := range starts {
		if cost, priced := tariff.Estimate(pricedTime(start, c.Duration), c.GPUs, use); priced {
			c.Cost = new(cmp.Or(c.Cost, new(decimal.Zero)).Add(cost))
		}
	}
	return nil
}

func (b *Bookings) priceExtension(ctx context.Context, was Booking, e *Extension) error {
	use, err := storedUse(ctx, b.db, was.ID, e.Overtime)
	if err != nil {
		return err
	}
	tariff, currency, err := loadTariff(ctx, b.db, was.PoolID)
	if err != nil {
		return err
	}
	e.Currency = currency
	if cost, priced := tariff.Estimate(pricedTime(*cmp.Or(was.End, new(b.db.Now())), e.By), was.GPUs, use); priced {
		e.Cost = &cost
	}
	return nil
}

// use is how a new booking is priced. Only one that can never be promised counts as borrowed.
func (r request) use() pricing.Use {
	return pricing.Use{ClassFactor: &r.class.PriceFactor, Borrowed: !r.class.Promise}
}

// storedUse is how a booking is priced, by the factor that it was made with.
func storedUse(ctx context.Context, db bookingdb.DBTX, id int64, borrowed bool) (pricing.Use, error) {
	factor, err := bookingdb.New(db).PriceFactor(ctx, id)
	if err != nil {
		return pricing.Use{}, fmt.Errorf("load the booking's price factor: %w", err)
	}
	return pricing.Use{ClassFactor: &factor, Borrowed: borrowed}, nil
}

func loadTariff(ctx context.Context, db bookingdb.DBTX, poolID int64) (pricing.Tariff, money.Currency, error) {
	settings, err := org.LoadSettings(ctx, db)
	if err != nil {
		return pricing.Tariff{}, money.Currency{}, err
	}
	tariff, err := pricing.LoadTariff(ctx, db, poolID, settings)
	return tariff, settings.Currency, err
}
