package span_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/admin/impact"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

func TestAWindowComesBeforeAFailure(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	s.Node("n1", 1).GPUs[0].Health = wire.HealthFailed
	window := impact.MaintenanceInput{Kind: fleet.Window, Target: fleet.Target{Node: "n1"}, Duration: "30m"}
	_, err := s.Impact.PlanMaintenance(t.Context(), s.Admin, window, false)
	require.NoError(t, err)

	s.Pass(time.Hour)

	assert.Equal(t, span.Seconds{span.Maintenance: hour / 2, span.Failed: hour / 2}, since8(t, s))
}

func TestWhatCountsAsWorkingIsASetting(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic, "settings: {working_percent: 30}")
	node := s.Node("n1", 2)
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 2, Duration: "2h"})
	node.Run(0, "rita", 29)
	node.Run(1, "rita", 30)

	s.Pass(time.Hour)

	assert.Equal(t, span.Seconds{span.Idle: hour, span.Busy: hour}, since8(t, s))
}

func TestAnOutsiderSeesTheirOwnProcessOnAHeldGPUAndNoOther(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	node, omar := s.Node("n1", 1), s.Person("omar", "language")
	s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "2h"})
	node.Start(0, "rita")
	node.Start(0, "omar")
	s.Pass(time.Minute)

	gpus, err := s.Spans.Now(t.Context(), omar, span.Where{})

	require.NoError(t, err)
	require.Len(t, gpus[0].Processes, 1)
	assert.Equal(t, "omar", gpus[0].Processes[0].User)
}

func TestOnlyAnAdminRebuildsOrPrunes(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	leo := s.Person("leo", "vision-leads")

	sitetest.RequireProblem(t, s.Spans.Rebuild(t.Context(), leo), problem.Forbidden)
	sitetest.RequireProblem(t, s.Spans.Prune(t.Context(), leo), problem.Forbidden)
	sitetest.RequireProblem(t, s.Spans.Reattribute(t.Context(), leo, []string{"leo"}), problem.Forbidden)
}

func TestARunStaysInItsBookingsPoolWhenItsGPUMovesToAnother(t *testing.T) {
	t.Parallel()
	s := sitetest.New(t, sitetest.Basic)
	s.Node("n1", 1)
	b := s.Book(s.Person("rita", "vision"), booking.Input{GPUs: 1, Duration: "1h"})
	s.Clock.Advance(2 * time.Hour)
	require.Equal(t, schedule.Ended, s.Reload(b).State)

	s.Apply(`{nodes: [{name: n1, labels: {site: lab}}], pools: [{name: lab, match: {model: "*H100*", labels: {site: lab}}}]}`)
	s.Sweep()

	require.Equal(t, 1, s.Count("gpus JOIN pools ON pools.id = pool_id WHERE pools.name = 'lab'"))
	assert.Equal(t, 1, s.Count("charges JOIN pools ON pools.id = pool_id WHERE pools.name = 'h100' AND gpu_seconds = 3600"))
}
