package chargeback_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/admin/impact"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
)

const berlin = "settings: {timezone: Europe/Berlin}"

func TestAnHourOfReportsWithJitterRepeatsAndOverlapsIsExactlyAnHourOfEachGPU(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node, start := s.Node("n1", 2), s.Clock.Now()
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "1h"})
	node.Run(0, "rita", 90)
	node.Run(1, "rita", 90)
	for i, from := 0, 0; from < 3600; i++ {
		to := min(3600, from+57+i%7)
		s.Clock.Set(start.Add(time.Duration(to) * time.Second))
		report := node.Covering(start.Add(time.Duration(max(0, from-i%5))*time.Second), s.Clock.Now())
		for range 1 + i%2 {
			require.NoError(t, failure(node.Send(report)))
		}
		if from = to; i%10 == 0 {
			s.Sweep()
		}
	}
	s.Clock.Advance(time.Minute)
	s.Sweep()

	assert.Equal(t, map[string]int64{"vision rita #1": 3600, "vision rita": 3600}, s.Paid())
}

func TestANightAcrossAChangeOfRateIsChargedAtBoth(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	setRate(s, "2026-03-03", "3")
	skipTo(s, "2026-03-02 22:00")
	s.Node("n1", 1)
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "4h"})
	s.Pass(4 * time.Hour)

	assert.Equal(t, "4 h for 10.00", owed(t, s, s.Admin, march))
}

func TestTheLastNightOfJanuaryHasTwoHoursInEachMonthOfTheOrganisationsZone(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic, "settings: {timezone: Asia/Kolkata}")
	skipTo(s, "2027-01-31 16:30")
	s.Node("n1", 1)
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "4h"})
	s.Pass(4 * time.Hour)

	assert.Equal(t, "2 h for 4.00", owed(t, s, s.Admin, "2027-01"))
	assert.Equal(t, "2 h for 4.00", owed(t, s, s.Admin, "2027-02"))
}

func TestTheDaysOnWhichClocksChangeAreChargedForTheirRealLength(t *testing.T) {
	t.Parallel()
	for _, day := range []struct{ date, next, midnight, want string }{
		{"2026-03-29", "2026-03-30", "2026-03-28 23:00", "30 h for 23.00"},
		{"2026-10-25", "2026-10-26", "2026-10-24 22:00", "30 h for 25.00"},
	} {
		s := sitetest.New(t, sitetest.Basic, berlin)
		setRate(s, "2020-01-01", "0")
		setRate(s, day.date, "1")
		setRate(s, day.next, "0")
		skipTo(s, day.midnight)
		s.Clock.Advance(-2 * time.Hour)
		s.Node("n1", 1)
		s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "30h"})
		s.Pass(30 * time.Hour)

		assert.Equal(t, day.want, owed(t, s, s.Admin, day.date[:7]))
	}
}

func TestARunOnACordonedNodeGoesOnAndIsCharged(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	s.Node("n1", 2)
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "2h"})
	s.Pass(time.Hour)

	require.NoError(t, failure(s.Impact.PlanMaintenance(t.Context(), s.Admin, impact.MaintenanceInput{Kind: fleet.Cordon, Target: fleet.Target{Node: "n1"}}, false)))
	s.Pass(2 * time.Hour)

	assert.Equal(t, "2 h for 4.00", owed(t, s, s.Admin, march))
}

// unbookedHour has a Unix user on a node's first GPU for an hour.
func unbookedHour(s *sitetest.Site, node *sitetest.Node, user string) {
	node.Run(0, user, 90)
	s.Pass(time.Hour)
	node.Stop(0)
	s.Pass(time.Minute)
}

func TestAChangeOfTeamMovesNoPastCharge(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node := s.Node("n1", 1)
	s.Person("rita", "vision")
	unbookedHour(s, node, "rita")

	s.Person("rita", "language")
	skipTo(s, "2026-03-03 08:00")
	node.Report()
	unbookedHour(s, node, "rita")
	setRate(s, "2026-03-01", "3")
	s.Sweep()

	assert.Equal(t, map[string]int64{"vision rita": 3600, "language rita": 3600}, s.Paid())
}

func TestMappingAUnixUserMovesTheirUseInOpenMonthsOnly(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node, rita := s.Node("n1", 1), s.Person("rita", "vision")
	unbookedHour(s, node, "u1003")
	skipTo(s, "2026-04-01 08:00")
	node.Report()
	unbookedHour(s, node, "u1003")
	closeMonth(t, s, march)

	require.NoError(t, s.Org.MapUnixUsers(t.Context(), s.Admin, []org.Mapping{{UnixUser: "u1003", PrincipalID: rita.ID}}))
	s.Reattribute()
	markAll(t, s)
	s.Sweep()

	assert.Equal(t, map[string]int64{"unattributed u1003": 3600, "vision rita": 3600}, s.Paid())
	assert.Equal(t, []string{"Unbooked use [] 2.00"}, linesOf(statementOf(t, s, "vision", april)))
}

func TestTheUseOfSomeoneInNoTeamGoesToTheFirstThatTheyJoin(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node := s.Node("n1", 1)
	s.Person("rita")
	unbookedHour(s, node, "rita")
	assert.Equal(t, map[string]int64{"unattributed rita": 3600}, s.Paid())

	for _, team := range []string{"language", "vision"} {
		s.Person("rita", team)
		s.Sweep()
		assert.Equal(t, map[string]int64{"language rita": 3600}, s.Paid())
	}
}
