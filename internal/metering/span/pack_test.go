package span_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/agent/sim"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/usage"
)

func TestPackingChangesNoReadingAndARepeatStillChangesNothing(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node := s.Node("n1", 1)
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "4h"})
	reporter := sim.NewReporter(node.GPUs, *s.At("07:00"))
	reporter.Observe(node.Report())
	var reports []wire.Report
	for s.Clock.Now().Before(*s.At("09:20")) {
		s.Clock.Advance(2 * time.Minute)
		reports = append(reports, reporter.Report(s.Clock.Now().Add(-2*time.Minute), s.Clock.Now()))
		send(t, node, reports[len(reports)-1])
	}
	s.Sweep()
	stored := func() (readings map[int64][]usage.Reading, hosts string) {
		readings, err := usage.Since(t.Context(), s.DB, usage.Marks{1: *s.At("07:00")})
		require.NoError(t, err)
		require.NoError(t, s.DB.QueryRow(t.Context(),
			"SELECT jsonb_agg(to_jsonb(h) - 'pack_from' - 'pack_to' ORDER BY to_at)::text FROM host_readings h").Scan(&hosts))
		return readings, hosts
	}
	readings, hosts := stored()
	require.Len(t, readings[1], 1+len(reports))

	require.NoError(t, s.Spans.PackReadings(t.Context(), s.Admin))
	send(t, node, reports...)

	packedReadings, packedHosts := stored()
	assert.Equal(t, readings, packedReadings)
	assert.Equal(t, hosts, packedHosts)
	assert.Equal(t, 2, s.Count("ONLY readings"), "the hours that are over")
	assert.Equal(t, 3, s.Count("fresh_readings"), "this hour so far, and the last two reports")
	assert.Equal(t, 1, s.Count("packed_host_readings"))
	assert.Zero(t, s.Count("dirty_gpus"))
}

func TestALateReportCountsAmongPackedOnesAndExplainsTheGapBeforeIt(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node := s.Node("n1", 1)
	s.Clock.Set(*s.At("12:00"))
	send(t, node, node.Covering(*s.At("08:00"), *s.At("09:00")), node.Covering(*s.At("09:00"), *s.At("09:10")), node.Covering(*s.At("09:50"), *s.At("10:00")))
	s.Sweep()
	require.NoError(t, s.Spans.PackReadings(t.Context(), s.Admin))

	node.Run(0, "rita", 80)
	late := node.Covering(*s.At("09:30"), *s.At("09:55"))
	late.BootedAt = s.At("09:25")
	send(t, node, late)
	require.NoError(t, s.Spans.PackReadings(t.Context(), s.Admin))
	s.Sweep()

	assert.Equal(t, span.Seconds{span.Free: 80 * 60, span.Unbooked: 20 * 60, span.Unknown: 140 * 60}, since8(t, s))
	assert.Equal(t, causes{span.NodeDown: 15 * 60, span.NoReport: 125 * 60}, causesSince8(t, s, span.Unknown))
}

func TestARebuildAfterALongPauseReachesEveryGPU(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	s.Node("n1", 7)
	s.Clock.Advance(36 * time.Hour)

	s.Sweep()

	assert.Equal(t, span.Seconds{span.Unknown: 7 * 36 * hour}, since8(t, s))
	assert.Equal(t, 7, s.Count("spans WHERE to_at = '2026-03-03 20:00Z'"))
}

func TestAClaimIsPrunedOnlyOnceItsProcessHasGone(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node := s.Node("n1", 2)
	b := s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 2, Duration: "1h"})
	for i := range node.GPUs {
		node.Run(i, "root", 80)
		require.NoError(t, s.DB.Do(t.Context(), s.Admin, "finding.claim", func(tx *change.Tx) error {
			return usage.Claim(t.Context(), tx, usage.IDOf(int64(i+1), node.GPUs[i].Processes[0]), b.ID, tx.Now())
		}))
	}
	s.PassTo("10:00")
	node.Stop(0)
	s.PassTo("11:00")
	require.NoError(t, s.Spans.Prune(t.Context(), s.Admin))
	require.Equal(t, 2, s.Count("process_claims"), "their readings can still be judged again")

	s.Clock.Advance(15 * 24 * time.Hour)
	require.NoError(t, s.Spans.Prune(t.Context(), s.Admin))

	assert.Equal(t, 1, s.Count("process_claims"))
	assert.Equal(t, 1, s.Count("process_claims WHERE gpu_id = 2"))
}
