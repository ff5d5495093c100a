package booking_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// onDay is a start at 09:00 UTC on a day of March 2026.
func onDay(day, gpus int, duration string) booking.Input {
	return booking.Input{GPUs: gpus, Duration: duration, Start: new(time.Date(2026, time.March, day, 9, 0, 0, 0, time.UTC))}
}

func TestUrgentIsGrantedPerTeamAndOvertakesOnlyThoseWhoQueue(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	running, waiting := s.Book(s.omar, soon(1, "1h")), s.Book(s.omar, soon(1, "1h"))
	fixed := s.Book(s.omar, s.from("10:00", 1, "1h"))
	urgent := inClass("Urgent", soon(1, "1h"))
	_, err := s.Try(s.rita, urgent)
	sitetest.RequireProblem(t, err, problem.Forbidden)
	s.Apply("classes: [{name: urgent, teams: [vision]}]")
	_, err = s.Try(s.omar, urgent)
	sitetest.RequireProblem(t, err, problem.Forbidden)

	s.assertIs(s.Book(s.rita, urgent), schedule.Queued, "09:00", "10:00")

	s.assertIs(running, schedule.Active, "08:00", "09:00")
	s.assertIs(fixed, schedule.Scheduled, "10:00", "11:00")
	s.assertIs(waiting, schedule.Queued, "11:00", "12:00")
	assert.Equal(t, []string{
		"promise_broken: What was promised from Mon 09:00 UTC cannot be kept: a more urgent booking overtook it. It is promised for Mon 11:00 UTC.",
	}, s.inbox(s.omar))
	assert.Equal(t, 1, s.Count("audit_events WHERE action = 'booking.promise_broken' AND after->>'cause' = 'overtaken'"))
}

func TestAClassesFactorIsQuotedAndChargedAsItWasWhenBooked(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	in := forVision(inClass("spot", soon(2, "3h")))
	quote, err := s.Bookings.Quote(t.Context(), s.rita, in)
	require.NoError(t, err)
	assert.Equal(t, "6", quote.Cost.String())
	b := s.Book(s.rita, in)
	s.PassTo("09:00")

	s.Apply(`classes: [{name: spot, price_factor: "0.25"}]`)

	s.PassTo("12:00")
	assert.Equal(t, "6 h for 6", s.charged(b))
	quote, err = s.Bookings.Quote(t.Context(), s.rita, in)
	require.NoError(t, err)
	assert.Equal(t, "3", quote.Cost.String())
}

func TestOnlyAnOpenEndedClassMayHaveNoEnd(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.Apply("classes: [{name: production, teams: [vision]}]")
	s.limitVision(1)
	_, err := s.Try(s.rita, soon(1, "open"))
	assertBadField(t, err, "duration")

	service := s.Book(s.rita, inClass("production", soon(1, "open")))

	_, err = s.Try(s.rita, inClass("production", onDay(20, 1, "open")))
	requireRefusal(t, err, problem.Quota)
	s.PassTo("12:00")
	s.assertIs(service, schedule.Active, "08:00", "")
	_, err = s.edit(s.rita, service, booking.EditInput{Duration: new("5h")})
	require.NoError(t, err)
	s.PassTo("14:00")
	assert.Equal(t, "5 h for 10", s.charged(service))
}

func TestTheLongestDurationBindsRequestsAndExtensionsButNotWhatStands(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	old := s.Book(s.omar, soon(1, "10h"))
	s.Apply("classes: [{name: standard, longest_duration: 4h}]")

	_, err := s.Try(s.rita, soon(1, "4h1m"))
	assertBadField(t, err, "duration")
	_, err = s.edit(s.rita, s.Book(s.rita, soon(1, "4h")), booking.EditInput{ExtendBy: new("1m")})
	assertBadField(t, err, "duration")
	for _, edit := range []booking.EditInput{{Name: new("renamed"), Duration: new("10h")}, {Duration: new("8h")}} {
		_, err = s.edit(s.omar, old, edit)
		assert.NoError(t, err)
	}
}

