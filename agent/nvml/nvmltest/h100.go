package nvmltest

import (
	"fmt"
	"slices"
)

// The figures here are those that nvidia-smi showed for a real H100 SXM, idle and under load.

// NewMachine has the given GPUs under the H100's driver.
func NewMachine(gpus ...GPU) Machine {
	return Machine{Driver: "590.48.01", CUDA: 13010, GPUs: gpus}
}

// H100 is an idle H100.
func H100(index int, uuid string) GPU {
	return GPU{
		Index:       index,
		UUID:        uuid,
		Name:        "NVIDIA H100 80GB HBM3",
		Memory:      &Memory{TotalMiB: 81559, ReservedMiB: 479},
		Utilization: &Utilization{},
	}
}

// LoadedH100 is the same card under a stress test, which runs as pid.
// The two small processes that ran beside it are there too if their PIDs are given.
func LoadedH100(index int, uuid string, pid int, others ...int) GPU {
	gpu := H100(index, uuid)
	gpu.Memory.UsedMiB = 19818
	gpu.Utilization = &Utilization{GPU: 100, Memory: 11}
	gpu.Compute = []Process{{PID: pid, MemoryMiB: 15690}}
	sizes := [...]uint64{2566, 1542}
	for i, other := range others {
		gpu.Compute = append(gpu.Compute, Process{PID: other, MemoryMiB: sizes[i]})
	}
	return gpu
}

// WithSensors gives an idle H100 everything else that such a card tells, and a bus that goes by its index.
// The counters and the activity, which nvidia-smi does not print, are made up.
func (g GPU) WithSensors() GPU {
	g.Bus = fmt.Sprintf("0000:%02x:00", 0x18+g.Index)
	g.Milliwatts, g.TemperatureC, g.ClockReasons = new(uint64(69_850)), new(uint64(41)), new(uint64(0x1))
	g.Millijoules, g.Uncorrected = new(uint64(1_000_000)), new(uint64(0))
	g.Remap, g.Activity, g.MIG = &Remap{}, &Activity{}, &MIG{}
	return g
}

// HGX is eight loaded H100s with all sensors, joined by switches. It makes an agent do the most that 8 whole GPUs can.
func HGX(pid int) Machine {
	m := NewMachine()
	for i := range 8 {
		gpu := LoadedH100(i, fmt.Sprint("GPU-", i), pid).WithSensors()
		gpu.Links = slices.Repeat([]Link{{Bus: "ffffffff:ff:ff", Switch: true}}, 18)
		m.GPUs = append(m.GPUs, gpu)
	}
	return m
}
