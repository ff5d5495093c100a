package nvml

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/agent"
	"github.com/berth-gpu/berth/agent/nvml/nvmltest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

const serveArg = "serve-nvml"

// TestMain lets the test binary be its own child.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == serveArg {
		if Serve(os.Args[2]) != nil {
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func sourceOf(t *testing.T, lib *nvmltest.Library) *Source {
	t.Helper()
	s := NewSource(serveArg, lib.Path)
	s.kernelLog.path = lib.Path + ".kmsg"
	require.NoError(t, os.WriteFile(s.kernelLog.path, []byte("4,1,1,-;NVRM: Xid (PCI:0000:18:00): 48, from before the agent\n"), 0o600))
	t.Cleanup(s.Close)
	return s
}

func h100s(count int, faults nvmltest.Faults) nvmltest.Machine {
	m := nvmltest.NewMachine()
	m.Faults = faults
	for i := range count {
		m.GPUs = append(m.GPUs, nvmltest.H100(i, fmt.Sprint("GPU-", i)))
	}
	return m
}

func recovers(t *testing.T, s *Source) {
	t.Helper()
	require.Eventually(t, func() bool { return s.Sample(t.Context()).Driver.State == wire.DriverOK }, 30*time.Second, 20*time.Millisecond)
}

func conditions(s agent.Sample) (out []string) {
	for _, gpu := range s.GPUs {
		out = append(out, fmt.Sprint(gpu.Index, " ", gpu.UUID, " ", gpu.Health))
	}
	return out
}

func TestAFaultOfTheDriverIsNamedAndOutlived(t *testing.T) {
	t.Parallel()
	for message, c := range map[string]struct {
		faults nvmltest.Faults
		state  wire.DriverState
	}{
		"module is not loaded":     {nvmltest.Faults{"nvmlInit": nvmltest.DriverNotLoaded}, wire.DriverNotLoaded},
		"differ in version":        {nvmltest.Faults{"nvmlDeviceGetUUID": nvmltest.VersionMismatch}, wire.DriverMismatch},
		"Insufficient Permissions": {nvmltest.Faults{"nvmlInit": nvmltest.NoPermission}, wire.DriverError},
		"SIGABRT":                  {nvmltest.Faults{"nvmlDeviceGetName": nvmltest.Crash}, wire.DriverError},
	} {
		t.Run(message, func(t *testing.T) {
			t.Parallel()
			lib := nvmltest.Install(t, h100s(1, c.faults))
			s := sourceOf(t, lib)
			sample := s.Sample(t.Context())
			assert.Equal(t, c.state, sample.Driver.State)
			assert.Contains(t, sample.Driver.Message, message)
			assert.Empty(t, sample.GPUs)

			lib.Set(h100s(1, nil))
			recovers(t, s)
		})
	}
}

func TestACallThatHangsIsUnresponsiveAndItsProcessIsReplacedOnlyAtLast(t *testing.T) {
	t.Parallel()
	lib := nvmltest.Install(t, h100s(1, nvmltest.Faults{"nvmlDeviceGetUtilizationRates": nvmltest.Hang}))
	s := sourceOf(t, lib)
	s.answerDeadline = 50 * time.Millisecond
	assert.Equal(t, wire.DriverUnresponsive, s.Sample(t.Context()).Driver.State)
	stuck := s.child
	assert.Equal(t, wire.DriverUnresponsive, s.Sample(t.Context()).Driver.State)
	assert.Same(t, stuck, s.child)

	s.killDeadline = 0
	assert.Equal(t, wire.DriverUnresponsive, s.Sample(t.Context()).Driver.State)
	require.Eventually(t, stuck.isGone, 30*time.Second, 20*time.Millisecond)

	s.killDeadline = killDeadline
	lib.Set(h100s(1, nil))
	recovers(t, s)
}

func TestAnOldDriverGivesWhatItCan(t *testing.T) {
	t.Parallel()
	lib := nvmltest.Install(t, nvmltest.NewMachine(nvmltest.LoadedH100(0, "GPU-0", os.Getpid())),
		"nvmlDeviceGetMemoryInfo_v2", "nvmlSystemGetCudaDriverVersion", "nvmlDeviceGetUtilizationRates",
		"nvmlDeviceGetComputeRunningProcesses_v*", "nvmlDeviceGetMPSComputeRunningProcesses*")
	sample := sourceOf(t, lib).Sample(t.Context())
	require.Equal(t, wire.Driver{State: wire.DriverOK, Version: "590.48.01"}, sample.Driver)
	gpu := sample.GPUs[0]
	assert.Nil(t, gpu.Utilization)
	assert.Equal(t, new(int64(19818+479)), gpu.MemoryUsedMiB)
	require.Len(t, gpu.Processes, 1)
	assert.Equal(t, new(int64(15690)), gpu.Processes[0].MemoryMiB)
}

func TestALibraryThatLacksAnEssentialFunctionIsNamed(t *testing.T) {
	t.Parallel()
	driver := sourceOf(t, nvmltest.Install(t, h100s(1, nil), "nvmlDeviceGetUUID")).Sample(t.Context()).Driver
	assert.Equal(t, wire.DriverError, driver.State)
	assert.Contains(t, driver.Message, "lacks nvmlDeviceGetUUID")
}

func TestUnsupportedReadingsAreUnknownAndNoFault(t *testing.T) {
	t.Parallel()
	gpu := nvmltest.GPU{UUID: "GPU-0", Name: "GRID T4-4Q", Faults: nvmltest.Faults{"nvmlDeviceGetComputeRunningProcesses": nvmltest.NoPermission}}
	sample := sourceOf(t, nvmltest.Install(t, nvmltest.NewMachine(gpu))).Sample(t.Context())
	assert.Equal(t, []wire.GPUReport{{UUID: "GPU-0", Model: "GRID T4-4Q", Health: wire.HealthOK}}, sample.GPUs)
}

func TestAProcessInSeveralListsCountsOnce(t *testing.T) {
	t.Parallel()
	const a, b = 1 << 23, 1<<23 + 1 // beyond any real PID
	gpu := nvmltest.H100(0, "GPU-0")
	gpu.Compute = []nvmltest.Process{{PID: a, MemoryMiB: 32768}}
	gpu.Graphics = gpu.Compute
	gpu.MPS = []nvmltest.Process{{PID: b, MemoryMiB: nvmltest.UnknownMemory}}
	sample := sourceOf(t, nvmltest.Install(t, nvmltest.NewMachine(gpu))).Sample(t.Context())
	assert.Equal(t, []wire.Process{{PID: a, MemoryMiB: new(int64(32768))}, {PID: b}}, sample.GPUs[0].Processes)
}

func TestAGPULostBeforeItWasEverSeenIsNamedInTheDriversMessage(t *testing.T) {
	t.Parallel()
	m := h100s(2, nil)
	m.GPUs[0].Faults = nvmltest.Faults{nvmltest.EveryCall: nvmltest.GPUIsLost}
	sample := sourceOf(t, nvmltest.Install(t, m)).Sample(t.Context())
	assert.Equal(t, []string{"1 GPU-1 ok"}, conditions(sample))
	assert.Equal(t, "GPU 0 cannot be identified: GPU is lost", sample.Driver.Message)
}

func TestGPUsAreFollowedByUUIDWhenTheListChanges(t *testing.T) {
	t.Parallel()
	lib := nvmltest.Install(t, h100s(2, nil))
	s := sourceOf(t, lib)
	assert.Equal(t, []string{"0 GPU-0 ok", "1 GPU-1 ok"}, conditions(s.Sample(t.Context())))

	lib.SetGPU(nvmltest.H100(1, "GPU-new"))
	assert.Equal(t, []string{"0 GPU-0 ok", "1 GPU-new ok"}, conditions(s.Sample(t.Context())))

	lib.Set(nvmltest.NewMachine(nvmltest.H100(0, "GPU-new")))
	for range 2 {
		assert.Equal(t, []string{"0 GPU-new ok", "2 GPU-0 failed"}, conditions(s.Sample(t.Context())))
	}

	lib.Set(nvmltest.NewMachine(nvmltest.H100(0, "GPU-0"), nvmltest.H100(1, "GPU-new")))
	assert.Equal(t, []string{"0 GPU-0 ok", "1 GPU-new ok"}, conditions(s.Sample(t.Context())))
}

func TestACardAndItsSlicesTellTheirComputeCapabilityIfTheDriverDoes(t *testing.T) {
	t.Parallel()
	m := h100s(3, nil)
	m.GPUs[0].Capability, m.GPUs[1].Capability = "9.0", "12.1"
	m.GPUs[1].MIG = &nvmltest.MIG{Enabled: true, Slices: []nvmltest.Slice{{UUID: "MIG-a", Sevenths: 1}}}
	var got []string
	for _, gpu := range sourceOf(t, nvmltest.Install(t, m)).Sample(t.Context()).GPUs {
		got = append(got, gpu.UUID+" "+gpu.ComputeCapability)
	}
	assert.Equal(t, []string{"GPU-0 9.0", "MIG-a 12.1", "GPU-2 "}, got)
}