func TestTwoAdjacentSlotsOfOneOwnerCountAsOneStay(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.Apply("classes: [{name: standard, longest_duration: 48h}]")
	s.Book(s.rita, onDay(5, 2, "48h"))

	for _, day := range []int{3, 7} {
		_, err := s.Try(s.rita, onDay(day, 2, "48h"))
		assert.Contains(t, sitetest.RequireProblem(t, err, problem.Invalid).Message, "this makes 4 d;")
		_, err = s.Bookings.Quote(t.Context(), s.rita, forVision(onDay(day, 2, "48h")))
		assertBadField(t, err, "duration")
	}
	apart := s.Book(s.rita, onDay(10, 2, "48h"))
	_, err := s.edit(s.rita, apart, booking.EditInput{Start: onDay(7, 2, "48h").Start})
	assertBadField(t, err, "duration")
	s.Book(s.omar, onDay(7, 2, "48h"))
	assert.Equal(t, 3, s.Count("bookings"))
}

func TestAShorterExtensionIsOfferedOnlyIfTheStayAllowsIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.Apply("classes: [{name: standard, longest_duration: 4h}]")
	b := s.Book(s.rita, soon(1, "1h"))
	s.Book(s.rita, s.from("10:00", 1, "3h"))

	_, err := s.edit(s.rita, b, booking.EditInput{Duration: new("2h")})
	assertBadField(t, err, "duration")

	_, err = s.edit(s.rita, b, booking.EditInput{Duration: new("3h")})

	edits := requireRefusal(t, err, problem.Capacity).Edits
	require.Len(t, edits, 1)
	assert.Equal(t, booking.EditInput{Duration: new("3h"), Overtime: true}, edits[0].EditInput)
}

func TestAPoolCanBeKeptForSomeTeamsOrClasses(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	old := s.Book(s.omar, soon(1, "1h"))
	s.Apply("pools: [{name: h100, teams: [vision], classes: [spot]}]")

	_, err := s.Try(s.omar, inClass("spot", soon(1, "1h")))
	assert.Contains(t, sitetest.RequireProblem(t, err, problem.Forbidden).Message, "kept for other teams")
	_, err = s.Try(s.rita, soon(1, "1h"))
	assert.Contains(t, sitetest.RequireProblem(t, err, problem.Forbidden).Message, "kept for other classes")
	s.Book(s.rita, inClass("spot", soon(1, "1h")))
	s.assertIs(old, schedule.Active, "08:00", "09:00")

	s.Apply("pools: [{name: h100, teams: [], classes: []}]")
	s.Book(s.omar, soon(1, "1h"))
}

func TestAPersonsCapLeavesTheRestOfTheQuotaToTeammates(t *testing.T) {
	t.Parallel()
	s := newSite(t, 8)
	s.Apply("teams: [{name: vision, quotas: [{pool: h100, gpus: 4, person_cap: 2}]}]")
	s.Book(s.rita, soon(2, "1h"))

	second := s.Book(s.rita, soon(1, "1h"))

	s.assertIs(second, schedule.Queued, "09:00", "10:00")
	assert.Equal(t, planner.PersonCap, second.Reason.Cause)
	s.assertIs(s.Book(s.Person("ines", "vision"), soon(2, "1h")), schedule.Active, "08:00", "09:00")
	_, err := s.Try(s.rita, onDay(5, 3, "1h"))
	requireRefusal(t, err, problem.Quota)
}

func TestTheHorizonBindsFixedStartsAndTheirAlternatives(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.Apply("settings: {horizon: 7d}")
	s.Book(s.omar, soon(1, "30d"))

	_, err := s.Try(s.rita, onDay(9, 1, "1h"))
	assertBadField(t, err, "start")
	_, err = s.Try(s.rita, onDay(8, 1, "1h"))
	assert.Empty(t, requireRefusal(t, err, problem.Capacity).Alternatives)
	assert.NotNil(t, s.Book(s.rita, soon(1, "1h")).PromisedStart)
}

func TestABoostLastsFromMidnightToMidnightInTheOrganisationsZone(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	s.Apply(`{settings: {timezone: Asia/Tokyo},
		teams: [{name: vision, quotas: [{pool: h100, gpus: 1, boosts: [{gpus: 3, from: 2026-03-03, until: 2026-03-04}]}]}]}`)
	_, err := s.Try(s.rita, s.from("15:00", 4, "48h1m"))
	requireRefusal(t, err, problem.Quota)

	b := s.Book(s.rita, soon(4, "48h"))

	assert.Equal(t, *s.At("15:00"), b.PromisedStart.UTC())
	s.PassTo("15:00")
	pools, err := s.Insight.Pools(t.Context(), s.rita)
	require.NoError(t, err)
	share := pools[0].Share(b.TeamID)
	assert.Equal(t, []int{4, 3, 4}, []int{share.Quota, share.Boost, share.Held})
}
