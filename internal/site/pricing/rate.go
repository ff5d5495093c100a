package pricing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/pricingdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

// DefaultPeakHours are those of a rate that names none.
const DefaultPeakHours = "08:00-20:00"

// Rate is a pool's price from midnight of a date, in the organisation's zone.
// Its factors have the same date, so that changing one leaves the past alone.
type Rate struct {
	From            time.Time       `json:"from"`
	PerGPUHour      decimal.Decimal `json:"per_gpu_hour"`
	BorrowingFactor decimal.Decimal `json:"borrowing_factor"`
	UnbookedFactor  decimal.Decimal `json:"unbooked_factor"`
	OffPeakFactor   decimal.Decimal `json:"off_peak_factor"`
	// Peak time is between these minutes of the day, Monday to Friday.
	PeakFrom  int `json:"peak_from"`
	PeakUntil int `json:"peak_until"`
}

// PeakHours is such as 08:00-20:00.
func (r Rate) PeakHours() string {
	return fmt.Sprintf("%02d:%02d-%02d:%02d", r.PeakFrom/60, r.PeakFrom%60, r.PeakUntil/60, r.PeakUntil%60)
}

// Input is the rate as it would be typed, with the defaults left out.
func (r Rate) Input() RateInput {
	factor := func(f decimal.Decimal) string {
		if f.Equal(one) {
			return ""
		}
		return f.String()
	}
	in := RateInput{
		From: r.From.Format(time.DateOnly), PerGPUHour: r.PerGPUHour.String(),
		BorrowingFactor: factor(r.BorrowingFactor), UnbookedFactor: factor(r.UnbookedFactor), OffPeakFactor: factor(r.OffPeakFactor),
	}
	if r.PeakHours() != DefaultPeakHours {
		in.PeakHours = r.PeakHours()
	}
	return in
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
		rates[i] = Rate{row.FromDate, row.PerGPUHour, row.BorrowingFactor, row.UnbookedFactor, row.OffPeakFactor, row.PeakFrom, row.PeakUntil}
	}
	return rates, nil
}

// On is the plain rate in force on a date, or nil if the pool is unpriced then.
func (r Rates) On(date time.Time) *decimal.Decimal {
	if rate := r.InForce(date); rate != nil {
		return &rate.PerGPUHour
	}
	return nil
}

// InForce is the rate of a date, or nil.
func (r Rates) InForce(date time.Time) *Rate {
	for i := range slices.Backward(r) {
		if !r[i].From.After(date) {
			return &r[i]
		}
	}
	return nil
}

// RateInput is a rate as it is typed. An empty factor is 1.
type RateInput struct {
	From, PerGPUHour                               string
	BorrowingFactor, UnbookedFactor, OffPeakFactor string
	PeakHours                                      string
}

func (in RateInput) parse() (r Rate, err error) {
	if r.From, err = period.ParseDate(in.From); err != nil {
		return r, problem.Field("from", "%v", err)
	}
	if err := cmp.Or(
		readAmount(&r.PerGPUHour, "per_gpu_hour", in.PerGPUHour),
		readAmount(&r.BorrowingFactor, "borrowing_factor", cmp.Or(in.BorrowingFactor, "1")),
		readAmount(&r.UnbookedFactor, "unbooked_factor", cmp.Or(in.UnbookedFactor, "1")),
		readAmount(&r.OffPeakFactor, "off_peak_factor", cmp.Or(in.OffPeakFactor, "1")),
	); err != nil {
		return r, err
	}
	from, until, _ := strings.Cut(strings.ReplaceAll(cmp.Or(in.PeakHours, DefaultPeakHours), "–", "-"), "-")
	if r.PeakFrom, r.PeakUntil = minuteOfDay(from), minuteOfDay(until); r.PeakFrom < 0 || r.PeakUntil <= r.PeakFrom {
		return r, problem.Field("peak_hours", "must be two times of one day, such as %s, not %.30q", DefaultPeakHours, in.PeakHours)
	}
	return r, nil
}

func readAmount(into *decimal.Decimal, field, text string) (err error) {
	if *into, err = money.ParseAmount(text); err != nil {
		return problem.Field(field, "%v", err)
	}
	return nil
}

// minuteOfDay is negative if text is no time of day.
func minuteOfDay(text string) int {
	if text = strings.TrimSpace(text); text == "24:00" {
		return 24 * 60
	}
	t, err := time.Parse("15:04", text)
	if err != nil {
		return -1
	}
	return 60*t.Hour() + t.Minute()
}

