package booking_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
)

func call(actor access.Actor, in booking.Input) *booking.Call {
	in.Team, in.Pool = actor.Teams[0].Team, "h100"
	return &booking.Call{Actor: actor, Input: in, RequestID: "by-" + actor.Name}
}

func TestRequestsThatShareACommitAreAnsweredInTurnAndAuditedAsTheirOwn(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	first, clash, second := call(s.rita, soon(4, "1h")), call(s.omar, s.from("08:30", 1, "1h")), call(s.omar, soon(4, "1h"))
	require.NoError(t, s.Bookings.CreateTogether(t.Context(), first, clash, second))

	s.assertIs(first.Booking, schedule.Active, "08:00", "09:00")
	requireRefusal(t, clash.Err, problem.Capacity)
	s.assertIs(second.Booking, schedule.Queued, "09:00", "10:00")
	assert.Equal(t, 1, s.Count("(SELECT DISTINCT xmin::text FROM bookings) commits"))
	assert.Equal(t, 2, s.Count("bookings"))
	for _, c := range []*booking.Call{first, second} {
		events := fmt.Sprintf("audit_events WHERE subject = 'booking/%d'", c.Booking.ID)
		assert.Equal(t, 1, s.Count(fmt.Sprintf("%s AND action = 'booking.create' AND actor_id = %d", events, c.Actor.ID)))
		assert.Zero(t, s.Count(fmt.Sprintf("%s AND request_id <> '%s'", events, c.RequestID)))
	}
}

func TestARequestPastAHardBudgetFailsAloneAmongThoseThatShareACommit(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	s.Apply(`teams: [{name: vision, monthly_budget: "3", hard_budget: true}]`)
	within, past, other := call(s.rita, soon(1, "1h")), call(s.rita, soon(1, "1h")), call(s.omar, soon(1, "1h"))
	require.NoError(t, s.Bookings.CreateTogether(t.Context(), within, past, other))

	require.NoError(t, within.Err)
	requireRefusal(t, past.Err, problem.Budget)
	require.NoError(t, other.Err)
	assert.Equal(t, []int64{within.Booking.ID, other.Booking.ID, 0, 0}, s.holders())
}

func TestARetryThatSharesACommitWithItsOriginalBooksNothingMore(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	// Planned beside its original, the retry would find no room.
	all := s.from("10:00", 4, "1h")
	original, retry, misuse := call(s.rita, all), call(s.rita, all), call(s.rita, soon(2, "1h"))
	original.Key, retry.Key, misuse.Key = "k", "k", "k"
	require.NoError(t, s.Bookings.CreateTogether(t.Context(), original, retry, misuse))

	require.NoError(t, retry.Err)
	assert.Equal(t, original.Booking.ID, retry.Booking.ID)
	assert.Equal(t, []bool{true, false}, []bool{original.Created, retry.Created})
	sitetest.RequireProblem(t, misuse.Err, problem.Conflict)
	assert.Equal(t, 1, s.Count("bookings"))
}

func TestEachOfManyRequestsAtTwoPortalsGetsItsOwnHour(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.Apply("settings: {waiting_promises: 100}")
	portals := []*sitetest.Site{s.Site, s.Portal()}
	var clients sync.WaitGroup
	for i := range 40 {
		clients.Go(func() {
			in := soon(1, "1h")
			in.Name = fmt.Sprint("job ", i)
			b, err := portals[i%2].Try(s.rita, in)
			assert.NoError(t, err)
			assert.Equal(t, in.Name, b.Name)
		})
	}
	clients.Wait()
	assert.Equal(t, 40, s.Count("(SELECT DISTINCT starts_at FROM promises WHERE ends_at <= '2026-03-04 00:00+00') hours"))
}
