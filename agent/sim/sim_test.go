package sim_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/agent/sim"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

var start = time.Date(2026, 3, 2, 10, 0, 0, 0, time.UTC)

func config(now *time.Time) sim.Config {
	return sim.Config{Name: "n1", Model: "NVIDIA L40S", GPUs: 3, MemoryMiB: 46068, Now: func() time.Time { return *now }}
}

func hold(node *sim.Node, bookingID string, gpus ...int) {
	var checkin wire.Checkin
	for _, i := range gpus {
		holder := wire.Holder{BookingID: bookingID, UnixUsers: []string{"ada"}, Start: start, End: start.Add(time.Hour)}
		checkin.Holders = append(checkin.Holders, wire.Holding{GPUUUID: sim.UUID("n1", i), Holder: &holder})
	}
	node.Observe(checkin)
}

func TestUUIDsLookRealAndDependOnNodeAndIndex(t *testing.T) {
	t.Parallel()
	assert.Regexp(t, `^GPU-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`, sim.UUID("n1", 0))
	assert.NotEqual(t, sim.UUID("n1", 10), sim.UUID("n11", 0))
	assert.NotEqual(t, sim.UUID("n1", 0), sim.UUID("n1", 1))
}

func TestMostBookingsWorkAndAFifthSitIdle(t *testing.T) {
	t.Parallel()
	now := start.Add(time.Minute)
	node := sim.New(config(&now))
	var never, memoryOnly int
	for i := range 1000 {
		hold(node, fmt.Sprint("booking-", i), 0, 1)
		gpus := node.Sample(t.Context()).GPUs
		require.Empty(t, gpus[2].Processes, "nobody holds it")
		require.Len(t, gpus[1].Processes, len(gpus[0].Processes), "a booking's GPUs behave alike")
		switch gpu := gpus[0]; {
		case len(gpu.Processes) == 0:
			never++
		case *gpu.Utilization == 0:
			memoryOnly++
			require.Positive(t, *gpu.MemoryUsedMiB)
		default:
			require.Equal(t, "ada", gpu.Processes[0].User)
			require.InDelta(t, 70, *gpu.Utilization, 30)
			require.Less(t, *gpu.MemoryUsedMiB, *gpu.MemoryMiB)
		}
	}
	assert.InDelta(t, 100, never, 30)
	assert.InDelta(t, 100, memoryOnly, 30)
}

func TestAProcessRunsFromShortlyAfterTheStartUntilTheEndOrARelease(t *testing.T) {
	t.Parallel()
	var now time.Time
	node := sim.New(config(&now))
	processesAt := func(d time.Duration) []wire.Process {
		now = start.Add(d)
		return node.Sample(t.Context()).GPUs[0].Processes
	}
	hold(node, "booking-1", 0)
	assert.Empty(t, processesAt(0))
	assert.Len(t, processesAt(15*time.Second), 1)
	assert.Equal(t, processesAt(15*time.Second), processesAt(59*time.Minute))
	assert.Empty(t, processesAt(time.Hour))
	node.Observe(wire.Checkin{})
	assert.Empty(t, processesAt(time.Minute))
}

func TestANodeCanHaveAnUnbookedProcessAndAFailedGPU(t *testing.T) {
	t.Parallel()
	cfg := config(&start)
	cfg.Unbooked, cfg.Failed = map[int]string{0: "bob"}, []int{1}
	gpus := sim.New(cfg).Sample(t.Context()).GPUs
	require.Len(t, gpus[0].Processes, 1)
	assert.Equal(t, "bob", gpus[0].Processes[0].User)
	assert.Equal(t, wire.HealthFailed, gpus[1].Health)
	assert.Nil(t, gpus[1].Utilization)
	assert.Equal(t, wire.HealthOK, gpus[2].Health)
}
