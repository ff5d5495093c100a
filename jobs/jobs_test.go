package jobs_test

import (
	"context"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/jobs"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func statusOf(t *testing.T, s *sitetest.Site, sweep ops.Sweep) ops.SweepStatus {
	t.Helper()
	statuses, err := s.Ops.SweepStatuses(t.Context(), s.Admin)
	require.NoError(t, err)
	return statuses[slices.Index(ops.Sweeps, sweep)]
}

func startRiver(t *testing.T, s *sitetest.Site) {
	t.Helper()
	client, err := jobs.NewClient(s.DB.Pool, s.All, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	require.NoError(t, client.Start(context.WithoutCancel(t.Context())))
	t.Cleanup(func() { assert.NoError(t, client.Stop(context.WithoutCancel(t.Context()))) })
}

func TestRiverRunsEverySweepAndEveryQueuedJob(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	s.Node("n1", 1)
	rita := s.Person("rita", "vision")
	s.Book(rita, booking.Input{GPUs: 1, Duration: "1h"})
	s.Pass(30 * time.Minute)
	s.Book(rita, booking.Input{GPUs: 1, Duration: "1h"})
	// These leave work for the sweep of charges, whichever sweep comes first.
	s.Clock.Advance(20 * time.Minute)
	require.NoError(t, s.Spans.Rebuild(t.Context(), s.Admin))
	s.Clock.Advance(3 * time.Hour)
	require.Positive(t, s.Count("river_job WHERE kind = 'reattribute'")*s.Count("river_job WHERE kind = 'replan'"))

	startRiver(t, s)

	require.Eventually(t, func() bool {
		return s.Count("sweeps WHERE succeeded_at IS NOT NULL") == len(ops.Sweeps) &&
			s.Count("river_job WHERE kind <> 'sweep' AND state <> 'completed'") == 0
	}, time.Minute, 50*time.Millisecond)
	// Rows are counted, since reading through an operation would catch up by itself.
	assert.Equal(t, 2, s.Count("bookings WHERE state = 'ended'"))
	assert.Equal(t, 1, s.Count("nodes WHERE silent"))
	assert.Equal(t, 1, s.Count("spans WHERE to_at = '2026-03-02 11:50Z'"))
	assert.GreaterOrEqual(t, s.Count("charges"), 2)
}

func TestAReportShowsInTheAccountingWithinThirtySecondsByRiversOwnSchedule(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node := s.Node("n1", 1)
	startRiver(t, s)
	// Just after a round is the worst moment for a report to come.
	require.Eventually(t, func() bool { return statusOf(t, s, ops.SweepSpans).SucceededAt != nil }, time.Minute, 50*time.Millisecond)

	node.Start(0, "rita")
	s.Clock.Advance(15 * time.Second)
	node.Report()

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		account, err := s.Spans.Account(t.Context(), s.Admin, period.Interval{From: *s.At("08:00"), To: *s.At("09:00")}, span.Where{})
		require.NoError(c, err)
		assert.EqualValues(c, 15, account.Seconds[span.Unbooked])
	}, 30*time.Second, 100*time.Millisecond)
}

func TestASweepThatFailsOrStallsShowsUntilItSucceeds(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t)
	sweep := func() error { return jobs.Sweep(t.Context(), s.All, ops.SweepCharges.Name) }
	alter := func(statement string) {
		_, err := s.DB.Exec(t.Context(), statement)
		require.NoError(t, err)
	}
	require.NoError(t, sweep())

	alter("ALTER TABLE dirty_days RENAME TO mislaid")
	require.Error(t, sweep())
	assert.Contains(t, statusOf(t, s, ops.SweepCharges).Failure, "dirty_days")
	assert.False(t, statusOf(t, s, ops.SweepCharges).Stalled)

	s.Clock.Advance(5 * time.Minute)
	assert.True(t, statusOf(t, s, ops.SweepCharges).Stalled)
	assert.True(t, statusOf(t, s, ops.SweepPlans).Stalled, "it has never run")
	assert.False(t, statusOf(t, s, ops.SweepPrune).Stalled, "it is not due yet")

	alter("ALTER TABLE mislaid RENAME TO dirty_days")
	require.NoError(t, sweep())
	status := statusOf(t, s, ops.SweepCharges)
	assert.Empty(t, status.Failure)
	assert.False(t, status.Stalled)
}

func TestASweepThatRunsOutOfTimeSaysSo(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t)
	expired, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()

	require.Error(t, jobs.Sweep(expired, s.All, ops.SweepSpans.Name))

	assert.Contains(t, statusOf(t, s, ops.SweepSpans).Failure, "deadline exceeded")
}
