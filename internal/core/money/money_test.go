package money_test

import (
	"testing"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/money"
)

func currency(t *testing.T, code string) money.Currency {
	t.Helper()
	c, err := money.ParseCurrency(code)
	require.NoError(t, err)
	return c
}

func TestAmountsAreRoundedHalfAwayFromZeroToTheMinorUnit(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ code, amount, plain, formatted string }{
		{"eur", "1234.5", "1234.50", "€1,234.50"},
		{"USD", "0.125", "0.13", "$0.13"},
		{"USD", "-0.125", "-0.13", "-$0.13"},
		{"USD", "-0.004", "0.00", "$0.00"},
		{"USD", "999999.995", "1000000.00", "$1,000,000.00"},
		{"JPY", "122.5", "123", "¥123"},
		{"KWD", "1.2345", "1.235", "KWD\u00a01.235"},
		{"CHF", "100", "100.00", "CHF\u00a0100.00"},
		{"ZWG", "7", "7.00", "ZWG\u00a07.00"},
	} {
		unit, amount := currency(t, c.code), decimal.RequireFromString(c.amount)
		assert.Equal(t, c.plain, unit.Plain(amount))
		assert.Equal(t, c.formatted, unit.Format(amount))
		assert.True(t, unit.Round(amount).Equal(decimal.RequireFromString(c.plain)), c)
	}
}

func TestOnlyISOCodesAreCurrencies(t *testing.T) {
	t.Parallel()
	for _, code := range []string{"", "€", "EURO", "ABC", "XXX"} {
		_, err := money.ParseCurrency(code)
		assert.ErrorContains(t, err, "ISO 4217", code)
	}
}

func TestCostIsRoundedOnce(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		seconds    int64
		rate, want string
	}{
		{8 * 3600, "2.50", "20"},
		{18, "1", "0.01"},
		{17, "1", "0"},
		{-18, "1", "-0.01"},
		// Hours rounded to four places first would give 3.00.
		{1, "10000", "2.78"},
		{10_000 * 365 * 86400, "2.4999", "218991240"},
	} {
		assert.Equal(t, c.want, currency(t, "EUR").Cost(c.seconds, decimal.RequireFromString(c.rate)).String(), c)
	}
}

func TestGPUHoursHaveFourPlaces(t *testing.T) {
	t.Parallel()
	for seconds, want := range map[int64]string{0: "0", 1: "0.0003", 1200: "0.3333", 2400: "0.6667", 5400: "1.5"} {
		assert.Equal(t, want, money.GPUHours(seconds).String())
	}
}

func TestAnAmountIsAPlainNumber(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{"0": "0", "2.50": "2.5", "5000": "5000", "0.00000001": "0.00000001"} {
		got, err := money.ParseAmount(text)
		require.NoError(t, err)
		assert.Equal(t, want, got.String())
	}
	for text, cause := range map[string]string{
		"": "plain number", "2,50": "plain number", "€5": "plain number", "1e999999999": "plain number", "NaN": "plain number",
		"-1": "negative", "1234567890123456": "digits before", "0.123456789": "decimal places",
	} {
		_, err := money.ParseAmount(text)
		assert.ErrorContains(t, err, cause, text)
	}
}
