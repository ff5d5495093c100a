package chargeback_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/chargeback"
)

func TestBillingBeginsAtTheFirstSecondOfItsDate(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic, "settings: {billing_from: 2026-03-03}")
	s.Clock.Set(*s.At("23:00"))
	s.Node("n1", 1)
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "90m"})

	s.Pass(2 * time.Hour)

	assert.Equal(t, "1.5 h for 1.00", owed(t, s, s.Admin, march))
}

func TestTheNewestDayIsPostedFirst(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	s.Clock.Set(*s.At("23:00"))
	s.Node("n1", 1)
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "90m"})
	s.Pass(2 * time.Hour)

	setRate(s, "2026-03-01", "3")
	s.Sweep()

	var days string
	require.NoError(t, s.DB.QueryRow(t.Context(), "SELECT string_agg(day::text, ' ' ORDER BY id) FROM charges WHERE unit_price = 3").Scan(&days))
	assert.Equal(t, "2026-03-03 2026-03-02", days)
}

func TestUnknownUsersOfOneGPUAreChargedApartAndNoOddSecondIsLost(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node := s.Node("n1", 1)
	node.Start(0, "u1003")
	node.Start(0, "u1004")

	s.Pass(101 * time.Second)

	assert.Equal(t, map[string]int64{"unattributed u1003": 51, "unattributed u1004": 50}, s.Paid())
}

func TestAnOverrunHasTheFactorOfUnbookedUse(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic, `pools: [{name: h100, rates: [{from: 2026-03-01, per_gpu_hour: "2", unbooked_factor: "3"}]}]`)
	node := s.Node("n1", 1)
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "30m"})
	node.Start(0, "rita")

	s.Pass(time.Hour)

	assert.ElementsMatch(t, []string{"Booking 1 [] 1.00", "Booking 1 [] 3.00"}, linesOf(statementOf(t, s, "vision", march)))
}

func TestAMonthCanBeClosedFromItsLastMidnightOnAndNoSooner(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic, "settings: {timezone: Europe/Berlin}")
	skipTo(s, "2026-03-31 22:00")
	s.Clock.Set(s.Clock.Now().Add(-time.Second))

	_, err := s.Chargeback.Close(t.Context(), s.Admin, march)
	sitetest.RequireProblem(t, err, problem.Conflict)

	s.Clock.Advance(time.Second)
	assert.Equal(t, chargeback.Closed, closeMonth(t, s, march).Status)
}

func TestOtherTeamsStatementNumbersAndTheSitesRecoveryStayOutOfATeamsView(t *testing.T) {
	t.Parallel()
	d := newDrafts(t)
	closed := closeMonth(t, d.Site, march)

	numbers, err := d.Chargeback.StatementNumbers(t.Context(), d.rita, closed.Month)
	require.NoError(t, err)
	assert.Equal(t, map[int64]string{d.rita.Teams[0].TeamID: d.vision(march).Number}, numbers)

	overview, err := d.Chargeback.Overview(t.Context(), d.ada, march, "vision")
	require.NoError(t, err)
	assert.Empty(t, overview.Recovery, "one team's charges say nothing of what a pool recovers")
}

func TestALateReportThatOnlyTellsBusyFromUnknownLeavesAClosedMonthUncorrected(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	skipTo(s, "2026-03-31 22:00")
	node, from := s.Node("n1", 1), s.Clock.Now()
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "1h"})
	skipTo(s, "2026-04-01 01:00")
	closeMonth(t, s, march)

	node.Run(0, "rita", 90)
	_, err := node.Send(node.Covering(from, from.Add(time.Hour)))
	require.NoError(t, err)
	s.Sweep()

	require.Equal(t, 1, s.Count("spans WHERE state = 'busy'"))
	assert.Zero(t, s.Count("charges WHERE corrects IS NOT NULL"))
}
