package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth-gpu/berth/agent/host"
	"github.com/berth-gpu/berth/agent/nvml/nvmltest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// The figures of these machines are those that nvidia-smi showed on real ones.
// UUIDs, PIDs, energy counters and GPM activity are made up.

// noPID is the first of the PIDs that no host has.
const noPID = 1 << 23

// What drivers of the 430 and 460 series lack, of the functions that the agent calls.
var (
	notIn460 = []string{
		"nvmlDeviceGetMemoryInfo_v2", "nvmlDeviceGetTemperatureV", "nvmlGpm*", "nvmlDeviceGetCurrentClocksEventReasons",
		"nvmlDeviceGet*Processes_v3", "nvmlDeviceGetMPS*", "nvmlDeviceGetNvLinkRemoteDeviceType",
	}
	notIn430 = slices.Concat(notIn460, []string{
		"nvmlDeviceGet*Processes_v2", "nvmlDeviceGet*Mig*", "nvmlDeviceGetGpuInstanceId", "nvmlDeviceGetAttributes*", "nvmlDeviceGetRemappedRows",
	})
)

// describe puts a GPU's report on one line, with a dash for what is unknown.
func describe(g wire.GPUReport) string {
	processes := "-"
	if g.Processes != nil {
		var sizes []string
		for _, p := range g.Processes {
			sizes = append(sizes, fmt.Sprint(p.PID-noPID, ":", orDash(p.MemoryMiB)))
		}
		processes = fmt.Sprint(sizes)
	}
	return strings.Join(strings.Fields(fmt.Sprintf("%d %s %s %s %s %s | %s/%s MiB %s%% sm %s | %s W %s J %s C | %s",
		g.Index, g.UUID, g.ParentUUID, g.MIGProfile, g.Health, g.Fault, orDash(g.MemoryUsedMiB), orDash(g.MemoryMiB), orDash(g.Utilization),
		orDash(g.SMActivity), orDash(g.PowerW), orDash(g.EnergyJ), orDash(g.TemperatureC), processes)), " ")
}

func orDash[T int64 | float64](v *T) string {
	if v == nil {
		return "-"
	}
	return fmt.Sprint(*v)
}

// assertReports runs the agent until it has two samples to compare, and checks what it then sends.
func assertReports(t *testing.T, lib *nvmltest.Library, driver, cuda, model string, want ...string) {
	t.Helper()
	p := newPortal(t)
	agent := p.run(t, lib.Path)
	first := p.await(t, hasGPUs)
	report := p.await(t, func(r wire.Report) bool { return r.From.After(first.To) })
	agent.stop(t)

	assert.Equal(t, &wire.Driver{State: wire.DriverOK, Version: driver, CUDA: cuda}, report.Driver)
	var got []string
	for _, gpu := range report.GPUs {
		got = append(got, describe(gpu))
		assert.Equal(t, model, gpu.Model)
		assert.Zero(t, gpu.NVLinkGroup)
	}
	assert.Equal(t, want, got)
}

func TestAnIdleH100(t *testing.T) {
	t.Parallel()
	lib := nvmltest.Install(t, nvmltest.NewMachine(nvmltest.H100(0, "GPU-0").WithSensors()))
	assertReports(t, lib, "590.48.01", "13.1", h100, "0 GPU-0 ok | 0/81559 MiB 0% sm 0 | 69.9 W 0 J 41 C | []")
}

func TestALoadedH100(t *testing.T) {
	t.Parallel()
	gpu := nvmltest.LoadedH100(0, "GPU-0", noPID, noPID+1, noPID+2).WithSensors()
	*gpu.Milliwatts, *gpu.TemperatureC, *gpu.ClockReasons = 629_450, 59, 0
	gpu.Activity = &nvmltest.Activity{Graphics: 100, SM: 97}
	assertReports(t, nvmltest.Install(t, nvmltest.NewMachine(gpu)), "590.48.01", "13.1", h100,
		"0 GPU-0 ok | 19818/81559 MiB 100% sm 97 | 629.5 W 0 J 59 C | [0:15690 1:2566 2:1542]")
}

