package booking_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// atOnce starts n calls together, and waits for them all.
func atOnce(n int, call func(i int)) {
	var calls sync.WaitGroup
	start := make(chan struct{})
	for i := range n {
		calls.Go(func() {
			<-start
			call(i)
		})
	}
	close(start)
	calls.Wait()
}

func TestOfFiftyRequestsAtOnceForTheLastGPUOneIsPromised(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.Book(s.omar, s.from("10:00", 1, "2h"))
	last := s.from("10:00", 1, "2h")

	errs := make([]error, 50)
	atOnce(len(errs), func(i int) { _, errs[i] = s.Try(s.rita, last) })

	promised := 0
	for _, err := range errs {
		if err == nil {
			promised++
			continue
		}
		requireRefusal(t, err, problem.Capacity)
	}
	assert.Equal(t, 1, promised)
	assert.Equal(t, 2, s.Count("bookings"))
	assert.Equal(t, 2, s.Count("promises"))
}

func TestAdjacentBookingsShareAGPUAndOnlyTheSecondHoldsItAtTheSeam(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	first, second := s.Book(s.rita, s.from("10:00", 1, "2h")), s.Book(s.omar, s.from("12:00", 1, "2h"))

	s.Clock.Set(s.At("12:00").Add(-time.Second))
	assert.Equal(t, []int64{first.ID}, s.holders())
	s.Clock.Advance(time.Second)
	assert.Equal(t, []int64{second.ID}, s.holders())
	s.assertIs(first, schedule.Ended, "10:00", "12:00")
}

func TestGPUsAreExchangedToFitARequestAcrossTwoBookings(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	early := s.Book(s.omar, s.from("09:00", 1, "1h"))
	// The filler keeps the later booking off the GPU of the earlier one.
	filler := s.Book(s.omar, s.from("10:00", 1, "1h"))
	late := s.Book(s.omar, s.from("10:00", 1, "1h"))
	if assert.ObjectsAreEqual(sitetest.UUIDs(s.Reload(early)), sitetest.UUIDs(s.Reload(late))) {
		filler, late = late, filler
	}
	s.Release(filler)
	require.NotEqual(t, sitetest.UUIDs(s.Reload(early)), sitetest.UUIDs(s.Reload(late)))

	across := s.Book(s.rita, s.from("09:00", 1, "2h"))

	s.assertIs(across, schedule.Scheduled, "09:00", "11:00")
	s.assertIs(early, schedule.Scheduled, "09:00", "10:00")
	s.assertIs(late, schedule.Scheduled, "10:00", "11:00")
	assert.Equal(t, sitetest.UUIDs(s.Reload(early)), sitetest.UUIDs(s.Reload(late)))
	assert.NotEqual(t, sitetest.UUIDs(s.Reload(early)), sitetest.UUIDs(across))
}

func TestAStartInThePastIsRefusedUnlessItIsWithinFiveMinutes(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.PassTo("14:30")

	_, err := s.Try(s.rita, s.from("09:30", 1, "2h30m"))
	assertBadField(t, err, "start")
	_, err = s.Try(s.rita, s.from("14:24", 1, "1h"))
	assertBadField(t, err, "start")

	s.assertIs(s.Book(s.rita, s.from("14:25", 1, "1h")), schedule.Active, "14:30", "15:30")
}

func TestARetryWithTheSameKeyMakesOneBooking(t *testing.T) {
	t.Parallel()
	s := newSite(t, 8)
	in := forVision(soon(1, "90m"))

	ids, created := make([]int64, 8), make([]bool, 8)
	atOnce(len(ids), func(i int) {
		b, fresh, err := s.Bookings.Create(t.Context(), s.rita, in, "key")
		assert.NoError(t, err)
		ids[i], created[i] = b.ID, fresh
	})
	assert.ElementsMatch(t, append(make([]bool, 7), true), created)
	for _, id := range ids {
		assert.Equal(t, ids[0], id)
	}

	respelt := booking.Input{Team: "VISION", Pool: "H100", GPUs: 1, Duration: "1.5h"}
	again, _, err := s.Bookings.Create(t.Context(), s.rita, respelt, "key")
	require.NoError(t, err)
	assert.Equal(t, ids[0], again.ID)
	assert.Equal(t, 1, s.Count("bookings"))
}

func TestARetryFindsItsBookingAfterItsStartHasPassed(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	in := forVision(s.from("08:10", 1, "2h"))
	first, _, err := s.Bookings.Create(t.Context(), s.rita, in, "key")
	require.NoError(t, err)
	s.Clock.Advance(time.Hour)

	again, created, err := s.Bookings.Create(t.Context(), s.rita, in, "key")
	require.NoError(t, err)
	assert.False(t, created)
	assert.Equal(t, first.ID, again.ID)
	assert.Equal(t, schedule.Active, again.State)
}

