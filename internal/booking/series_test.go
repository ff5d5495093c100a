package booking_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
)

func (s site) repeat(in booking.Input, repeat booking.Repeat) (booking.Series, error) {
	series, _, err := s.Bookings.CreateSeries(s.t.Context(), s.rita, forVision(in), repeat, "")
	return series, err
}

func instant(t *testing.T, text string) *time.Time {
	t.Helper()
	at, err := time.Parse(time.RFC3339, text)
	require.NoError(t, err)
	return &at
}

// starts words each occurrence's start in the series' own zone.
func starts(t *testing.T, series booking.Series) (texts []string) {
	t.Helper()
	zone, err := period.LoadZone(series.Repeat.Timezone)
	require.NoError(t, err)
	for _, b := range series.Bookings {
		texts = append(texts, b.Start.In(zone).Format("2 Jan 15:04 MST"))
	}
	return texts
}

func TestADayOnWhichTheClocksChangeIsBookedAndChargedAsLongAsItIs(t *testing.T) {
	t.Parallel()
	for date, want := range map[string]string{"2026-03-29": "23 h for 46", "2026-10-25": "25 h for 50"} {
		s := newSite(t, 1)
		s.Apply("settings: {timezone: Europe/Berlin}")
		berlin, err := period.LoadZone("Europe/Berlin")
		require.NoError(t, err)
		day := period.Day(*instant(t, date+"T00:00:00Z"), berlin)
		b := s.Book(s.rita, booking.Input{GPUs: 1, Start: &day.From, Duration: period.FormatDuration(day.To.Sub(day.From))})
		assert.Equal(t, "00:00 00:00", b.Start.In(berlin).Format("15:04 ")+b.End.In(berlin).Format("15:04"))

		s.Clock.Set(day.From)
		s.node.Report()
		s.Pass(26 * time.Hour)

		assert.Equal(t, want, s.charged(b))
	}
}

func TestAWeeklyBookingKeepsItsLocalTimeAndEveryWeekIsCheckedForRoom(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	// This is in the way only of a series that follows the clocks.
	s.Book(s.omar, booking.Input{GPUs: 1, Duration: "1h", Start: instant(t, "2026-03-17T20:00:00Z")})
	in := booking.Input{GPUs: 1, Duration: "1h", Start: instant(t, "2026-03-03T15:00:00-06:00")}
	weekly := booking.Repeat{Every: "week", Until: "2026-03-24", Timezone: "America/Chicago"}

	_, err := s.repeat(in, weekly)

	clashes := requireRefusal(t, err, problem.Capacity).Clashes
	require.Len(t, clashes, 1)
	assert.Equal(t, *instant(t, "2026-03-17T20:00:00Z"), clashes[0].Start.UTC())
	preview, err := s.Bookings.PreviewSeries(t.Context(), s.rita, forVision(in), weekly)
	require.NoError(t, err)
	assert.Equal(t, []int{1, 0}, []int{s.Count("bookings"), s.Count("series")})

	weekly.SkipClashes = true
	series, err := s.repeat(in, weekly)

	require.NoError(t, err)
	assert.Equal(t, []string{"3 Mar 15:00 CST", "10 Mar 15:00 CDT", "24 Mar 15:00 CDT"}, starts(t, series))
	assert.Equal(t, clashes, series.Skipped)
	assert.Equal(t, starts(t, series), starts(t, preview))
}

func TestADailyBookingIncludesItsLastDateInTheOwnersZone(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	var err error
	s.rita.Zone, err = period.LoadZone("America/Los_Angeles")
	require.NoError(t, err)

	series, err := s.repeat(booking.Input{GPUs: 1, Duration: "1h", Start: instant(t, "2026-03-07T22:00:00-08:00")}, booking.Repeat{Every: "day", Until: "2026-03-10"})

	require.NoError(t, err)
	assert.Equal(t, []string{"7 Mar 22:00 PST", "8 Mar 22:00 PDT", "9 Mar 22:00 PDT", "10 Mar 22:00 PDT"}, starts(t, series))
}

func TestAnOccurrenceAtATimeThatIsSkippedOrRepeatedHappensOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	for _, c := range []struct {
		first, until string
		want         []string
	}{
		{"2026-03-28T02:30:00+01:00", "2026-03-30", []string{"28 Mar 02:30 CET", "29 Mar 03:30 CEST", "30 Mar 02:30 CEST"}},
		{"2026-10-24T02:30:00+02:00", "2026-10-26", []string{"24 Oct 02:30 CEST", "25 Oct 02:30 CEST", "26 Oct 02:30 CET"}},
	} {
		series, err := s.repeat(booking.Input{GPUs: 1, Duration: "1h", Start: instant(t, c.first)}, booking.Repeat{Every: "day", Until: c.until, Timezone: "Europe/Berlin"})
		require.NoError(t, err)
		assert.Equal(t, c.want, starts(t, series))
	}
}

