package booking_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/planning/insight"
)

func TestTheInboxHasWhatHappensToOnesBookingsButNotWhatOneDid(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	ctx := t.Context()
	ritas, omars := s.Book(s.rita, soon(1, "2h")), s.Book(s.omar, soon(1, "1h"))
	_, err := s.edit(s.rita, ritas, booking.EditInput{Duration: new("1h")})
	require.NoError(t, err)
	_, err = s.Bookings.Release(ctx, s.rita, ritas.ID)
	require.NoError(t, err)
	s.Release(omars)

	assert.Empty(t, s.inbox(s.rita))
	assert.Equal(t, []string{"moved_up: Moved up from Mon 10:00 UTC to Mon 09:00 UTC.", "started: Started.", "ended: Released by bootstrap."}, s.inbox(s.omar))

	newest, next, err := s.Inbox.List(ctx, s.omar, 0, 2)
	require.NoError(t, err)
	assert.Equal(t, newest[1].ID, next)
	require.NoError(t, s.Inbox.MarkRead(ctx, s.rita, newest[0].ID))
	require.NoError(t, s.Inbox.MarkRead(ctx, s.omar, newest[1].ID))
	unread, err := s.Inbox.Unread(ctx, s.omar)
	require.NoError(t, err)
	assert.EqualValues(t, 1, unread)

	for _, want := range []int{3, 0} {
		s.Clock.Advance(50 * 24 * time.Hour)
		require.NoError(t, s.Inbox.Prune(ctx, access.AsSystem()))
		assert.Len(t, s.inbox(s.omar), want)
	}
}

func TestUnmetDemandIsRecordedByCauseAndARetryCountsOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	s.limitVision(2)
	s.Book(s.omar, soon(4, "1h"))
	s.Book(s.omar, soon(2, "3h"))
	for range 2 {
		_, err := s.Try(s.rita, s.from("15:00", 3, "1h"))
		requireRefusal(t, err, problem.Quota)
	}
	_, err := s.Bookings.Quote(t.Context(), s.rita, forVision(soon(4, "1h")))
	requireRefusal(t, err, problem.Quota)
	s.Book(s.rita, s.from("15:00", 1, "1h"))
	s.PassTo("10:00")

	demand, err := s.Insight.UnmetDemand(t.Context(), s.rita, period.Interval{From: *s.At("00:00"), To: *s.At("23:00")})

	require.NoError(t, err)
	assert.ElementsMatch(t, []insight.Demand{
		{Pool: "h100", Cause: planner.Capacity, Requests: 1, GPUSeconds: 6 * 3600, MeanWait: time.Hour},
		{Pool: "h100", Cause: planner.Quota, Refused: true, Requests: 1, GPUSeconds: 3 * 3600},
	}, demand)
}
