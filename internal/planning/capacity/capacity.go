// Package capacity says what to buy: it forecasts each pool's demand, keeps
// forecasts to be set against what happened, and compares owning with renting.
package capacity

import (
	"cmp"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// Capacity has the operations.
type Capacity struct {
	db *change.DB
}

// New makes a Capacity.
func New(db *change.DB) *Capacity { return &Capacity{db: db} }

// readNumber reads a typed number between two bounds. Without text it is the fallback.
func readNumber(into *float64, field, text, fallback string, least, most int64) error {
	text = cmp.Or(text, fallback)
	if text == "" {
		return problem.Field(field, "must be given")
	}
	digits, sign := text, int64(1)
	if least < 0 && text[0] == '-' {
		digits, sign = text[1:], -1
	}
	n, err := money.ParseAmount(digits)
	if err != nil {
		return problem.Field(field, "must be a plain number from %d to %d, not %.40q", least, most, text)
	}
	if n = n.Mul(decimal.NewFromInt(sign)); n.LessThan(decimal.NewFromInt(least)) || n.GreaterThan(decimal.NewFromInt(most)) {
		return problem.Field(field, "must be from %d to %d", least, most)
	}
	*into = n.InexactFloat64()
	return nil
}
