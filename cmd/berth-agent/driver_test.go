package main

import (
	"slices"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/agent/nvml/nvmltest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func childrenOf(t *testing.T, pid int) (children []int) {
	t.Helper()
	all, err := procfs.AllProcs()
	require.NoError(t, err)
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && stat.PPID == pid {
			children = append(children, p.PID)
		}
	}
	return children
}

func TestADriverWithOnlyTheEssentialFunctionsStillNamesItsGPUs(t *testing.T) {
	t.Parallel()
	lib := nvmltest.Install(t, nvmltest.NewMachine(nvmltest.HGX(noPID).GPUs[0]),
		"nvmlSystem*", "nvmlGpm*", "nvmlEvent*", "nvmlDeviceRegister*", "nvmlDeviceGet[AGMPRST]*", "nvmlDeviceGetCurrent*",
		"nvmlDeviceGetCompute*", "nvmlDeviceGetNvLink*", "nvmlDeviceGetUtilization*")
	assertReports(t, lib, "", "", h100, "0 GPU-0 ok | -/- MiB -% sm - | - W - J - C | -")
}

func TestARestartDoesNotOfferAWithdrawnGPUAgain(t *testing.T) {
	t.Parallel()
	gpu, dir := nvmltest.H100(0, "GPU-0").WithSensors(), t.TempDir()
	p, lib := newPortal(t), nvmltest.Install(t, nvmltest.NewMachine(gpu))
	agent := p.run(t, lib.Path, "--state-dir", dir)
	p.await(t, hasGPUs)
	gpu.Xids = []nvmltest.Xid{{Code: 48}}
	lib.SetGPU(gpu)
	p.await(t, func(r wire.Report) bool { return hasGPUs(r) && r.GPUs[0].Health == wire.HealthFailed })
	agent.stop(t)

	stdout, _, _ := execute(t, lib.Env(), "doctor", "--state-dir", dir)
	assert.Contains(t, stdout, "Xid 48")
	lib.SetGPU(nvmltest.LoadedH100(0, "GPU-0", noPID).WithSensors())
	p.run(t, lib.Path, "--state-dir", dir)
	again := p.await(t, func(r wire.Report) bool { return hasGPUs(r) && len(r.GPUs[0].Processes) > 0 })
	assert.Contains(t, again.GPUs[0].Fault, "Xid 48")
}

func TestAFaultOfTheDriverIsReportedAsWhatItIsUntilItPasses(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault   nvmltest.Fault
		state   wire.DriverState
		message string
	}{
		"a call that never returns": {nvmltest.Hang, wire.DriverUnresponsive, "has not answered"},
		"a crash":                   {nvmltest.Crash, wire.DriverError, "SIGABRT"},
		"an upgrade":                {nvmltest.VersionMismatch, wire.DriverMismatch, "reboot"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := nvmltest.HGX(noPID)
			p, lib := newPortal(t), nvmltest.Install(t, m)
			agent := p.run(t, lib.Path)
			p.await(t, hasGPUs)
			before := childrenOf(t, agent.Process.Pid)

			m.Faults = nvmltest.Faults{"nvmlDeviceGetPowerUsage": c.fault}
			lib.Set(m)
			first := p.await(t, func(r wire.Report) bool { return !hasGPUs(r) })
			later := p.await(t, func(r wire.Report) bool { return r.To.Sub(first.To) >= 2*time.Second })
			for _, r := range []wire.Report{first, later} {
				assert.Equal(t, c.state, r.Driver.State)
				assert.Contains(t, r.Driver.Message, c.message)
			}
			if c.fault == nvmltest.Hang {
				assert.Equal(t, before, childrenOf(t, agent.Process.Pid), "no child joins the one that is stuck")
			}

			m.Faults = nil
			if c.fault == nvmltest.VersionMismatch {
				m.Driver = "595.71.05"
			}
			lib.Set(m)
			well := p.await(t, func(r wire.Report) bool { return r.To.After(later.To) && hasGPUs(r) })
			assert.Equal(t, m.Driver, well.Driver.Version)
			assert.Len(t, well.GPUs, 8)
			assert.Len(t, childrenOf(t, agent.Process.Pid), 1)
			agent.stop(t)
		})
	}
}

func TestAGPUThatFallsOffTheBusIsWithdrawnWhileTheOthersAreMetered(t *testing.T) {
	t.Parallel()
	m := nvmltest.HGX(noPID)
	p, lib := newPortal(t), nvmltest.Install(t, m)
	agent := p.run(t, lib.Path)
	p.await(t, hasGPUs)

	m.GPUs[5].Xids = []nvmltest.Xid{{Code: 79}}
	m.GPUs[5].Faults = nvmltest.Faults{nvmltest.EveryCall: nvmltest.GPUIsLost}
	*m.GPUs[0].Millijoules += 650_000
	lib.Set(m)
	fall := p.await(t, func(r wire.Report) bool { return hasGPUs(r) && slices.Contains(r.GPUs[5].Xids, 79) })
	gpus := p.await(t, func(r wire.Report) bool { return r.From.After(fall.To) }).GPUs
	agent.stop(t)

	require.Len(t, gpus, 8)
	assert.Equal(t, "5 GPU-5 failed Xid 79: it has fallen off the bus; reboot the node | -/81559 MiB -% sm - | - W - J - C | -", describe(gpus[5]))
	for _, gpu := range slices.Delete(slices.Clone(gpus), 5, 6) {
		assert.Equal(t, wire.HealthOK, gpu.Health)
		assert.Equal(t, 1, gpu.NVLinkGroup)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	var joules float64
	for _, r := range p.reports {
		if hasGPUs(r) && r.GPUs[0].EnergyJ != nil {
			joules += *r.GPUs[0].EnergyJ
		}
	}
	assert.InDelta(t, 650, joules, 0.001, "counted once, over all reports")
}