func TestTheSameKeyWithOtherInputIsAConflictForItsOwnerAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t, 8)
	_, _, err := s.Bookings.Create(t.Context(), s.rita, forVision(soon(1, "1h")), "key")
	require.NoError(t, err)

	_, _, err = s.Bookings.Create(t.Context(), s.rita, forVision(soon(2, "1h")), "key")
	sitetest.RequireProblem(t, err, problem.Conflict)

	_, created, err := s.Bookings.Create(t.Context(), s.Person("yuki", "vision"), forVision(soon(2, "1h")), "key")
	require.NoError(t, err)
	assert.True(t, created)
}

func TestABadFieldIsNamedAndNothingIsStored(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	for _, c := range []struct {
		field string
		in    booking.Input
	}{
		{"gpus", soon(0, "1h")},
		{"gpus", soon(-1, "1h")},
		{"duration", soon(1, "")},
		{"duration", soon(1, "a while")},
		{"duration", soon(1, "0h")},
		{"duration", soon(1, "open")},
		{"team", booking.Input{GPUs: 1, Duration: "1h", Team: "visoin"}},
		{"pool", booking.Input{GPUs: 1, Duration: "1h", Pool: "h1\x0000"}},
		{"pool", booking.Input{GPUs: 1, Duration: "1h", Pool: "b200"}},
		{"class", booking.Input{GPUs: 1, Duration: "1h", Class: "gold"}},
		{"start_early", booking.Input{GPUs: 1, Duration: "1h", StartEarly: "sometimes"}},
		{"name", booking.Input{GPUs: 1, Duration: "1h", Name: "two\nlines"}},
		{"project", booking.Input{GPUs: 1, Duration: "1h", Project: strings.Repeat("x", 201)}},
		{"start", booking.Input{GPUs: 1, Duration: "1h", Start: new(s.Clock.Now().AddDate(1000, 0, 0))}},
	} {
		_, err := s.Try(s.rita, c.in)
		assertBadField(t, err, c.field)
	}
	assert.Zero(t, s.Count("bookings"))
}

func TestARequestLargerThanThePoolOrTheQuotaIsRefusedAndNotQueued(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	s.limitVision(2)

	_, err := s.Try(s.omar, soon(5, "1h"))
	assert.Equal(t, "Needs 5 h100; the pool has only 4.", requireRefusal(t, err, problem.Capacity).Reason.Text)
	_, err = s.Try(s.rita, soon(3, "1h"))
	assert.Equal(t, "Needs 3 h100; the quota of vision is 2.", requireRefusal(t, err, problem.Quota).Reason.Text)
	assert.Zero(t, s.Count("bookings"))
}

func TestEveryAlternativeCanReallyBeBooked(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	s.NodeOf("a1", 4, "NVIDIA A100-SXM4-80GB", 81920)
	s.Book(s.omar, s.from("08:30", 3, "2h30m10s"))

	_, err := s.Try(s.rita, s.from("10:00", 4, "1h"))
	refusal := requireRefusal(t, err, problem.Capacity)

	assert.Equal(t, 3, refusal.Reason.Short)
	require.Len(t, refusal.Alternatives, 3)
	assert.Equal(t, s.At("11:01"), refusal.Alternatives[0].Start)
	assert.Equal(t, 1, refusal.Alternatives[1].GPUs)
	assert.Equal(t, "a100-sxm4-80gb", refusal.Alternatives[2].Pool)
	for _, alternative := range refusal.Alternatives {
		s.Release(s.Book(s.rita, alternative.Input))
	}
}

func TestAQuoteIsWhatTheBookingGetsAndStoresNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	for _, in := range []booking.Input{soon(4, "90m"), soon(2, "3h"), s.from("14:00", 3, "2h")} {
		in = forVision(in)
		before := s.Count("bookings") + s.Count("promises") + s.Count("audit_events")
		quote, err := s.Bookings.Quote(t.Context(), s.rita, in)
		require.NoError(t, err)
		assert.Equal(t, before, s.Count("bookings")+s.Count("promises")+s.Count("audit_events"))

		b := s.Book(s.rita, in)
		assert.Equal(t, []string{clock(b.Start), clock(b.End), clock(b.PromisedStart)},
			[]string{clock(quote.Start), clock(quote.End), clock(quote.PromisedStart)})
		assert.Equal(t, b.State == schedule.Active, quote.StartsNow)
		assert.Equal(t, b.State == schedule.Queued, quote.Reason != nil)
		assert.Equal(t, "12", quote.Cost.String(), "each is six GPU-hours at 2.00")
	}

	tooMany := forVision(s.from("14:00", 2, "1h"))
	_, quoted := s.Bookings.Quote(t.Context(), s.rita, tooMany)
	_, booked := s.Try(s.rita, tooMany)
	assert.Equal(t, requireRefusal(t, booked, problem.Capacity), requireRefusal(t, quoted, problem.Capacity))
}
