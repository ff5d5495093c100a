package booking_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
)

func TestAWaitingBookingHoldsNothingAndLeavesNothingWhenCancelled(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	running := s.Book(s.omar, soon(2, "2h"))
	waiting := s.Book(s.rita, soon(4, "1h"))
	s.assertIs(waiting, schedule.Queued, "10:00", "11:00")
	assert.Equal(t, "Needs 4 h100; 2 are free for the whole time.", waiting.Reason.Text)
	assert.ElementsMatch(t, []int64{running.ID, running.ID, 0, 0}, s.holders())

	cancelled := s.Release(waiting)

	s.assertIs(waiting, schedule.Cancelled, "", "")
	assert.Empty(t, cancelled.Placement)
	assert.Nil(t, cancelled.Reason)
	s.assertIs(s.Book(s.omar, soon(2, "8h")), schedule.Active, "08:00", "16:00")
}

func TestAReleasePullsTheQueueForward(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	running := s.Book(s.rita, soon(2, "4h"))
	first, second := s.Book(s.omar, soon(2, "1h")), s.Book(s.rita, soon(2, "1h"))
	s.assertIs(second, schedule.Queued, "13:00", "14:00")
	queue, err := s.Bookings.Queue(t.Context(), s.rita, booking.Filter{Team: "vision"}, 0, 10)
	require.NoError(t, err)
	assert.Equal(t, []booking.Place{{Booking: second, Place: 2, Waiting: 2}}, queue)
	s.PassTo("09:00")

	s.Release(running)

	s.assertIs(running, schedule.Ended, "08:00", "09:00")
	s.assertIs(first, schedule.Active, "09:00", "10:00")
	s.assertIs(second, schedule.Queued, "10:00", "11:00")
}

func TestBehindTheHeadOfATeamsLineOnlyTheExpectedStartMoves(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	running := s.Book(s.rita, soon(1, "4h"))
	var last booking.Booking
	for range 3 {
		last = s.Book(s.omar, soon(1, "1h"))
	}

	s.Release(running)
	s.Sweep()

	last = s.Reload(last)
	assert.Equal(t, "14:00", clock(last.PromisedStart))
	assert.Equal(t, "10:00", clock(last.ExpectedStart))
}

func TestABookingStartsAndEndsAtItsOwnTimeWithNoSweep(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	fixed := s.Book(s.rita, s.from("08:30", 1, "1h"))
	queued := s.Book(s.omar, soon(1, "2h"))

	s.Clock.Set(*s.At("10:17"))

	s.assertIs(fixed, schedule.Ended, "08:30", "09:30")
	s.assertIs(queued, schedule.Active, "09:30", "11:30")
	history, err := s.Bookings.History(t.Context(), s.omar, fixed.ID)
	require.NoError(t, err)
	var told []string
	for _, event := range history {
		told = append(told, clock(&event.At)+" "+event.Text)
	}
	assert.Equal(t, []string{"08:00 Promised for Mon 08:30 UTC.", "08:30 Started.", "09:30 Ended."}, told)
}

func TestATeamAtItsQuotaWaitsWhileOthersStart(t *testing.T) {
	t.Parallel()
	s := newSite(t, 8)
	s.limitVision(2)
	s.Book(s.rita, soon(2, "1h"))

	waiting := s.Book(s.rita, soon(1, "1h"))

	s.assertIs(waiting, schedule.Queued, "09:00", "10:00")
	assert.Equal(t, "quota", waiting.Reason.Code())
	s.assertIs(s.Book(s.omar, soon(6, "1h")), schedule.Active, "08:00", "09:00")
}

func TestAPersonHasTenWaitingPromisesAndTheNextComesInTurn(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.Book(s.omar, soon(1, "1h"))
	for range 10 {
		require.NotNil(t, s.Book(s.rita, soon(1, "1h")).PromisedStart)
	}

	eleventh := s.Book(s.rita, soon(1, "1h"))
	assert.Equal(t, schedule.Queued, eleventh.State)
	assert.Nil(t, eleventh.PromisedStart)
	assert.Equal(t, "turn", eleventh.Reason.Code())
	assert.Equal(t, "19:00", clock(s.Book(s.Person("yuki", "vision"), soon(1, "1h")).PromisedStart))

	s.PassTo("09:00")
	assert.Equal(t, "20:00", clock(s.Reload(eleventh).PromisedStart))
}

func TestABookingStartsEarlyOnlyWhenItsOwnerAllows(t *testing.T) {
	t.Parallel()
	for early, after := range map[schedule.Early]time.Duration{
		schedule.EarlyAlways:  14 * time.Hour,
		schedule.EarlyDaytime: 24 * time.Hour,
		schedule.EarlyNever:   28 * time.Hour,
	} {
		t.Run(string(early), func(t *testing.T) {
			t.Parallel()
			s := newSite(t, 1)
			want := s.Clock.Now().Add(after)
			running := s.Book(s.omar, soon(1, "28h"))
			b := s.Book(s.rita, booking.Input{GPUs: 1, Duration: "12h", StartEarly: early})
			s.PassTo("22:00")

			s.Release(running)
			s.Pass(10 * time.Hour)
			s.Pass(4 * time.Hour)

			assert.WithinDuration(t, want, *s.Reload(b).Start, 0)
		})
	}
}
