package agent

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func mergedGPU(readings ...wire.GPUReport) wire.GPUReport {
	var w window
	for _, gpu := range readings {
		w.add(Sample{GPUs: []wire.GPUReport{gpu}})
	}
	return w.report(time.Time{}, time.Time{}, "").GPUs[0]
}

func TestRatesAreAveragedLevelsPeakAndCountsAddUp(t *testing.T) {
	t.Parallel()
	assert.Equal(t, wire.GPUReport{
		SMActivity: new(45.0), PowerW: new(400.0), TemperatureC: new(70.0), EnergyJ: new(0.3), ECCErrors: new(int64(3)),
		Xids: []int{13, 94}, Throttled: true, RemapPending: true, Health: wire.HealthWarning, Fault: "hot",
	}, mergedGPU(
		wire.GPUReport{SMActivity: new(80.0), PowerW: new(600.0), TemperatureC: new(70.0), EnergyJ: new(0.1), ECCErrors: new(int64(1)), Xids: []int{94, 13}},
		wire.GPUReport{Health: wire.HealthWarning, Fault: "hot", Throttled: true, RemapPending: true},
		wire.GPUReport{SMActivity: new(10.0), PowerW: new(200.0), TemperatureC: new(50.0), EnergyJ: new(0.2), ECCErrors: new(int64(2)), Xids: []int{13}, Health: wire.HealthOK},
	))
	assert.Equal(t, wire.GPUReport{}, mergedGPU(wire.GPUReport{}, wire.GPUReport{}), "unknown is not zero")
}

func TestASampleThatFillsASecondReportIsCountedOnce(t *testing.T) {
	t.Parallel()
	s := Sample{GPUs: []wire.GPUReport{{PowerW: new(300.0), EnergyJ: new(900.0), Xids: []int{13}}}}
	var w window
	w.repeat(s)
	assert.Equal(t, []wire.GPUReport{{PowerW: new(300.0), EnergyJ: new(0.0)}}, w.report(time.Time{}, time.Time{}, "").GPUs)
	assert.Equal(t, new(900.0), s.GPUs[0].EnergyJ)
}

func TestTheHostsLoadIsTheMeanOfWhatIsKnown(t *testing.T) {
	t.Parallel()
	var w window
	w.add(Sample{})
	assert.Nil(t, w.host())
	w.add(Sample{Host: &wire.Host{CPUPercent: new(10.0), IOWaitPercent: new(40.0)}})
	w.add(Sample{Host: &wire.Host{CPUPercent: new(30.0), NetSendBPS: new(5.0)}})
	assert.Equal(t, &wire.Host{CPUPercent: new(20.0), IOWaitPercent: new(40.0), NetSendBPS: new(5.0)}, w.report(time.Time{}, time.Time{}, "").Host)
}

func TestAProcessKeepsWhatWasLearntOfItAndAReusedPIDIsAnother(t *testing.T) {
	t.Parallel()
	known := wire.Process{
		PID: 7, UID: new(int64(0)), User: "ada", Method: wire.ByLoginUID, Key: "a", StartedAt: new(time.Unix(1, 0)),
		Exe: "/usr/bin/Xorg", System: true, Container: "c", Pod: "p", SlurmJob: "1", Booking: "b",
	}
	next := wire.Process{PID: 7, UID: new(int64(0)), Key: "b"}
	assert.Equal(t, []wire.Process{known, next}, MergeProcesses(nil, []wire.Process{{PID: 7}, known, {PID: 7}, next}))
}