func TestAnH100InFourSlicesOfWhichOneIsLoaded(t *testing.T) {
	t.Parallel()
	slice := func(slot, instance int, profile string, sms int, total, used uint64) nvmltest.Slice {
		return nvmltest.Slice{
			Slot: slot, Instance: instance, UUID: fmt.Sprint("MIG-", slot), Name: h100 + " MIG " + profile, SMs: sms,
			Memory: nvmltest.Memory{TotalMiB: total, UsedMiB: used}, Activity: &nvmltest.Activity{},
		}
	}
	busy := slice(0, 2, "3g.40gb", 60, 40448, 11091)
	busy.Compute = []nvmltest.Process{{PID: noPID, MemoryMiB: 2296}, {PID: noPID + 1, MemoryMiB: 1272}, {PID: noPID + 2, MemoryMiB: 7484}}
	busy.Activity = &nvmltest.Activity{Graphics: 99, SM: 95}
	gpu := nvmltest.H100(0, "GPU-0").WithSensors()
	*gpu.Milliwatts, *gpu.TemperatureC, gpu.Memory.UsedMiB = 432_210, 53, 11125
	gpu.Utilization, gpu.Remap, gpu.Compute = nil, nil, busy.Compute
	gpu.MIG = &nvmltest.MIG{Enabled: true, Pending: true, Slices: []nvmltest.Slice{
		busy, slice(1, 3, "2g.20gb", 32, 20096, 17), slice(2, 9, "1g.10gb", 16, 9984, 9), slice(3, 10, "1g.10gb", 16, 9984, 9),
	}}
	assertReports(t, nvmltest.Install(t, nvmltest.NewMachine(gpu)), "590.48.01", "13.1", h100,
		"0 MIG-0 GPU-0 3g.40gb ok | 11091/40448 MiB 99% sm 95 | 209.1 W 0 J 53 C | [0:2296 1:1272 2:7484]",
		"0 MIG-1 GPU-0 2g.20gb ok | 17/20096 MiB 0% sm 0 | 111.5 W 0 J 53 C | []",
		"0 MIG-2 GPU-0 1g.10gb ok | 9/9984 MiB 0% sm 0 | 55.8 W 0 J 53 C | []",
		"0 MIG-3 GPU-0 1g.10gb ok | 9/9984 MiB 0% sm 0 | 55.8 W 0 J 53 C | []")
}

func TestAnA100InFourSlicesThatHaveNoUtilisation(t *testing.T) {
	t.Parallel()
	const model = "NVIDIA A100-SXM4-80GB"
	gpu := nvmltest.GPU{
		UUID: "GPU-0", Name: model, Bus: "0000:01:00", Memory: &nvmltest.Memory{TotalMiB: 81920, ReservedMiB: 869, UsedMiB: 50},
		Milliwatts: new(uint64(67_030)), Millijoules: new(uint64(1)), TemperatureC: new(uint64(27)), MIG: &nvmltest.MIG{Enabled: true, Pending: true},
	}
	var want []string
	for slot := range 4 {
		gpu.MIG.Slices = append(gpu.MIG.Slices, nvmltest.Slice{
			Slot: slot, Instance: 3 + slot, UUID: fmt.Sprint("MIG-", slot), Name: model + " MIG 1g.20gb", SMs: 14,
			Memory: nvmltest.Memory{TotalMiB: 19968, UsedMiB: 12},
		})
		want = append(want, fmt.Sprintf("0 MIG-%d GPU-0 1g.20gb ok | 12/19968 MiB -%% sm - | 16.8 W 0 J 27 C | []", slot))
	}
	lib := nvmltest.Install(t, nvmltest.Machine{Driver: "535.54.03", CUDA: 12020, GPUs: []nvmltest.GPU{gpu}}, "nvmlDeviceGetTemperatureV")
	assertReports(t, lib, "535.54.03", "12.2", model, want...)
}

// tesla is a card of a server. Its process, if it has a size, has the PID noPID + pid.
type tesla struct {
	usedMiB, milliwatts, celsius, clockReasons uint64
	utilization, pid                           int
	processMiB                                 uint64
}

func teslas(model string, totalMiB uint64, cards ...tesla) (gpus []nvmltest.GPU) {
	for i, c := range cards {
		gpu := nvmltest.GPU{
			Index: i, UUID: fmt.Sprint("GPU-", i), Name: model, Bus: fmt.Sprintf("0000:00:%02x", 13+i),
			Memory: &nvmltest.Memory{TotalMiB: totalMiB, UsedMiB: c.usedMiB}, Utilization: &nvmltest.Utilization{GPU: c.utilization},
			Milliwatts: &c.milliwatts, TemperatureC: &c.celsius, ClockReasons: &c.clockReasons,
		}
		if c.processMiB > 0 {
			gpu.Compute = []nvmltest.Process{{PID: noPID + c.pid, MemoryMiB: c.processMiB}}
		}
		gpus = append(gpus, gpu)
	}
	return gpus
}

