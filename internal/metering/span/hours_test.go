package span_test

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
)

func TestOldHourlySumsArePackedByDayAndReadTheSame(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	s.Clock.Set(*s.At("22:00"))
	node := s.Node("n1", 2)
	node.Run(0, "rita", 80.25)
	node.GPUs[0].EnergyJ, node.GPUs[0].TemperatureC, node.GPUs[0].SMActivity = new(1234567.0), new(71.0), new(64.5)
	s.Pass(3*time.Hour + 10*time.Minute)
	require.NoError(t, s.Spans.SumHours(t.Context(), s.Admin))
	sums := func() []string {
		rows, _ := s.DB.Query(t.Context(), `SELECT (gpu_id, hour, seconds, utilization, sm_activity, iowait_percent, energy_j, temperature_c, memory_used_mib)::text
			FROM all_hours ORDER BY gpu_id, hour`)
		texts, err := pgx.CollectRows(rows, pgx.RowTo[string])
		require.NoError(t, err)
		return texts
	}
	want := sums()
	require.Len(t, want, 2*5)

	s.Clock.Advance(30 * 24 * time.Hour)
	for range 2 {
		require.NoError(t, s.Spans.Prune(t.Context(), s.Admin))
	}

	assert.Equal(t, []int{0, 2 * 2}, []int{s.Count("hours"), s.Count("packed_hours")})
	assert.Equal(t, want, sums())
}
