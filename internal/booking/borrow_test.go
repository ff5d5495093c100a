package booking_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
)

func interruptible(gpus int, duration string) booking.Input {
	return booking.Input{GPUs: gpus, Duration: duration, Interruptible: true}
}

func inClass(class string, in booking.Input) booking.Input {
	in.Class = class
	return in
}

// inbox lists someone's messages, oldest first, as "kind: body".
func (s site) inbox(actor access.Actor) (lines []string) {
	s.t.Helper()
	messages, _, err := s.Inbox.List(s.t.Context(), actor, 0, 100)
	require.NoError(s.t, err)
	for _, m := range slices.Backward(messages) {
		lines = append(lines, m.Kind+": "+m.Body)
	}
	return lines
}

// charged is a booking's charges so far, such as "2 h for 4".
func (s site) charged(b booking.Booking) string {
	s.t.Helper()
	report, err := s.Chargeback.OfBooking(s.t.Context(), s.Admin, b.ID)
	require.NoError(s.t, err)
	return report.GPUHours().String() + " h for " + report.Amount.String()
}

func TestABorrowerGetsNoticeAndResumesWithTheTimeLeft(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.limitVision(0)
	borrower := s.Book(s.rita, interruptible(2, "3h"))
	require.True(t, borrower.Borrowed)
	s.node.Run(0, "rita", 90)
	s.PassTo("08:55")
	s.node.Stop(0)

	owner := s.Book(s.omar, soon(2, "1h"))

	s.assertIs(owner, schedule.Queued, "09:00", "10:00")
	s.assertIs(borrower, schedule.Active, "08:00", "09:00")
	assert.Equal(t, []string{"noticed: These GPUs are needed from Mon 09:00 UTC. Save your work."}, s.inbox(s.rita))
	s.PassTo("09:00")
	assert.Equal(t, []int64{owner.ID, owner.ID}, s.holders())
	assert.Equal(t, "10:00", clock(s.Reload(borrower).ExpectedStart))
	s.PassTo("10:00")
	s.assertIs(borrower, schedule.Active, "08:00", "12:00")
	s.PassTo("13:00")
	assert.Equal(t, "6 h for 12", s.charged(borrower))
}

func TestANoticeIsAsLongAsTheSettingAndWithdrawnWithTheNeed(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.Apply("settings: {notice: 20m}")
	borrower := s.Book(s.rita, inClass("spot", soon(1, "3h")))
	owner := s.Book(s.omar, soon(1, "1h"))
	s.assertIs(borrower, schedule.Active, "08:00", "08:20")

	s.Release(owner)

	s.assertIs(borrower, schedule.Active, "08:00", "11:00")
	assert.Equal(t, "reprieved: The notice is withdrawn; it runs on.", s.inbox(s.rita)[1])
}

func TestABorrowedRunTurnsFirmWhereItStands(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	s.limitVision(2)
	first := s.Book(s.rita, soon(2, "1h"))
	second := s.Book(s.rita, interruptible(2, "3h"))
	require.True(t, second.Borrowed)
	s.PassTo("08:30")

	s.Release(first)

	firm := s.Reload(second)
	assert.False(t, firm.Borrowed)
	assert.Equal(t, sitetest.UUIDs(second), sitetest.UUIDs(firm))
	s.assertIs(s.Book(s.omar, soon(4, "1h")), schedule.Queued, "11:00", "12:00")
}

func TestTheBorrowLimitCountsOnTopOfTheQuota(t *testing.T) {
	t.Parallel()
	s := newSite(t, 8)
	s.Apply("teams: [{name: vision, quotas: [{pool: h100, gpus: 2, borrow_limit: 2}]}]")
	s.Book(s.rita, soon(2, "4h"))
	require.True(t, s.Book(s.rita, inClass("spot", soon(2, "1h"))).Borrowed)

	third := s.Book(s.rita, inClass("spot", soon(1, "1h")))

	require.Equal(t, schedule.Queued, third.State)
	assert.Equal(t, planner.BorrowLimit, third.Reason.Cause)
	assert.Nil(t, third.PromisedStart)
	_, err := s.Try(s.rita, interruptible(5, "1h"))
	requireRefusal(t, err, problem.Quota)
	s.PassTo("09:00")
	s.assertIs(third, schedule.Active, "09:00", "10:00")
}