// PutRate sets a pool's rate from a date on, as a whole. Time already charged is corrected.
func PutRate(ctx context.Context, tx *change.Tx, pool fleet.Pool, in RateInput) (change.Outcome, error) {
	rate, err := in.parse()
	if err := cmp.Or(tx.Actor.RequireAdmin(), err); err != nil {
		return change.Unchanged, err
	}
	rates, err := LoadRates(ctx, tx, pool.ID)
	if err != nil {
		return change.Unchanged, err
	}
	event := change.Event{Action: "rate.put", Subject: "pool/" + pool.Name, After: rate}
	outcome := change.Created
	if i := slices.IndexFunc(rates, func(old Rate) bool { return old.From.Equal(rate.From) }); i >= 0 {
		if rates[i].Input() == rate.Input() {
			return change.Unchanged, nil
		}
		event.Before, outcome = rates[i], change.Updated
	}
	if err := pricingdb.New(tx).PutRate(ctx, pricingdb.PutRateParams{
		PoolID: pool.ID, FromDate: rate.From, PerGPUHour: rate.PerGPUHour, BorrowingFactor: rate.BorrowingFactor,
		UnbookedFactor: rate.UnbookedFactor, OffPeakFactor: rate.OffPeakFactor, PeakFrom: rate.PeakFrom, PeakUntil: rate.PeakUntil,
	}); err != nil {
		return change.Unchanged, fmt.Errorf("store the rate: %w", err)
	}
	if err := pricingdb.New(tx).MarkRepriced(ctx, pool.ID); err != nil {
		return change.Unchanged, fmt.Errorf("mark the pool: %w", err)
	}
	return outcome, tx.Audit(ctx, event)
}

// TakeRepriced returns, once, the pools whose rates have changed. It is a mark
// and not a job, so that closing a month cannot overtake it.
func TakeRepriced(ctx context.Context, tx *change.Tx) ([]int64, error) {
	return pricingdb.New(tx).TakeRepriced(ctx)
}

// SetRate is PutRate as an operation of its own.
func (p *Pricing) SetRate(ctx context.Context, actor access.Actor, poolName string, in RateInput) error {
	return p.db.Do(ctx, actor, "rate.put", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		pool, err := fleet.FindPool(ctx, tx, poolName)
		if err == nil {
			_, err = PutRate(ctx, tx, pool, in)
		}
		return err
	})
}

// RemoveRate removes the rate that begins on a date, so that the one before it goes on. Time already charged is corrected.
func (p *Pricing) RemoveRate(ctx context.Context, actor access.Actor, poolName, from string) error {
	return p.db.Do(ctx, actor, "rate.remove", func(tx *change.Tx) error {
		pool, err := fleet.FindPool(ctx, tx, poolName)
		if err := cmp.Or(actor.RequireAdmin(), err); err != nil {
			return err
		}
		date, err := period.ParseDate(from)
		if err != nil {
			return problem.Field("from", "%v", err)
		}
		rates, err := LoadRates(ctx, tx, pool.ID)
		if err != nil {
			return err
		}
		rate := rates.InForce(date)
		if rate == nil || !rate.From.Equal(date) {
			return problem.New(problem.NotFound, "No rate of %s begins on %s.", pool.Name, date.Format(time.DateOnly))
		}
		if err := pricingdb.New(tx).DeleteRate(ctx, pool.ID, date); err != nil {
			return fmt.Errorf("delete the rate: %w", err)
		}
		if err := pricingdb.New(tx).MarkRepriced(ctx, pool.ID); err != nil {
			return fmt.Errorf("mark the pool: %w", err)
		}
		return tx.Audit(ctx, change.Event{Subject: "pool/" + pool.Name, Before: rate})
	})
}

// Rates lists a pool's rates. Everyone who may book sees what it costs.
func (p *Pricing) Rates(ctx context.Context, actor access.Actor, poolName string) (Rates, error) {
	if err := p.db.Check(ctx, actor, "rate.list", actor.RequireViewer()); err != nil {
		return nil, err
	}
	pool, err := fleet.FindPool(ctx, p.db, poolName)
	if err != nil {
		return nil, err
	}
	return LoadRates(ctx, p.db, pool.ID)
}
