package finding_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/finding"
)

func TestTheNextHolderGetsAnotherGPUIfTheLastOnesProcessStillRuns(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	first := s.Book(s.rita, soon(1, "1h"))
	next := s.Book(s.omar, booking.Input{GPUs: 1, Duration: "1h", Start: s.At("09:00")})
	require.Equal(t, []string{"GPU-n1-0"}, sitetest.UUIDs(first))
	require.Equal(t, sitetest.UUIDs(first), sitetest.UUIDs(next))
	s.node.Start(0, "rita")

	s.PassTo("09:00")
	s.PassTo("09:20")

	assert.Equal(t, []string{"GPU-n1-1"}, sitetest.UUIDs(s.Reload(next)))
	assert.Equal(t, "unbooked/overrun", s.is())
	assert.Equal(t, first.ID, s.only(finding.Overrun).BookingID)
	assert.Equal(t, []string{"overrun"}, s.Told(s.rita))
	assert.Empty(t, s.Told(s.omar))
}

func TestAnOverrunPaysAndTheHolderWhomItKeepsOutLosesNeitherMoneyNorTime(t *testing.T) {
	t.Parallel()
	for _, user := range []string{"rita", "root"} {
		t.Run(user, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, 1)
			first := s.Book(s.rita, soon(1, "1h"))
			next := s.Book(s.omar, soon(1, "1h"))
			s.node.Start(0, user)
			s.PassTo("09:00")
			s.PassTo("09:10")
			s.PassTo("09:20")
			assert.Equal(t, "occupied/overrun", s.is())
			assert.Equal(t, first.ID, s.only(finding.Overrun).BookingID)

			s.node.Stop(0)
			s.node.Start(0, "omar")
			s.PassTo("09:30")
			s.PassTo("10:20")
			s.node.Stop(0)
			s.PassTo("11:00")

			assert.Equal(t, s.At("10:20"), s.Reload(next).End)
			assert.Empty(t, s.open(s.Admin))
			assert.Equal(t, []string{"overrun"}, s.Told(s.rita))
			assert.Equal(t, []string{"overrun", "made_up"}, s.Told(s.omar))
			assert.Equal(t, paid{"vision rita #1": hour + hour/3, "language omar #2": hour}, s.Paid())
		})
	}
}

func TestTimeThatIsMadeUpWaitsForThePromiseBehindIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	kept := s.Book(s.rita, soon(1, "1h"))
	behind := s.Book(s.omar, booking.Input{GPUs: 1, Duration: "1h", Start: s.At("09:00")})
	s.node.Start(0, "omar")
	s.PassTo("08:20")
	s.node.Stop(0)

	s.PassTo("08:30")
	s.PassTo("11:00")

	assert.Equal(t, s.At("09:00"), s.Reload(behind).Start)
	assert.Equal(t, s.At("10:20"), s.Reload(kept).End)
	assert.Equal(t, paid{"language omar": hour / 3, "vision rita #1": hour, "language omar #2": hour}, s.Paid())
}

func TestAHolderWhoIsKeptOutToTheEndGetsAtMostTheirDurationAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	b := s.Book(s.rita, soon(1, "10m"))
	s.node.Start(0, "omar")

	for range 50 {
		s.Pass(30 * time.Second)
	}

	assert.WithinRange(t, *s.Reload(b).End, *s.At("08:19"), *s.At("08:20"))
	assert.Equal(t, []string{"intruder", "made_up", "made_up"}, s.Told(s.rita), "each time just before its end")
}

func ignoreANotice(t *testing.T, orgFiles ...string) site {
	t.Helper()
	s := newSite(t, 1, orgFiles...)
	s.Book(s.rita, booking.Input{GPUs: 1, Duration: "3h", Class: "spot"})
	s.node.Start(0, "rita")
	s.Book(s.omar, soon(1, "1h"))
	s.PassTo("08:06")
	require.NotContains(t, s.Told(s.rita), "banned", "a minute is not ignoring it")
	s.PassTo("08:08")
	s.PassTo("08:09")
	s.node.Stop(0)
	return s
}

func (s site) tryToBorrow() error {
	_, err := s.Try(s.rita, booking.Input{GPUs: 1, Duration: "1h", Class: "spot"})
	return err
}

func TestABorrowerWhoIgnoresANoticeMayNotBorrowUntilTheBanEnds(t *testing.T) {
	t.Parallel()
	s := ignoreANotice(t, "settings: {borrow_ban: 4h}")
	assert.Equal(t, []string{"noticed", "interrupted", "overrun", "banned"}, s.Told(s.rita))
	sitetest.RequireProblem(t, s.tryToBorrow(), problem.Forbidden)
	s.PassTo("08:15")

	s.PassTo("12:07")
	assert.Equal(t, "free/held_back", s.is(), "her interrupted booking waits too")
	s.PassTo("12:09")

	assert.Equal(t, "idle/finished_early", s.is())
	assert.NoError(t, s.tryToBorrow())
}

func TestOnlyAnAdminLiftsABanAndItDoesNotComeBack(t *testing.T) {
	t.Parallel()
	s := ignoreANotice(t)
	bans, err := s.Findings.Bans(t.Context(), s.Admin)
	require.NoError(t, err)
	require.Len(t, bans, 1)
	assert.Equal(t, s.At("08:08").AddDate(0, 0, 7), bans[0].Until)
	s.Book(s.rita, soon(1, "1h"))

	sitetest.RequireProblem(t, s.Findings.LiftBan(t.Context(), s.rita, s.rita.ID), problem.Forbidden)
	require.NoError(t, s.Findings.LiftBan(t.Context(), s.Admin, s.rita.ID))
	s.Sweep()

	assert.NoError(t, s.tryToBorrow())
}

func TestBansCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	assert.NoError(t, ignoreANotice(t, "settings: {borrow_ban: none}").tryToBorrow())
}
