package jobs_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/site/notify"
	"github.com/berth-gpu/berth/jobs"
)

func TestAfterADayAwayTheSweepsCatchUpWithoutStaleMessagesOrSilentNodes(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node, dead, rita, ada := s.Node("n1", 1), s.NodeOf("n2", 1, "NVIDIA L40S", 46068), s.Person("rita", "vision"), s.AdminPerson("ada")
	// Nothing is sent, since no worker runs.
	_, err := s.Channels.Create(t.Context(), s.Admin, notify.ChannelInput{
		Shared: true, Name: "all", Kind: notify.ToWebhook, Address: "https://hooks.example.org/berth", Topics: &[]string{"started", "ending_soon", "general"},
	})
	require.NoError(t, err)
	var last booking.Booking
	for range 7 {
		last = s.Book(rita, booking.Input{GPUs: 1, Duration: "4h"})
	}
	later := s.Book(rita, booking.Input{GPUs: 1, Duration: "1h"})
	_, err = s.DB.Exec(t.Context(), "DELETE FROM outbox")
	require.NoError(t, err)
	sweepAll := func() {
		for _, sweep := range append(ops.Sweeps, ops.SweepMessages) {
			require.NoError(t, jobs.Sweep(t.Context(), s.All, sweep.Name))
		}
	}

	s.Clock.Advance(24*time.Hour + 10*time.Minute)
	s.ListenAnew()
	sweepAll()

	assert.Zero(t, s.Count("nodes WHERE silent")+s.Count("findings"))
	assert.Equal(t, schedule.Active, s.Reload(last).State)
	assert.Equal(t, later.PromisedStart, s.Reload(later).PromisedStart)
	assert.Equal(t, 6, s.Count("bookings WHERE state = 'ended' AND ends_at = first_started + interval '4h'"))
	assert.Equal(t, 1, s.Count("(SELECT FROM charges HAVING sum(gpu_seconds) = 24 * 3600 + 600) AS charged"))
	assert.Equal(t, 12, s.Count("messages WHERE kind IN ('started', 'ended')"), "the inbox has the whole story")
	assert.Equal(t, 2, s.Count("outbox"), "only the last end, and the last start, are news")
	assert.Empty(t, s.Told(rita))
	assert.Empty(t, s.Told(ada))

	s.Clock.Advance(2*time.Minute + time.Second)
	node.Report()
	sweepAll()
	assert.Equal(t, 1, s.Count("nodes WHERE silent AND name = '"+dead.Name+"'"))
	assert.Equal(t, 1, s.Count("nodes WHERE silent"))
}
