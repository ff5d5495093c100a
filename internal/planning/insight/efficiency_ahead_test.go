package insight_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/planning/insight"
)

// assertSumsEqualSpans asks the same questions with the sums as they stand, and with none.
func assertSumsEqualSpans(t *testing.T, s *sitetest.Site, when string) {
	t.Helper()
	ask := func() (answers []string) {
		for _, query := range []insight.EfficiencyQuery{
			{}, {Team: "vision"}, {Pool: "h100"}, {Interval: period.Interval{From: *s.At("08:17"), To: *s.At("12:41")}},
		} {
			e := efficiency(t, s, s.Admin, query)
			answers = append(answers, fmt.Sprint(e.Steps, e.IdleCauses, e.FreeCauses, e.Teams, e.Week))
		}
		return answers
	}
	withSums := ask()
	var until time.Time
	require.NoError(t, s.DB.QueryRow(t.Context(), "SELECT until FROM summed WHERE name = 'span_hours'").Scan(&until))
	sumUntil := func(at time.Time) {
		_, err := s.DB.Exec(t.Context(), "UPDATE summed SET until = $1 WHERE name = 'span_hours'", at)
		require.NoError(t, err)
	}
	sumUntil(time.Unix(0, 0))
	assert.Equal(t, ask(), withSums, when)
	sumUntil(until)
}

func TestSumsKeptAheadEqualTheSpansWhateverChangesThePast(t *testing.T) {
	t.Parallel()
	s, rita, hers := mixedMorning(t)
	late := s.Node("n3", 1)
	late.Down = true
	s.PassTo("11:20")
	s.Release(hers)
	s.Book(rita, booking.Input{GPUs: 1, Duration: "100m"})
	s.Pass(15 * time.Hour)
	require.Equal(t, 1, s.Count("summed WHERE name = 'span_hours' AND until = '2026-03-03 02:00+00'"))
	assertSumsEqualSpans(t, s, "across midnight")

	late.Run(0, "rita", 90)
	_, err := late.Send(late.Covering(*s.At("11:10"), *s.At("12:05")))
	require.NoError(t, err)
	require.NoError(t, s.Spans.Rebuild(t.Context(), s.Admin))
	assertSumsEqualSpans(t, s, "after a late report")
	s.Sweep()
	assertSumsEqualSpans(t, s, "summed again")

	for _, change := range []string{
		"UPDATE gpus SET retired_at = '2026-03-02 12:30+00' WHERE uuid = 'GPU-n2-1'",
		"UPDATE gpus SET pool_id = (SELECT id FROM pools WHERE name = 'other') WHERE uuid = 'GPU-n2-0'",
	} {
		s.Apply(`pools: [{name: other, match: {model: "*A100*"}}]`)
		require.NoError(t, s.Insight.SumSpans(t.Context(), s.Admin))
		_, err = s.DB.Exec(t.Context(), change)
		require.NoError(t, err)
		assertSumsEqualSpans(t, s, change)
	}
	require.NoError(t, s.Insight.SumSpans(t.Context(), s.Admin))
	for _, zone := range []string{"America/Los_Angeles", "Asia/Kolkata"} {
		s.Apply("settings: {timezone: " + zone + "}")
		assertSumsEqualSpans(t, s, zone)
	}
}
