package booking_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/problem"
)

func (s site) holderIDs(waiting booking.Booking) (ids []int64) {
	s.t.Helper()
	holders, err := s.Bookings.Holders(s.t.Context(), s.rita, waiting.ID)
	require.NoError(s.t, err)
	for _, holder := range holders {
		ids = append(ids, holder.ID)
	}
	return ids
}

func TestOneWhoWaitsAsksAHolderOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	held, waiting := s.Book(s.omar, soon(2, "8h")), s.Book(s.rita, soon(1, "1h"))
	require.Equal(t, []int64{held.ID}, s.holderIDs(waiting))

	sitetest.RequireProblem(t, s.Bookings.Ask(t.Context(), s.omar, waiting.ID, held.ID, ""), problem.Forbidden)
	sitetest.RequireProblem(t, s.Bookings.Ask(t.Context(), s.rita, waiting.ID, waiting.ID, ""), problem.Conflict)
	for range 2 {
		require.NoError(t, s.Bookings.Ask(t.Context(), s.rita, waiting.ID, held.ID, "Deadline at noon"))
	}
	assert.Equal(t, []string{"asked"}, s.Told(s.omar))
	asks, err := s.Bookings.Asks(t.Context(), s.omar, held)
	require.NoError(t, err)
	require.Len(t, asks, 1)
	assert.Equal(t, "Deadline at noon", asks[0].Note)

	s.Release(waiting)
	asks, err = s.Bookings.Asks(t.Context(), s.omar, held)
	require.NoError(t, err)
	assert.Empty(t, asks, "nobody waits any more")
}

func TestOneWhoWaitsForQuotaAsksOnlyTeammates(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	s.limitVision(1)
	s.Book(s.omar, soon(1, "1h"))
	teammates := s.Book(s.Person("yuki", "vision"), soon(1, "8h"))

	assert.Equal(t, []int64{teammates.ID}, s.holderIDs(s.Book(s.rita, soon(1, "1h"))))
}

func TestHeadroomIsExactlyTheLongestExtension(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	held := s.Book(s.rita, soon(1, "1h"))
	headroom := func() booking.Headroom {
		room, err := s.Bookings.Headroom(t.Context(), s.rita, held.ID)
		require.NoError(t, err)
		return *room
	}
	assert.Equal(t, booking.Headroom{By: 30 * 24 * time.Hour}, headroom())
	s.Apply("classes: [{name: standard, longest_duration: 12h}]")
	assert.Equal(t, booking.Headroom{By: 11 * time.Hour, Limit: "The class standard allows 12 h."}, headroom())

	s.Book(s.omar, s.from("11:20", 1, "1h"))
	assert.Equal(t, 140*time.Minute, headroom().By)
	_, err := s.edit(s.rita, held, booking.EditInput{ExtendBy: new("141m")})
	sitetest.RequireProblem(t, err, problem.Capacity)
	_, err = s.edit(s.rita, held, booking.EditInput{ExtendBy: new("140m")})
	require.NoError(t, err)
	assert.Zero(t, headroom().By)
}
