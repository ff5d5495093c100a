package chargeback_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/site/ledger"
)

func TestRunningTimeAccruesAndLeavesOneChargeForEachDay(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	s.Clock.Set(*s.At("23:00"))
	s.Node("n1", 1)
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "2h"})

	for i, want := range []struct {
		owed              string
		charges, accruals int
	}{
		{"0.25 h for 0.50", 0, 1}, {"0.5 h for 1.00", 0, 1}, {"0.75 h for 1.50", 0, 1}, {"1 h for 2.00", 1, 0},
		{"1.25 h for 2.50", 1, 1}, {"1.5 h for 3.00", 1, 1}, {"1.75 h for 3.50", 1, 1}, {"2 h for 4.00", 2, 0},
	} {
		s.Pass(ledger.PostEvery)
		assert.Equal(t, want.owed, owed(t, s, s.Admin, "2026-03"))
		assert.Equal(t, []int{want.charges, want.accruals}, []int{s.Count("ONLY charges"), s.Count("accruals")}, want.owed)
		assert.Equal(t, (i+1)*900, s.Count("generate_series(1, (SELECT sum(gpu_seconds) FROM charged_days))"))
	}
}

func TestAnAccrualBecomesAChargeBeforeItIsCorrected(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	s.Node("n1", 1)
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "2h"})
	s.Pass(time.Hour)

	s.Apply("pools: [{name: h100, rates: [{from: 2026-03-02, per_gpu_hour: 3}]}]")
	s.Sweep()

	assert.Equal(t, "1 h for 3.00", owed(t, s, s.Admin, "2026-03"))
	assert.Equal(t, 2, s.Count("ONLY charges WHERE unit_price = 2 AND abs(gpu_seconds) = 3600"))
	assert.Equal(t, 1, s.Count("accruals WHERE unit_price = 3"))
}
