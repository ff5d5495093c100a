package web_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/site/auth"
)

func TestAServiceAccountReadsTheQueueTheNodesAndTheSweepsButNoErrorsText(t *testing.T) {
	t.Parallel()
	s, send := newPortal(t, "http://127.0.0.1:8080")
	s.Node("n1", 4)
	lost, rita := s.Node("n2", 1), s.Person("rita", "vision")
	s.Book(rita, booking.Input{GPUs: 4, Duration: "8h"})
	s.Book(rita, booking.Input{GPUs: 3, Duration: "1h"})
	lost.Down = true
	s.Pass(10 * time.Minute)
	s.Book(rita, booking.Input{GPUs: 2, Duration: "1h"})
	require.NoError(t, s.Ops.RecordSweep(t.Context(), s.Admin, ops.SweepPlans, nil))
	require.NoError(t, s.Ops.RecordSweep(t.Context(), s.Admin, ops.SweepSpans, errors.New("a private cause")))
	monitor, err := s.Auth.CreateServiceAccount(t.Context(), s.Admin, auth.ServiceAccountInput{Name: "prometheus", Team: "language"})
	require.NoError(t, err)

	metrics := send("GET /metrics", "Authorization: Bearer "+monitor.Token).Body.String()

	for _, line := range []string{
		`berth_bookings{pool="h100",state="active"} 1`, `berth_bookings{pool="h100",state="scheduled"} 0`,
		`berth_queued_bookings{pool="h100"} 2`, `berth_queued_gpus{pool="h100"} 5`, `berth_queued_oldest_age_seconds{pool="h100"} 600`,
		`berth_nodes{state="reporting"} 1`, `berth_nodes{state="silent"} 1`, `berth_open_findings{kind="silent_node"} 1`,
		`berth_sweep_stalled{sweep="plans"} 0`, `berth_sweep_stalled{sweep="spans"} 1`, `berth_sweep_failing{sweep="spans"} 1`,
		`berth_database_up 1`,
	} {
		assert.Contains(t, metrics, "\n"+line+"\n")
	}
	assert.NotContains(t, metrics, "private")
}
