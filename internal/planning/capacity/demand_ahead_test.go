package capacity_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/booking"
)

func TestDemandThatIsSummedAheadEqualsThatOfTheBookings(t *testing.T) {
	t.Parallel()
	s := siteWith(t)
	rita := s.Person("rita", "vision")
	s.Clock.Set(day(time.March, 31).Add(17 * time.Minute))
	s.Book(rita, booking.Input{GPUs: 2, Duration: "5h10m", Workload: booking.OnlineInference})
	s.Book(rita, booking.Input{GPUs: 6, Duration: "20h"})
	s.Book(rita, booking.Input{GPUs: 8, Duration: "95m", Interruptible: true})
	s.Book(rita, booking.Input{GPUs: 1, Duration: "60d"})
	s.Clock.Set(day(time.May, 2))
	require.NoError(t, s.Schedule.CatchUp(t.Context()))
	tiers, err := s.Capacity.Tiers(t.Context(), s.Admin, "h100", 1)
	require.NoError(t, err)
	require.NotEmpty(t, tiers.Load)
	history := outlookOf(t, s).History
	require.Zero(t, s.Count("demand_hours"))

	for range 2 {
		require.NoError(t, s.Capacity.SumDemand(t.Context(), s.Admin))
		assert.Equal(t, 3, s.Count("demand_hours WHERE jobs = 1"))
		assert.Equal(t, history, outlookOf(t, s).History)
		summed, err := s.Capacity.Tiers(t.Context(), s.Admin, "h100", 1)
		require.NoError(t, err)
		assert.Equal(t, tiers.Load, summed.Load)
		s.Clock.Advance(time.Second)
	}

	_, err = s.DB.Exec(t.Context(), "UPDATE bookings SET workload = 'training'")
	require.NoError(t, err)
	require.Positive(t, history[0].Serving)
	relabelled := outlookOf(t, s).History[0]
	assert.Zero(t, relabelled.Serving)
	assert.InDelta(t, history[0].GPUHours, relabelled.GPUHours, 1e-9)
}
