package agent_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/agent"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestReportsBeginAtOnceAndJoinInWholeSecondsUntilTheStop(t *testing.T) {
	t.Parallel()
	inBubble(t, func(t *testing.T, s *site) {
		s.pass(400 * time.Millisecond)
		stop := s.start()
		assert.Equal(t, [][2]float64{{-1, 0}}, s.intervals())

		s.pass(37 * time.Second)
		stop()
		assert.Equal(t, [][2]float64{{-1, 0}, {0, 15}, {15, 30}, {30, 37}}, s.intervals())
		assert.Equal(t, 4, s.checkins)
	})
}

func TestAReportHasTheMeanUtilisationThePeakMemoryAndEveryProcess(t *testing.T) {
	t.Parallel()
	inBubble(t, func(t *testing.T, s *site) {
		s.start()
		s.pass(time.Second)
		ada := wire.Process{PID: 7, UID: new(int64(1000)), User: "ada", Exe: "/bin/train", MemoryMiB: new(int64(900))}
		bob := wire.Process{PID: 7, UID: new(int64(1001)), User: "bob"}
		for _, gpu := range []wire.GPUReport{
			{Utilization: new(90.0), MemoryUsedMiB: new(int64(900)), Processes: []wire.Process{ada}},
			{Utilization: new(30.0), MemoryUsedMiB: new(int64(100)), Processes: []wire.Process{{PID: 7, MemoryMiB: new(int64(100))}}},
			{}, // unknown, which is not zero
			{Utilization: new(40.0), Processes: []wire.Process{bob}},
			{Utilization: new(0.0), MemoryUsedMiB: new(int64(0)), Processes: []wire.Process{}},
		} {
			s.change(func() { s.sample = oneGPU(gpu) })
			s.pass(3 * time.Second)
		}

		require.Len(t, s.reports, 2)
		assert.Equal(t, oneGPU(wire.GPUReport{}).GPUs, s.reports[0].GPUs, "what was never read stays unknown")
		want := oneGPU(wire.GPUReport{Utilization: new(40.0), MemoryUsedMiB: new(int64(900)), Processes: []wire.Process{ada, bob}})
		assert.Equal(t, want.GPUs, s.reports[1].GPUs)
	})
}

func TestAMissingDriverIsReportedLoggedOnceAndItsArrivalSentAtOnce(t *testing.T) {
	t.Parallel()
	inBubble(t, func(t *testing.T, s *site) {
		s.sample = agent.Sample{Driver: wire.Driver{State: wire.DriverNotLoaded, Message: "no module"}}
		s.start()
		s.pass(20 * time.Second)
		s.change(func() { s.sample = oneGPU(wire.GPUReport{}) })
		s.pass(time.Second)

		require.Equal(t, [][2]float64{{-1, 0}, {0, 15}, {15, 20}, {20, 21}}, s.intervals())
		for _, r := range s.reports[:3] {
			assert.Equal(t, wire.DriverNotLoaded, r.Driver.State)
			assert.Equal(t, []wire.GPUReport{}, r.GPUs)
		}
		assert.Len(t, s.reports[3].GPUs, 1)
		assert.Equal(t, 1, strings.Count(s.log.String(), "no module"))
	})
}

func TestReportsDoNotCoverTimeThatTheClockSkipped(t *testing.T) {
	t.Parallel()
	for skew, want := range map[time.Duration][][2]float64{
		2 * time.Hour: {{-1, 0}, {0, 6}, {7208, 7209}, {7209, 7224}},
		-time.Hour:    {{-1, 0}, {0, 6}, {-3592, -3591}, {-3591, -3576}},
	} {
		inBubble(t, func(t *testing.T, s *site) {
			s.start()
			s.pass(7 * time.Second)
			s.change(func() { s.skew = skew })
			s.pass(17 * time.Second)
			assert.Equal(t, want, s.intervals())
		})
	}
}

func TestEnergyIsNotCountedAgainInAReportWithoutASampleOfItsOwn(t *testing.T) {
	t.Parallel()
	inBubble(t, func(t *testing.T, s *site) {
		s.sample = oneGPU(wire.GPUReport{EnergyJ: new(100.0)})
		stop := s.start()
		s.pass(2 * time.Second)
		stop()
		require.Len(t, s.reports, 2)
		assert.Equal(t, new(100.0), s.reports[0].GPUs[0].EnergyJ)
		assert.Equal(t, new(0.0), s.reports[1].GPUs[0].EnergyJ)
	})
}
