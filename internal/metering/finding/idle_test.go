package finding_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/finding"
)

const reclaiming = "idle_policies: [{action: reclaim, after: 1h, grace: 30m, keeps: 1}]"

// idleFrom9 has rita book the whole node for three days, and stop working at 09:00.
func (s site) idleFrom9(class string) booking.Booking {
	s.t.Helper()
	b := s.Book(s.rita, booking.Input{GPUs: len(s.node.GPUs), Duration: "3d", Class: class})
	s.node.Start(0, "rita")
	s.PassTo("09:00")
	s.node.Stop(0)
	return b
}

func (s site) state(b booking.Booking) schedule.State { return s.Reload(b).State }

func TestALongBookingThatIsIdleShowsNowAndIsWarnedOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, 8)
	b := s.idleFrom9("")
	s.Book(s.omar, soon(1, "1h"))
	s.PassTo("09:59")
	assert.Equal(t, "idle/finished_early", s.is())
	assert.Empty(t, s.open(s.Admin))

	for range 4 {
		s.Pass(20 * time.Minute)
	}

	assert.Equal(t, *s.At("09:00"), s.only(finding.Idle).Since)
	assert.Equal(t, []string{"idle"}, s.Told(s.rita))
	assert.Equal(t, schedule.Active, s.state(b), "by default nothing is reclaimed")
	s.node.Start(3, "rita")
	s.Pass(time.Minute)
	assert.Empty(t, s.open(s.Admin))
}

func TestANoShowIsFoundAfterHalfAnHourAndClosesWithTheBooking(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.Book(s.rita, soon(2, "2h"))
	s.PassTo("08:29")
	assert.Empty(t, s.open(s.Admin))
	s.PassTo("08:30")
	s.only(finding.NoShow)

	s.PassTo("09:30")
	s.PassTo("10:00")

	assert.Empty(t, s.open(s.Admin))
	assert.Equal(t, []string{"no_show"}, s.Told(s.rita))
}

func TestObservingAndExemptClassesHaveAFindingAndNothingElse(t *testing.T) {
	t.Parallel()
	for class, file := range map[string]string{
		"standard":   "idle_policies: [{pool: h100, class: standard, action: observe}]",
		"production": "classes: [{name: production, teams: [vision]}]",
	} {
		t.Run(class, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, 1, reclaiming, file)
			b := s.idleFrom9(class)
			s.Book(s.omar, soon(1, "1h"))

			s.PassTo("11:00")
			s.PassTo("13:00")

			assert.Nil(t, s.only(finding.Idle).ReclaimFrom)
			assert.Empty(t, s.Told(s.rita))
			assert.Equal(t, schedule.Active, s.state(b))
		})
	}
}

func TestReclaimWarnsFirstHoweverLongTheBookingHasBeenIdle(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	b := s.idleFrom9("")
	waiting := s.Book(s.omar, soon(1, "1h"))
	s.PassTo("14:00")

	s.Apply(reclaiming)
	s.Sweep()
	assert.Equal(t, s.At("14:30"), s.only(finding.Idle).ReclaimFrom)
	s.PassTo("14:29")
	assert.Equal(t, schedule.Active, s.state(b))
	s.PassTo("14:30")

	assert.Equal(t, schedule.Ended, s.state(b))
	assert.Equal(t, schedule.Active, s.state(waiting))
	assert.Equal(t, []string{"idle", "idle", "reclaimed"}, s.Told(s.rita))
	assert.Empty(t, s.open(s.Admin))
}

func TestReclaimActsOnlyWhileSomeoneWaitsForThoseGPUs(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1, reclaiming)
	b := s.idleFrom9("")
	s.Node("n2", 1).Start(0, "omar")
	elsewhere := booking.Input{GPUs: 1, Duration: "1d", Wish: schedule.Wish{Nodes: []string{"n2"}}}
	s.Book(s.omar, elsewhere)
	s.Book(s.omar, elsewhere)
	s.PassTo("10:00")
	s.PassTo("12:00")
	assert.Equal(t, schedule.Active, s.state(b))

	s.Book(s.omar, soon(1, "1h"))
	s.Pass(time.Second)

	assert.Equal(t, schedule.Ended, s.state(b))
}

func TestKeepingABookingBuysTimeOnlyAsOftenAsThePolicyAllows(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1, reclaiming)
	b := s.idleFrom9("")
	s.Book(s.omar, soon(1, "1h"))
	s.PassTo("10:00")
	id := s.only(finding.Idle).ID

	sitetest.RequireProblem(t, s.Findings.Keep(t.Context(), s.omar, id), problem.Forbidden)
	require.NoError(t, s.Findings.Keep(t.Context(), s.rita, id))
	s.PassTo("10:59")
	assert.Empty(t, s.open(s.Admin))
	s.PassTo("11:00")
	assert.Equal(t, schedule.Active, s.state(b))
	sitetest.RequireProblem(t, s.Findings.Keep(t.Context(), s.rita, s.only(finding.Idle).ID), problem.Conflict)
	s.PassTo("11:30")

	assert.Equal(t, []string{"idle", "idle", "reclaimed"}, s.Told(s.rita))
}

func TestReclaimLooksAgainAtFreshEvidence(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1, reclaiming)
	b := s.idleFrom9("")
	s.Book(s.omar, soon(1, "1h"))
	s.PassTo("10:00")
	s.PassTo("10:29")

	s.Clock.Advance(time.Minute)
	s.Sweep()
	assert.Equal(t, schedule.Active, s.state(b), "the last report is a minute old")

	s.node.Start(0, "rita")
	s.Clock.Advance(time.Second)
	s.node.Report()
	require.NoError(t, s.Findings.Reclaim(t.Context(), s.Admin))
	assert.Equal(t, schedule.Active, s.state(b), "no sweep has seen the newest report yet")
}

func TestThreeHoursWithoutAReportAreUnknownReclaimNothingAndAreToldToAdminsOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2, reclaiming)
	b := s.idleFrom9("")
	s.Book(s.omar, soon(1, "1h"))
	other := s.NodeOf("n2", 1, "NVIDIA L4", 23034)
	s.node.Down = true
	for range 6 {
		s.Pass(30 * time.Minute)
	}
	assert.Equal(t, "unknown/no_report", s.is())
	assert.NotEqual(t, other.Name, s.only(finding.SilentNode).Node)

	s.Clock.Advance(time.Second)
	_, err := s.node.Send(s.node.Covering(*s.At("12:00"), s.Clock.Now()))
	require.NoError(t, err)
	s.Sweep()

	assert.Empty(t, s.open(s.Admin), "unknown time is not idle time")
	assert.Equal(t, schedule.Active, s.state(b))
	assert.Equal(t, []string{"silent_node"}, s.Told(s.ada))
}
