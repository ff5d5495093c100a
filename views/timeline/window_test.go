package timeline

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/planning/insight"
)

func TestADayHasAsManyHoursAsTheReadersClocks(t *testing.T) {
	berlin, err := period.LoadZone("Europe/Berlin")
	require.NoError(t, err)
	spring := WindowAt(Day, time.Date(2026, 3, 29, 0, 0, 0, 0, time.UTC), berlin)
	require.Len(t, spring.ticks(), 23)
	assert.Equal(t, "03", spring.ticks()[2].label)
	assert.Equal(t, "The clocks change: Sunday 29 March has 23 hours.", spring.ClockNote())

	sunday := time.Date(2026, 10, 25, 0, 0, 0, 0, time.UTC)
	assert.Len(t, WindowAt(Day, sunday, berlin).ticks(), 25)
	week := WindowAt(Week, sunday, berlin)
	assert.EqualValues(t, 169*3600, week.Seconds())
	assert.Equal(t, []string{"2026-10-12", "19 Oct – 25 Oct 2026", "2026-10-26"}, []string{week.Previous(), week.Title(), week.Next()})
	assert.Equal(t, "2026-09-01", WindowAt(Month, sunday, berlin).Previous())
}

func TestShadingIsExactUntilItWouldBeTooLong(t *testing.T) {
	w := WindowAt(Day, time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC), time.UTC)
	work := func(from, length time.Duration) insight.Work {
		return insight.Work{Interval: period.Interval{From: w.From.Add(from), To: w.From.Add(from + length)}, Track: 1, Share: 1}
	}
	assert.Equal(t, "M240 1h720", w.shading([]insight.Work{work(6*time.Hour, 18*time.Hour)}, 2, 100))

	var flicker []insight.Work
	for at := time.Duration(0); at < 24*time.Hour; at += 6 * time.Minute {
		flicker = append(flicker, work(at, 4*time.Minute+30*time.Second))
	}
	assert.Equal(t, "M0 1h960", w.shading(flicker, 2, 100))
}

func TestQuietRowsLeaveTheirAllowanceToCrowdedOnes(t *testing.T) {
	assert.Equal(t, 45, allowance([]int{500, 10, 300}, 100))
	assert.Equal(t, 100, allowance([]int{80, 10}, 100))
}
