package api

import (
	"strconv"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/internal/core/money"
)

// Done is the answer of a route that has nothing to tell.
type Done struct{}

// eachOut presents a list. It is never nil.
func eachOut[In, Out any](list []In, present func(In) Out) []Out {
	out := make([]Out, len(list))
	for i, item := range list {
		out[i] = present(item)
	}
	return out
}

func idOut(id int64) string { return strconv.FormatInt(id, 10) }

func idOrEmpty(id int64) string {
	if id == 0 {
		return ""
	}
	return idOut(id)
}

func idOrNull(id int64) *string {
	if id == 0 {
		return nil
	}
	return new(idOut(id))
}

// hourPlaces is how many decimal places GPU-hours have.
const hourPlaces = 4

func hoursOut(gpuSeconds int64) string { return money.GPUHours(gpuSeconds).StringFixed(hourPlaces) }

// amountOut is nil for an amount that is not known.
func amountOut(amount *decimal.Decimal, currency money.Currency) *string {
	if amount == nil {
		return nil
	}
	return new(currency.Plain(*amount))
}
