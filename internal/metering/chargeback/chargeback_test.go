package chargeback_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/chargeback"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/ledger"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// owed is a month's total, as the actor sees it.
func owed(t *testing.T, s *sitetest.Site, actor access.Actor, month string) string {
	t.Helper()
	report, err := s.Chargeback.Report(t.Context(), actor, chargeback.Query{From: month})
	require.NoError(t, err)
	text := fmt.Sprintf("%s h for %s", report.GPUHours(), report.Currency.Plain(report.Amount))
	if report.UnpricedSeconds != 0 {
		text += fmt.Sprintf(", %d s unpriced", report.UnpricedSeconds)
	}
	return text
}

// markAll has every day's charges worked out again at the next sweep.
func markAll(t testing.TB, s *sitetest.Site) {
	t.Helper()
	require.NoError(t, s.DB.Do(t.Context(), s.Admin, "test.mark", func(tx *change.Tx) error { return ledger.MarkCharged(t.Context(), tx, 0) }))
}

func TestHeldTimeIsChargedOnceAtTheRateWhetherUsedOrNot(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node, rita := s.Node("n1", 5), s.Person("rita", "vision")
	b := s.Book(rita, booking.Input{GPUs: 4, Duration: "4h"})
	node.Run(0, "rita", 90)
	for range 6 {
		s.Pass(5 * time.Minute)
	}
	_, err := s.Bookings.Edit(t.Context(), rita, b.ID, booking.EditInput{GPUs: new(1)})
	require.NoError(t, err)
	s.Pass(20 * time.Minute)
	node.Stop(0)
	s.Release(b)
	s.Sweep()
	assert.Equal(t, "2.3333 h for 4.67", owed(t, s, rita, "2026-03"))

	entries := s.Count("charges")
	markAll(t, s)
	s.Pass(time.Hour)
	assert.Equal(t, entries, s.Count("charges"))
}

func TestTheHolderPaysForUnknownTimeButNotForAFailedGPU(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node := s.Node("n1", 1)
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "2h"})
	node.Down = true
	s.PassTo("10:00")
	assert.Equal(t, "2 h for 4.00", owed(t, s, s.Admin, "2026-03"))

	node.GPUs[0].Health = wire.HealthFailed
	node.Report()
	s.Sweep()

	assert.Equal(t, "1 h for 2.00", owed(t, s, s.Admin, "2026-03"))
}

func TestRatesAndMonthsChangeAtTheOrganisationsMidnight(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic, `{settings: {timezone: Europe/Berlin}, pools: [{name: h100, rates: [{from: 2026-04-01, per_gpu_hour: 3}]}]}`)
	s.Clock.Set(time.Date(2026, time.March, 31, 20, 0, 0, 0, time.UTC))
	s.Node("n1", 1)
	rita, in := s.Person("rita", "vision"), booking.Input{Team: "vision", Pool: "h100", GPUs: 1, Duration: "4h"}
	quote, err := s.Bookings.Quote(t.Context(), rita, in)
	require.NoError(t, err)

	s.Book(rita, in)
	s.Pass(5 * time.Hour)

	assert.Equal(t, "10", quote.Cost.String())
	assert.Equal(t, "2 h for 4.00", owed(t, s, rita, "2026-03"))
	assert.Equal(t, "2 h for 6.00", owed(t, s, rita, "2026-04"))
}

func TestUnpricedTimeIsShownAsSuchAndARateCorrectsItByNewEntries(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic, `pools: [{name: l4, match: {model: L4}}]`)
	s.NodeOf("n1", 1, "L4", 23034)
	s.Book(s.Person("rita", "vision"), booking.Input{Pool: "l4", GPUs: 1, Duration: "1h"})
	s.Pass(time.Hour)
	assert.Equal(t, "1 h for 0.00, 3600 s unpriced", owed(t, s, s.Admin, "2026-03"))

	for _, rate := range []string{"9.00", "0.90"} {
		s.Apply("pools: [{name: l4, rates: [{from: 2026-03-01, per_gpu_hour: " + rate + "}]}]")
		s.Sweep()
		assert.Equal(t, "1 h for "+rate, owed(t, s, s.Admin, "2026-03"))
	}
	assert.Equal(t, 3, s.Count("charges WHERE gpu_seconds > 0"))
	assert.Equal(t, 2, s.Count("charges WHERE gpu_seconds < 0"))
}

func TestTheLedgerAndTheAuditLogOnlyGrow(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	s.Node("n1", 1)
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "1h"})
	s.Pass(time.Hour)

	for _, statement := range []string{
		"UPDATE charges SET gpu_seconds = 1", "DELETE FROM charges", "TRUNCATE charges",
		"UPDATE audit_events SET denied = false", "DELETE FROM audit_events", "TRUNCATE audit_events",
	} {
		_, err := s.DB.Exec(t.Context(), statement)
		assert.ErrorContains(t, err, "only grows", statement)
	}
}

func TestOnlyATeamsOwnPeopleAndAdminsSeeItsMoney(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	s.Node("n1", 3)
	rita, omar := s.Person("rita", "vision"), s.Person("omar", "language-leads")
	ritas := s.Book(rita, booking.Input{GPUs: 1, Duration: "1h"})
	s.Book(omar, booking.Input{GPUs: 2, Duration: "1h"})
	s.Pass(time.Hour)

	assert.Equal(t, "3 h for 6.00", owed(t, s, s.Admin, ""))
	assert.Equal(t, "1 h for 2.00", owed(t, s, rita, ""))
	assert.Equal(t, "2 h for 4.00", owed(t, s, omar, ""))
	assert.Equal(t, "0 h for 0.00", owed(t, s, s.Person("newcomer"), ""))
	_, err := s.Chargeback.Report(t.Context(), omar, chargeback.Query{Team: "vision"})
	sitetest.RequireProblem(t, err, problem.Forbidden)
	report, err := s.Chargeback.OfBooking(t.Context(), omar, ritas.ID)
	require.NoError(t, err)
	assert.Empty(t, report.Teams)
}
