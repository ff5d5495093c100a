package money_test

import (
	"math/rand/v2"
	"testing"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/money"
)

func TestACostOfAnySizeIsTheExactOneRounded(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	anySize := func(bits int) int64 { return random.Int64N(1 << random.IntN(bits)) }
	for range 50_000 {
		currency := money.Currency{Digits: random.Int32N(4)}
		// Multiples of 18 seconds often cost exactly half a minor unit.
		seconds, price := anySize(36)*[]int64{1, 18, -18}[random.IntN(3)], decimal.New(anySize(40), 2-random.Int32N(16))
		want := decimal.NewFromInt(seconds).Mul(price).DivRound(decimal.NewFromInt(3600), currency.Digits)
		require.Equal(t, want.String(), currency.Cost(seconds, price).String(), "%d s at %s", seconds, price)
	}
}
