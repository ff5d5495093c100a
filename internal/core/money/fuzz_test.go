package money_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/money"
)

// FuzzAmount: an amount is never negative, and grouping its digits changes none of them.
func FuzzAmount(f *testing.F) {
	f.Add("1234567.895", "INR")
	f.Add(" 0.5", "jpy")
	f.Add("1e9", "KWD")
	f.Fuzz(func(t *testing.T, text, code string) {
		amount, amountErr := money.ParseAmount(text)
		currency, currencyErr := money.ParseCurrency(code)
		if amountErr != nil || currencyErr != nil {
			return
		}
		require.False(t, amount.IsNegative())
		require.True(t, strings.HasSuffix(strings.ReplaceAll(currency.Format(amount), ",", ""), currency.Plain(amount)))
	})
}