func TestEightV100SThatOneProcessSpans(t *testing.T) {
	t.Parallel()
	const model, powerCap = "Tesla V100S-PCIE-32GB", 0x4
	gpus := teslas(model, 32510,
		tesla{31689, 232_800, 66, powerCap, 97, 0, 31683}, tesla{29545, 152_030, 58, 0, 75, 0, 29539},
		tesla{29539, 67_570, 57, 0, 80, 0, 29533}, tesla{32099, 198_410, 61, powerCap, 23, 0, 32093},
		tesla{29517, 117_990, 59, 0, 98, 0, 29511}, tesla{32141, 85_800, 64, 0, 98, 0, 32135},
		tesla{32157, 68_140, 61, 0, 91, 0, 32151}, tesla{29501, 61_470, 57, 0, 99, 0, 29495})
	for i := range gpus {
		gpus[i].Millijoules = new(uint64(1))
	}
	assertReports(t, nvmltest.Install(t, nvmltest.Machine{Driver: "460.73.01", CUDA: 11020, GPUs: gpus}, notIn460...), "460.73.01", "11.2", model,
		"0 GPU-0 ok | 31689/32510 MiB 97% sm - | 232.8 W 0 J 66 C | [0:31683]",
		"1 GPU-1 ok | 29545/32510 MiB 75% sm - | 152 W 0 J 58 C | [0:29539]",
		"2 GPU-2 ok | 29539/32510 MiB 80% sm - | 67.6 W 0 J 57 C | [0:29533]",
		"3 GPU-3 ok | 32099/32510 MiB 23% sm - | 198.4 W 0 J 61 C | [0:32093]",
		"4 GPU-4 ok | 29517/32510 MiB 98% sm - | 118 W 0 J 59 C | [0:29511]",
		"5 GPU-5 ok | 32141/32510 MiB 98% sm - | 85.8 W 0 J 64 C | [0:32135]",
		"6 GPU-6 ok | 32157/32510 MiB 91% sm - | 68.1 W 0 J 61 C | [0:32151]",
		"7 GPU-7 ok | 29501/32510 MiB 99% sm - | 61.5 W 0 J 57 C | [0:29495]")
}

// The UUIDs here end in each card's minor, the N of /dev/nvidiaN, which the agent has no use for.
func TestFourK80sWhoseMinorsAreOutOfOrderAndThatCountNoEnergy(t *testing.T) {
	t.Parallel()
	const model, idle, applicationClocks = "Tesla K80", 0x1, 0x2
	gpus := teslas(model, 11441,
		tesla{587, 135_720, 64, applicationClocks, 99, 1, 576}, tesla{587, 139_710, 69, applicationClocks, 99, 2, 576},
		tesla{0, 32_270, 28, idle, 0, 0, 0}, tesla{0, 34_440, 26, idle, 0, 0, 0})
	for i, minor := range []int{1, 2, 3, 0} {
		gpus[i].UUID = fmt.Sprint("GPU-minor", minor)
	}
	m := nvmltest.Machine{Driver: "430.26", GPUs: gpus, Faults: nvmltest.Faults{"nvmlSystemGetCudaDriverVersion": nvmltest.NotSupported}}
	assertReports(t, nvmltest.Install(t, m, notIn430...), "430.26", "", model,
		"0 GPU-minor1 ok | 587/11441 MiB 99% sm - | 135.7 W - J 64 C | [1:576]",
		"1 GPU-minor2 ok | 587/11441 MiB 99% sm - | 139.7 W - J 69 C | [2:576]",
		"2 GPU-minor3 ok | 0/11441 MiB 0% sm - | 32.3 W - J 28 C | []",
		"3 GPU-minor0 ok | 0/11441 MiB 0% sm - | 34.4 W - J 26 C | []")
}

func TestAnIdleRTX4080ThatDrawsADesktop(t *testing.T) {
	t.Parallel()
	const model = "NVIDIA GeForce RTX 4080 SUPER"
	gpu := nvmltest.GPU{
		UUID: "GPU-0", Name: model, Memory: &nvmltest.Memory{TotalMiB: 16376, ReservedMiB: 434, UsedMiB: 596}, Utilization: &nvmltest.Utilization{},
		Milliwatts: new(uint64(25_920)), Millijoules: new(uint64(1)), TemperatureC: new(uint64(43)), ClockReasons: new(uint64(0x1)),
	}
	for i, size := range []uint64{25, 200, 4, 120, 3} {
		gpu.Graphics = append(gpu.Graphics, nvmltest.Process{PID: noPID + i, MemoryMiB: size})
	}
	gpu.Compute = gpu.Graphics[:1] // the compositor is in both lists
	lib := nvmltest.Install(t, nvmltest.Machine{Driver: "595.71.05", CUDA: 13020, GPUs: []nvmltest.GPU{gpu}})
	assertReports(t, lib, "595.71.05", "13.2", model, "0 GPU-0 ok | 596/16376 MiB 0% sm - | 25.9 W 0 J 43 C | [0:25 1:200 2:4 3:120 4:3]")

	// A test cannot run programs at these paths, so they are put to the agent's list directly.
	for _, exe := range []string{"kwin_wayland", "plasma-keyboard", "Xwayland", "plasmashell", "xwaylandvideobridge"} {
		assert.True(t, host.SystemPrograms().Include(wire.Process{UID: new(int64(1000)), Exe: "/usr/bin/" + exe}), exe)
	}
}