func TestARefusedExtensionOffersEditsThatCanBeSent(t *testing.T) {
	t.Parallel()
	for i, wantEnd := range []string{"09:30", "12:00"} {
		s := newSite(t, 1)
		b := s.Book(s.rita, soon(1, "1h"))
		next := s.Book(s.omar, s.from("09:30", 1, "1h"))
		_, err := s.edit(s.rita, b, booking.EditInput{ExtendBy: new("3h")})
		edits := requireRefusal(t, err, problem.Capacity).Edits
		require.Len(t, edits, 2)
		require.Equal(t, booking.EditInput{Duration: new("1h30m")}, edits[0].EditInput)
		require.Equal(t, booking.EditInput{Duration: new("4h"), Overtime: true}, edits[1].EditInput)
		s.assertIs(b, schedule.Active, "08:00", "09:00")

		_, err = s.edit(s.rita, b, edits[i].EditInput)

		require.NoError(t, err)
		s.PassTo("09:10")
		s.assertIs(b, schedule.Active, "08:00", "09:30")
		s.Release(next)
		s.PassTo("13:00")
		s.assertIs(b, schedule.Ended, "08:00", wantEnd)
	}
}

func TestOvertimeEndsForGoodWhenTheGPUsAreNeeded(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	b := s.Book(s.rita, soon(1, "1h"))
	next := s.Book(s.omar, s.from("09:30", 1, "1h"))
	_, err := s.edit(s.omar, next, booking.EditInput{ExtendBy: new("1h"), Overtime: true})
	assertBadField(t, err, "overtime")

	_, err = s.edit(s.rita, b, booking.EditInput{ExtendBy: new("3h"), Overtime: true})

	require.NoError(t, err)
	s.PassTo("09:10")
	assert.True(t, s.Reload(b).Borrowed)
	s.PassTo("11:00")
	s.assertIs(b, schedule.Ended, "08:00", "09:30")
	s.assertIs(next, schedule.Ended, "09:30", "10:30")
	assert.Equal(t, "1.5 h for 3", s.charged(b))
}

func TestAPoolCanLendOnlyWhereARunCanBeStopped(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.Apply("pools: [{name: h100, lend_only_where_stoppable: true}]")
	s.limitVision(1)
	s.Book(s.rita, soon(1, "4h"))
	plain := s.Book(s.rita, interruptible(1, "1h"))
	assert.Equal(t, schedule.Queued, plain.State)

	supervised := interruptible(1, "1h")
	supervised.Supervised = true
	assert.True(t, s.Book(s.rita, supervised).Borrowed)

	enforcing := s.Node("n2", 1)
	enforcing.Enforcing = true
	s.Pass(time.Minute)
	assert.Equal(t, []string{"GPU-n2-0"}, sitetest.UUIDs(s.Reload(plain)))
	assert.True(t, s.Reload(plain).Borrowed)
}

func TestSpareGPUsGoToTheTeamThatHasBorrowedLeastForItsWeight(t *testing.T) {
	t.Parallel()
	for weight, visionWins := range map[string]bool{"1": false, "4": true} {
		s := newSite(t, 1)
		s.Apply("teams: [{name: vision, weight: " + weight + "}]")
		spot := func(actor access.Actor, duration string) booking.Booking {
			return s.Book(actor, inClass("spot", soon(1, duration)))
		}
		spot(s.rita, "2h")
		s.PassTo("10:00")
		spot(s.omar, "1h")
		ritas, omars := spot(s.rita, "1h"), spot(s.omar, "1h")

		s.PassTo("11:00")

		assert.Equal(t, []int64{map[bool]int64{true: ritas.ID, false: omars.ID}[visionWins]}, s.holders(), "weight %s", weight)
		pools, err := s.Insight.Pools(t.Context(), s.rita)
		require.NoError(t, err)
		assert.InDelta(t, map[bool]float64{true: 0.5, false: 2}[visionWins], pools[0].Share(ritas.TeamID).FairShare, 0.05)
	}
}
