package ledger

import (
	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/internal/core/money"
)

// Total is a sum of lines.
type Total struct {
	// The others are parts of GPUSeconds and of Amount.
	GPUSeconds, UnpricedSeconds, BusySeconds, IdleSeconds int64
	Amount, BusyAmount, IdleAmount                        decimal.Decimal
}

// Add adds a line.
func (t *Total) Add(line Line) {
	t.GPUSeconds, t.BusySeconds, t.IdleSeconds = t.GPUSeconds+line.GPUSeconds, t.BusySeconds+line.BusySeconds, t.IdleSeconds+line.IdleSeconds
	t.Amount, t.BusyAmount, t.IdleAmount = plus(t.Amount, line.Amount), plus(t.BusyAmount, line.BusyAmount), plus(t.IdleAmount, line.IdleAmount)
	if line.UnitPrice == nil {
		t.UnpricedSeconds += line.GPUSeconds
	}
}

// plus spares the rescaling that adding to a zero takes.
func plus(a, b decimal.Decimal) decimal.Decimal {
	switch {
	case a.IsZero():
		return b
	case b.IsZero():
		return a
	}
	return a.Add(b)
}

// AddTotal adds another sum.
func (t *Total) AddTotal(other Total) {
	t.GPUSeconds, t.UnpricedSeconds = t.GPUSeconds+other.GPUSeconds, t.UnpricedSeconds+other.UnpricedSeconds
	t.BusySeconds, t.IdleSeconds = t.BusySeconds+other.BusySeconds, t.IdleSeconds+other.IdleSeconds
	t.Amount, t.BusyAmount, t.IdleAmount = t.Amount.Add(other.Amount), t.BusyAmount.Add(other.BusyAmount), t.IdleAmount.Add(other.IdleAmount)
}

// GPUHours is the time, rounded to four places.
func (t Total) GPUHours() decimal.Decimal { return money.GPUHours(t.GPUSeconds) }
