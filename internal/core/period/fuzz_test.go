package period_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/period"
)

// FuzzTimes: whatever is read as a duration, a month, a date or a local time prints as something that reads the same.
func FuzzTimes(f *testing.F) {
	for _, text := range []string{"1h30m", "1.5 days", "open", "-1h", "2026-03", "2026-03-29", "2026-03-29 02:30", "2026-10-25T02:30:01"} {
		f.Add(text)
	}
	berlin, err := period.LoadZone("Europe/Berlin")
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := period.ParseDuration(text); err == nil {
			require.Positive(t, d)
			again, err := period.ParseDuration(period.FormatDuration(d))
			require.NoError(t, err)
			require.Equal(t, d, again)
		}
		if month, err := period.ParseMonth(text); err == nil {
			again, err := period.ParseMonth(month.String())
			require.NoError(t, err)
			require.Equal(t, month, again)
			require.False(t, month.In(berlin).Empty())
		}
		if date, err := period.ParseDate(text); err == nil {
			again, err := period.ParseDate(date.Format(time.DateOnly))
			require.NoError(t, err)
			require.Equal(t, date, again)
		}
		if at, _, err := period.ParseLocal(text, berlin); err == nil {
			again, _, err := period.ParseLocal(at.In(berlin).Format(time.DateTime), berlin)
			require.NoError(t, err)
			require.True(t, at.Equal(again))
		}
	})
}
