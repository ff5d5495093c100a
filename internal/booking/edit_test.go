package booking_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/problem"
)

func TestAllGPUsOfABookingChangeOrNone(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	b := s.Book(s.rita, s.from("10:00", 4, "1h"))
	s.Book(s.omar, s.from("12:00", 1, "1h"))

	_, err := s.edit(s.rita, b, booking.EditInput{Start: s.At("12:00"), Name: new("moved")})
	requireRefusal(t, err, problem.Capacity)
	assert.Equal(t, b, s.Reload(b), "three of the four would have fitted")

	_, err = s.edit(s.rita, b, booking.EditInput{Start: s.At("13:00"), Name: new("two\nlines")})
	assertBadField(t, err, "name")
	assert.Equal(t, b, s.Reload(b))

	_, err = s.edit(s.rita, b, booking.EditInput{Start: s.At("13:00")})
	require.NoError(t, err)
	assert.Equal(t, 4, s.Count("promises WHERE starts_at = '2026-03-02 13:00Z'"))
	assert.Equal(t, 5, s.Count("promises"))

	assert.Equal(t, schedule.Cancelled, s.Release(b).State)
	assert.Equal(t, 1, s.Count("promises"))
}

func TestGrowingPastCapacityOrQuotaIsRefusedAndLeavesTheBookingAsItWas(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]string{"running": "08:00", "scheduled": "08:30"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, 4)
			s.limitVision(3)
			b := s.Book(s.rita, s.from(start, 2, "1h"))
			s.Book(s.omar, s.from("10:00", 3, "1h"))

			_, err := s.edit(s.rita, b, booking.EditInput{Duration: new("3h")})
			requireRefusal(t, err, problem.Capacity)
			_, err = s.edit(s.rita, b, booking.EditInput{GPUs: new(4)})
			requireRefusal(t, err, problem.Quota)
			assert.Equal(t, b, s.Reload(b))

			grown, err := s.edit(s.rita, b, booking.EditInput{GPUs: new(3), ExtendBy: new("30 min")})
			require.NoError(t, err)
			assert.Len(t, sitetest.UUIDs(grown), 3)
			assert.Equal(t, 90*time.Minute, grown.End.Sub(*grown.Start))
		})
	}
}

func TestABookingThatALaterQuotaWouldRefuseCanBeRenamedAndStillStarts(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	b := s.Book(s.rita, s.from("10:00", 4, "1h"))
	s.limitVision(1)

	// A form sends the values that stay, too.
	renamed, err := s.edit(s.rita, b, booking.EditInput{Name: new(" ablation "), Start: s.At("10:00"), Duration: new("60m"), GPUs: new(4)})
	require.NoError(t, err)
	assert.Equal(t, "ablation", renamed.Name)

	s.PassTo("10:00")
	s.assertIs(b, schedule.Active, "10:00", "11:00")
}

func TestExtendingKeepsTheGPUsOfARunningBooking(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	b := s.Book(s.rita, soon(2, "1h"))
	s.Book(s.omar, s.from("09:00", 2, "1h"))
	s.PassTo("08:30")

	extended, err := s.edit(s.rita, b, booking.EditInput{Duration: new("3h")})

	require.NoError(t, err)
	assert.Equal(t, b.Placement, extended.Placement)
	s.PassTo("10:30")
	s.assertIs(b, schedule.Active, "08:00", "11:00")
}

func TestAShrinkKeepsTheWorkingGPUsAndFreesTheRestAtOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	b := s.Book(s.rita, soon(4, "4h"))
	next := s.Book(s.omar, soon(2, "1h"))
	s.node.Run(1, "rita", 90)
	s.node.Run(3, "rita", 0)
	s.PassTo("08:30")

	_, err := s.edit(s.rita, b, booking.EditInput{GPUs: new(2)})

	require.NoError(t, err)
	assert.Equal(t, []int64{next.ID, b.ID, next.ID, b.ID}, s.holders())
	s.assertIs(b, schedule.Active, "08:00", "12:00")
}

func TestAQueuedBookingGivenAStartIsScheduled(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.Book(s.omar, soon(1, "1h"))
	b := s.Book(s.rita, soon(1, "1h"))

	b, err := s.edit(s.rita, b, booking.EditInput{Start: s.At("15:00")})

	require.NoError(t, err)
	s.assertIs(b, schedule.Scheduled, "15:00", "16:00")
	assert.Nil(t, b.Reason)
}

func TestAnEditThatMakesNoSenseNamesItsField(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	b := s.Book(s.rita, soon(2, "2h"))
	s.PassTo("09:00")
	for field, edits := range map[string][]booking.EditInput{
		"start":     {{Start: s.At("12:00")}},
		"duration":  {{Duration: new("1h")}, {Duration: new("later")}},
		"extend_by": {{ExtendBy: new("a bit")}, {ExtendBy: new("1h"), Duration: new("4h")}},
		"gpus":      {{GPUs: new(0)}},
	} {
		for _, in := range edits {
			_, err := s.edit(s.rita, b, in)
			assertBadField(t, err, field)
		}
	}
	assert.Equal(t, b, s.Reload(b))
}

func TestOnlyTheNameOfABookingThatIsOverCanChange(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	b := s.Book(s.rita, soon(1, "1h"))
	s.Clock.Advance(2 * time.Hour)

	_, err := s.edit(s.rita, b, booking.EditInput{ExtendBy: new("4h")})
	sitetest.RequireProblem(t, err, problem.Conflict)

	renamed, err := s.edit(s.rita, b, booking.EditInput{Name: new("done"), Duration: new("1h"), GPUs: new(1)})
	require.NoError(t, err)
	assert.Equal(t, "done", renamed.Name)
	s.Release(b)
	s.assertIs(b, schedule.Ended, "08:00", "09:00")
}
