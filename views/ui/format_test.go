package ui_test

import (
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/views/ui"
)

func TestDaysAreThoseOfTheReadersZone(t *testing.T) {
	t.Parallel()
	f := ui.Frame{Now: time.Date(2026, 12, 30, 18, 0, 0, 0, time.UTC)}
	var err error
	f.Actor.Zone, err = period.LoadZone("Asia/Kathmandu")
	require.NoError(t, err)
	for ahead, want := range map[time.Duration]string{
		0:               "today 23:45 UTC+0545",
		time.Hour:       "tomorrow 00:45 UTC+0545",
		-24 * time.Hour: "Tue 29 Dec 23:45 UTC+0545",
		25 * time.Hour:  "Fri 1 Jan 2027 00:45 UTC+0545",
	} {
		assert.Equal(t, want, f.Moment(f.Now.Add(ahead)))
	}
}

func TestSmallFiguresAreNotRoundedToNothing(t *testing.T) {
	t.Parallel()
	for seconds, want := range map[int64]string{0: "0.00", 1: "<0.01", 1800: "0.50", 3_599_999: "1,000.00", -1800: "-0.50"} {
		assert.Equal(t, want, ui.Hours(seconds))
	}
	euro := money.Currency{Code: "EUR", Digits: 2}
	assert.Equal(t, "€2.50", ui.Rate(euro, decimal.RequireFromString("2.50000000")))
	assert.Equal(t, "€0.004", ui.Rate(euro, decimal.RequireFromString("0.004")))
}
