package period_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/period"
)

func zone(t *testing.T, name string) *time.Location {
	t.Helper()
	z, err := period.LoadZone(name)
	require.NoError(t, err)
	return z
}

func utc(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func TestIntervalsAreHalfOpen(t *testing.T) {
	t.Parallel()
	between := func(from, to int64) period.Interval {
		return period.Interval{From: time.Unix(from, 0), To: time.Unix(to, 0)}
	}
	assert.Equal(t, between(5, 10), between(0, 10).Intersect(between(5, 20)))
	assert.EqualValues(t, 5, between(5, 10).Seconds())
	assert.False(t, between(5, 6).Empty())
	assert.True(t, between(0, 10).Intersect(between(10, 20)).Empty())
	assert.Zero(t, between(0, 10).Intersect(between(15, 20)).Seconds())
	assert.Zero(t, between(10, 0).Seconds())
}

func TestMonthsFollowTheZone(t *testing.T) {
	t.Parallel()
	berlin := zone(t, "Europe/Berlin")
	march, err := period.ParseMonth("2026-03")
	require.NoError(t, err)
	assert.Equal(t, "March 2026", march.Label())
	assert.Equal(t, "2025-12", march.Add(-3).String())
	assert.Equal(t, "2027-01", march.Add(10).String())
	assert.Equal(t, []int{1, 0, -1}, []int{march.Compare(march.Add(-3)), march.Compare(march.Add(0)), march.Compare(march.Add(1))})
	assert.Equal(t, "2026-03-01T00:00:00Z", utc(march.First()))

	in := march.In(berlin)
	assert.Equal(t, "2026-02-28T23:00:00Z", utc(in.From))
	assert.EqualValues(t, (31*24-1)*3600, in.Seconds())
	assert.Equal(t, march, period.MonthOf(in.From, berlin))
	assert.Equal(t, march.Add(1), period.MonthOf(in.To, berlin))

	for _, bad := range []string{"", "2026", "2026-3", "2026-13", "2026-03-01"} {
		_, err := period.ParseMonth(bad)
		assert.ErrorContains(t, err, "like 2026-03", bad)
	}
}

func TestMidnightIsADaysFirstInstant(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ zone, date, want string }{
		{"UTC", "2026-03-29", "2026-03-29T00:00:00Z"},
		{"Europe/Berlin", "2026-03-29", "2026-03-28T23:00:00Z"},
		{"Europe/Berlin", "2026-03-30", "2026-03-29T22:00:00Z"},
		{"America/Sao_Paulo", "2018-11-04", "2018-11-04T03:00:00Z"}, // Skipped, west of Greenwich.
		{"Asia/Beirut", "2024-03-31", "2024-03-30T22:00:00Z"},       // Skipped, east of it.
		{"America/Havana", "2024-11-03", "2024-11-03T04:00:00Z"},    // Repeated.
		{"Pacific/Apia", "2011-12-30", "2011-12-30T10:00:00Z"},      // The whole day was skipped.
	} {
		date, err := time.Parse(time.DateOnly, c.date)
		require.NoError(t, err)
		assert.Equal(t, c.want, utc(period.Midnight(date, zone(t, c.zone))), c)
	}
}

func TestLocalTimesAroundAClockChange(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		zone, text, want string
		repeated         bool
	}{
		{"Europe/Berlin", "2026-03-29T01:59", "2026-03-29T00:59:00Z", false},
		{"Europe/Berlin", " 2026-03-29 03:00:30 ", "2026-03-29T01:00:30Z", false},
		{"Europe/Berlin", "2026-10-25T02:30", "2026-10-25T00:30:00Z", true},
		{"Europe/Berlin", "2026-10-25T03:00", "2026-10-25T02:00:00Z", false},
		{"America/Chicago", "2026-11-01 01:30", "2026-11-01T06:30:00Z", true},
	} {
		got, repeated, err := period.ParseLocal(c.text, zone(t, c.zone))
		require.NoError(t, err)
		assert.Equal(t, c.want, utc(got))
		assert.Equal(t, c.repeated, repeated, c)
	}
	for text, cause := range map[string]string{
		"2026-03-29T02:30": "the clock change skips it", "2026-02-30T10:00": "not a date", "tomorrow": "not a date", "": "not a date",
	} {
		_, _, err := period.ParseLocal(text, zone(t, "Europe/Berlin"))
		assert.ErrorContains(t, err, cause, text)
	}
}

func TestAZoneIsAnIANAName(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"UTC", "Etc/GMT+5", "America/Argentina/Buenos_Aires", "America/Port-au-Prince"} {
		assert.Equal(t, name, zone(t, name).String())
	}
	for _, name := range []string{"", "Local", "localtime", "Mars/Olympus", "Europe//Berlin", "Europe"} {
		_, err := period.LoadZone(name)
		assert.ErrorContains(t, err, "not a time zone", name)
	}
}

func TestDurationsAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"2d": 2 * day, "36h": 36 * time.Hour, "1h30m": 90 * time.Minute, "1.5h": 90 * time.Minute, "90 min": 90 * time.Minute,
		" 2 Days ": 2 * day, "1D 12H": 36 * time.Hour, ".1h": 6 * time.Minute, "1w": 7 * day, "45s": 45 * time.Second, "Open": period.Open,
	} {
		got, err := period.ParseDuration(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestABadDurationNamesItsCause(t *testing.T) {
	t.Parallel()
	for text, cause := range map[string]string{
		"": "is required", "90": "needs a unit after 90", "1h30": "needs a unit after 30", "0h": "longer than zero", "-2h": "longer than zero",
		"3654d": "ten years", "99999999999999999999d": "ten years", "1.5s": "whole number of seconds", "2 months": `unknown unit "months"`,
		"1h 1h": "twice", "1,5h": "not a duration", "soon": "not a duration", "1h-5m": "not a duration",
	} {
		_, err := period.ParseDuration(text)
		assert.ErrorContains(t, err, cause, text)
	}
}

func TestDurationsArePrintedForProgramsAndForPeople(t *testing.T) {
	t.Parallel()
	for d, want := range map[time.Duration][2]string{
		0:                          {"0s", "0 s"},
		90 * time.Second:           {"1m30s", "1 min 30 s"},
		90 * time.Minute:           {"1h30m", "1 h 30 min"},
		48 * time.Hour:             {"2d", "2 d"},
		52*time.Hour + time.Second: {"2d4h1s", "2 d 4 h"},
		period.Open:                {"open", "open-ended"},
	} {
		assert.Equal(t, want, [2]string{period.FormatDuration(d), period.Spoken(d)})
	}
}

func TestAPrintedDurationParsesToItself(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		d := time.Duration(1+random.Int64N(3653*86400)) * time.Second
		got, err := period.ParseDuration(period.FormatDuration(d))
		require.NoError(t, err)
		require.Equal(t, d, got)
	}
}
