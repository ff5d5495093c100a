package period_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/period"
)

func TestAnIntervalIsCutAtLocalMidnightsAcrossClockChanges(t *testing.T) {
	t.Parallel()
	berlin, err := period.LoadZone("Europe/Berlin")
	require.NoError(t, err)
	hoursByDay := func(month time.Month, day, hour int, length time.Duration) map[int]int64 {
		from, hours := time.Date(2026, month, day, hour, 0, 0, 0, berlin), map[int]int64{}
		for date, part := range period.Days(period.Interval{From: from, To: from.Add(length)}, berlin) {
			hours[date.Day()] = part.Seconds() / 3600
		}
		return hours
	}

	assert.Equal(t, map[int]int64{28: 2, 29: 23, 30: 1}, hoursByDay(time.March, 28, 22, 26*time.Hour))
	assert.Equal(t, map[int]int64{25: 25}, hoursByDay(time.October, 25, 0, 25*time.Hour))
	assert.Empty(t, hoursByDay(time.October, 25, 12, 0))
}
