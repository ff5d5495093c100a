package booking_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
)

func TestWhatARequestCostsIsForItsTeamAlone(t *testing.T) {
	t.Parallel()
	s := newGoverned(t, overTwo)
	b := s.Book(s.rita, soon(3, "1h"))

	seen, err := s.Bookings.Get(t.Context(), s.omar, b.ID)

	require.NoError(t, err)
	assert.NotNil(t, b.Approval.Cost)
	assert.Nil(t, seen.Approval.Cost)
}

func TestNeitherAServiceAccountNorALeadInAnAdminsPlaceDecides(t *testing.T) {
	t.Parallel()
	s := newGoverned(t, overTwo+", {name: long, longer_than: 1d, approver: admin}")
	automation := s.leo
	automation.Kind = access.ServiceAccount

	sitetest.RequireProblem(t, s.decide(automation, s.Book(s.rita, soon(3, "1h")), yes), problem.Forbidden)
	sitetest.RequireProblem(t, s.decide(s.leo, s.Book(s.rita, soon(1, "2d")), yes), problem.Forbidden)
}

func TestOnlyALeadBooksForSomebodyElse(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.Person("yuki", "vision")

	_, err := s.Try(s.rita, booking.Input{GPUs: 1, Duration: "1h", Owner: "yuki"})

	sitetest.RequireProblem(t, err, problem.Forbidden)
}

func TestMovingABookingToDearerHoursIsHeldToAHardBudget(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.Apply(`{pools: [{name: h100, rates: [{from: 2026-03-01, per_gpu_hour: "2", off_peak_factor: "0.5"}]}],
		teams: [{name: vision, budgets: [{amount: "1.50", hard: true}]}]}`)
	b := s.Book(s.rita, s.from("22:00", 1, "1h"))

	_, err := s.edit(s.rita, b, booking.EditInput{Start: s.At("12:00")})

	requireRefusal(t, err, problem.Budget)
	s.assertIs(b, schedule.Scheduled, "22:00", "23:00")
}

func TestWhoeverAskedMayWithdrawEvenIfTheyNoLongerLead(t *testing.T) {
	t.Parallel()
	s := newGoverned(t, overTwo)
	b := s.Book(s.leo, booking.Input{GPUs: 3, Duration: "1h", Owner: "rita"})
	leo := s.Person("leo", "vision")
	require.False(t, b.MayChange(leo))
	require.True(t, b.Approval.MayWithdraw(leo))

	_, err := s.Bookings.Withdraw(t.Context(), leo, b.Approval.ID)

	require.NoError(t, err)
	assert.Equal(t, schedule.Cancelled, s.Reload(b).State)
}

func TestAnOutcomeIsTakenAsSoonAsTheStartHasComeWithNoSweep(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	b := s.Book(s.rita, s.from("09:00", 1, "1h"))
	s.Clock.Set(*s.At("09:00"))

	b, err := s.Bookings.RecordOutcome(t.Context(), s.rita, b.ID, booking.Result{Outcome: booking.Failed})

	require.NoError(t, err)
	assert.Equal(t, booking.Failed, b.Result.Outcome)
}

func TestASeriesThatALeadBooksKeepsToItsOwnersClock(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	leo, in := s.Person("leo", "vision-leads"), forVision(s.from("09:00", 1, "1h"))
	var err error
	leo.Zone, err = period.LoadZone("America/Los_Angeles")
	require.NoError(t, err)
	in.Owner = "rita"

	series, _, err := s.Bookings.CreateSeries(t.Context(), leo, in, booking.Repeat{Every: "week", Until: "2026-03-09"}, "")

	require.NoError(t, err)
	assert.Equal(t, []string{"2 Mar 09:00 UTC", "9 Mar 09:00 UTC"}, starts(t, series))
}