func TestOneOccurrenceOrAllThatHaveNotStartedCanBeCancelled(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	series, err := s.repeat(onDay(2, 1, "2h"), booking.Repeat{Every: "day", Until: "2026-03-04"})
	require.NoError(t, err)
	states := func(series booking.Series, err error) (states []schedule.State) {
		require.NoError(t, err)
		for _, b := range series.Bookings {
			states = append(states, b.State)
		}
		return states
	}
	s.PassTo("09:00")
	s.node.Run(0, "rita", 90)
	s.PassTo("09:30")

	s.Release(series.Bookings[1])

	assert.Equal(t, []schedule.State{schedule.Active, schedule.Cancelled, schedule.Scheduled}, states(s.Bookings.Series(t.Context(), s.omar, series.ID)))
	_, err = s.Bookings.CancelSeries(t.Context(), s.omar, series.ID)
	sitetest.RequireProblem(t, err, problem.Forbidden)
	assert.Equal(t, []schedule.State{schedule.Active, schedule.Cancelled, schedule.Cancelled}, states(s.Bookings.CancelSeries(t.Context(), s.rita, series.ID)))
	assert.Equal(t, []string{"started: Started.", "cancelled: Cancelled by bootstrap."}, s.inbox(s.rita), "nothing of what she did herself")
}

func TestASeriesSentTwiceIsBookedOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	ctx, in, daily := t.Context(), forVision(onDay(3, 1, "1h")), booking.Repeat{Every: "day", Until: "2026-03-05"}
	first, created, err := s.Bookings.CreateSeries(ctx, s.rita, in, daily, "key")
	require.NoError(t, err)
	require.True(t, created)

	again, created, err := s.Bookings.CreateSeries(ctx, s.rita, in, daily, "key")

	require.NoError(t, err)
	assert.False(t, created)
	assert.Equal(t, first, again)
	daily.Until = "2026-03-06"
	_, _, err = s.Bookings.CreateSeries(ctx, s.rita, in, daily, "key")
	sitetest.RequireProblem(t, err, problem.Conflict)
	_, _, err = s.Bookings.Create(ctx, s.rita, in, "key")
	sitetest.RequireProblem(t, err, problem.Conflict)
	assert.Equal(t, 3, s.Count("bookings"))
}

func TestASeriesIsHeldToEveryLimitAndLeavesNothingIfItFails(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.Apply("{settings: {horizon: 30d}, classes: [{name: standard, longest_duration: 48h}]}")
	s.Book(s.omar, onDay(3, 1, "1h"))
	for _, c := range []struct {
		field  string
		in     booking.Input
		repeat booking.Repeat
	}{
		{"start", soon(1, "1h"), booking.Repeat{Every: "day", Until: "2026-03-05"}},
		{"start", onDay(1, 1, "1h"), booking.Repeat{Every: "day", Until: "2026-03-05"}},
		{"repeat.every", onDay(3, 1, "1h"), booking.Repeat{Every: "month", Until: "2026-03-05"}},
		{"repeat.timezone", onDay(3, 1, "1h"), booking.Repeat{Every: "day", Until: "2026-03-05", Timezone: "Mars"}},
		{"repeat.until", onDay(3, 1, "1h"), booking.Repeat{Every: "day", Until: "5 March"}},
		{"repeat.until", onDay(3, 1, "1h"), booking.Repeat{Every: "day", Until: "2026-03-02"}},
		{"repeat.until", onDay(3, 1, "1h"), booking.Repeat{Every: "day", Until: "9999-12-31"}},
		{"repeat.until", onDay(3, 1, "1h"), booking.Repeat{Every: "week", Until: "2026-05-01"}},
		{"duration", onDay(3, 1, "24h"), booking.Repeat{Every: "day", Until: "2026-03-06", SkipClashes: true}},
	} {
		_, err := s.repeat(c.in, c.repeat)
		assertBadField(t, err, c.field)
	}
	assert.Equal(t, []int{1, 0, 0}, []int{s.Count("bookings"), s.Count("series"), s.Count("unmet_demand")})

	_, err := s.repeat(onDay(3, 2, "1h"), booking.Repeat{Every: "day", Until: "2026-03-04", SkipClashes: true})
	assert.Len(t, requireRefusal(t, err, problem.Capacity).Clashes, 2)
}
