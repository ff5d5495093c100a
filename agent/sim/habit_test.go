package sim_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/agent"
	"github.com/berth-gpu/berth/agent/sim"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// withHabit is a node whose GPUs 1 and 2 are booked for an hour, and a way to sample it some time after the start.
func withHabit(t *testing.T, habit sim.Habit) (*sim.Node, func(time.Duration) agent.Sample) {
	t.Helper()
	now := start
	cfg := config(&now)
	cfg.Habit, cfg.Intruder = func(string) sim.Habit { return habit }, "eve"
	node := sim.New(cfg)
	hold(node, "booking", 1, 2)
	return node, func(d time.Duration) agent.Sample {
		now = start.Add(d)
		return node.Sample(t.Context())
	}
}

func users(s agent.Sample) []string {
	out := make([]string, len(s.GPUs))
	for i, gpu := range s.GPUs {
		for _, p := range gpu.Processes {
			out[i] += p.User
		}
	}
	return out
}

func TestEveryHabitOccursAmongVariedBookings(t *testing.T) {
	t.Parallel()
	seen := map[sim.Habit]int{}
	for i := range 1000 {
		seen[sim.Varied(fmt.Sprint(i))]++
	}
	assert.Len(t, seen, 8)
	assert.InDelta(t, 460, seen[sim.Works], 50)
}

func TestHabitsShowInTheReadings(t *testing.T) {
	t.Parallel()
	_, at := withHabit(t, sim.UsesOneGPU)
	assert.Equal(t, []string{"", "ada", ""}, users(at(time.Minute)))
	assert.Less(t, *at(time.Minute).Host.IOWaitPercent, 5.0)

	_, at = withHabit(t, sim.Intruded)
	assert.Equal(t, []string{"", "ada", "ada"}, users(at(30*time.Second)))
	assert.Equal(t, []string{"", "adaeve", "ada"}, users(at(time.Minute)))

	_, at = withHabit(t, sim.Small)
	assert.Less(t, *at(time.Minute).GPUs[1].MemoryUsedMiB, int64(8500))

	_, at = withHabit(t, sim.Starved)
	assert.InDelta(t, 40, *at(time.Minute).Host.IOWaitPercent, 4)
	assert.Less(t, *at(time.Minute).GPUs[1].Utilization, 40.0)
}

func TestAnOverrunIsTheSameProcessForSomeMinutesMoreUnlessTheBookingWasReleased(t *testing.T) {
	t.Parallel()
	node, at := withHabit(t, sim.Overruns)
	during := at(time.Hour).GPUs[1].Processes
	require.Len(t, during, 1)
	assert.NotEmpty(t, during[0].Key)
	assert.WithinDuration(t, start, *during[0].StartedAt, 15*time.Second)
	node.Observe(wire.Checkin{})
	assert.Equal(t, during, at(62 * time.Minute).GPUs[1].Processes)
	assert.Empty(t, at(68 * time.Minute).GPUs[1].Processes)

	node, at = withHabit(t, sim.Overruns)
	at(time.Minute)
	node.Observe(wire.Checkin{})
	assert.Empty(t, at(2 * time.Minute).GPUs[1].Processes)
}

func TestPowerEnergyAndHeatFollowTheWork(t *testing.T) {
	t.Parallel()
	_, at := withHabit(t, sim.Works)
	assert.Nil(t, at(time.Minute).GPUs[0].EnergyJ)
	gpus := at(time.Minute + 3*time.Second).GPUs
	assert.Equal(t, new(3*35.0), gpus[0].EnergyJ)
	assert.Greater(t, *gpus[1].PowerW, 150.0)
	assert.Greater(t, *gpus[1].TemperatureC, *gpus[0].TemperatureC+10)
	assert.Nil(t, gpus[1].SMActivity, "an L40S has no GPM")
}

func TestANodeCanHaveNVLinkOrSlices(t *testing.T) {
	t.Parallel()
	cfg := config(&start)
	cfg.Model, cfg.GPUs, cfg.NVLink = "NVIDIA A100-SXM4-80GB", 4, 2
	for i, gpu := range sim.New(cfg).Sample(t.Context()).GPUs {
		assert.Equal(t, []int{1, 1, 3, 3}[i], gpu.NVLinkGroup)
	}

	cfg.MIG = []sim.Slice{{Compute: 3, MemoryGB: 40}, {Compute: 2, MemoryGB: 20}}
	gpus := sim.New(cfg).Sample(t.Context()).GPUs
	require.Len(t, gpus, 8)
	assert.Equal(t, wire.GPUReport{
		UUID: sim.SliceUUID("n1", 1, 0), ParentUUID: sim.UUID("n1", 1), Index: 1, Model: cfg.Model, MIGProfile: "3g.40gb", Health: wire.HealthOK,
		MemoryMiB: new(int64(40000)), MemoryUsedMiB: new(int64(0)), Processes: []wire.Process{}, PowerW: new(36.0), TemperatureC: new(32.0),
	}, gpus[2])
}
