package nvmltest

import (
	"bytes"
	"fmt"
	"math"
)

// Machine is all that the library answers with.
type Machine struct {
	Driver string
	CUDA   int // as NVML gives it: 13010 for 13.1
	GPUs   []GPU
	Faults Faults // of the driver as a whole
}

// GPU is one device. A nil reading is one that it does not support.
type GPU struct {
	Index       int // a machine's indexes run from 0 without a gap, in any order
	UUID        string
	Name        string
	Memory      *Memory
	Utilization *Utilization
	Compute     []Process
	Graphics    []Process
	MPS         []Process
	Faults      Faults
}

// Memory is a GPU's frame buffer. What is used does not include what is reserved.
type Memory struct{ TotalMiB, ReservedMiB, UsedMiB uint64 }

// Utilization is in percent.
type Utilization struct{ GPU, Memory int }

// Process is an entry of a process list. Give the PID of a real process for it to have an owner.
type Process struct {
	PID       int
	MemoryMiB uint64
}

// UnknownMemory is the MemoryMiB of a process whose use the driver cannot tell.
const UnknownMemory = math.MaxUint64

// Faults says what functions do instead of answering. A key is a C name without
// its version, such as nvmlInit, or EveryCall.
type Faults map[string]Fault

// EveryCall stands for all functions that have no entry of their own.
const EveryCall = "*"

// Fault is one of NVML's return codes, or Hang or Crash.
type Fault int

// Hang lasts until the fault is taken away.
const (
	Crash           Fault = -2
	Hang            Fault = -1
	NotSupported    Fault = 3
	NoPermission    Fault = 4
	DriverNotLoaded Fault = 9
	GPUIsLost       Fault = 15
	ResetRequired   Fault = 16
	VersionMismatch Fault = 18
)

// encode writes the file that testdata/nvml.c describes.
func (m Machine) encode() []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, "-1 driver %s\n-1 cuda %d\n-1 count %d\n", m.Driver, m.CUDA, len(m.GPUs))
	m.Faults.encode(&out, -1)
	for _, g := range m.GPUs {
		fmt.Fprintf(&out, "%[1]d uuid %[2]s\n%[1]d name %[3]s\n", g.Index, g.UUID, g.Name)
		if g.Memory != nil {
			fmt.Fprintln(&out, g.Index, "memory", g.Memory.TotalMiB<<20, g.Memory.ReservedMiB<<20, g.Memory.UsedMiB<<20)
		}
		if g.Utilization != nil {
			fmt.Fprintln(&out, g.Index, "utilization", g.Utilization.GPU, g.Utilization.Memory)
		}
		encodeProcesses(&out, g.Index, "compute", g.Compute)
		encodeProcesses(&out, g.Index, "graphics", g.Graphics)
		encodeProcesses(&out, g.Index, "mps", g.MPS)
		g.Faults.encode(&out, g.Index)
	}
	return out.Bytes()
}

func (f Faults) encode(out *bytes.Buffer, gpu int) {
	for function, fault := range f {
		fmt.Fprintln(out, gpu, function, fault)
	}
}

func encodeProcesses(out *bytes.Buffer, gpu int, key string, list []Process) {
	fmt.Fprintf(out, "%d %s ", gpu, key)
	for _, p := range list {
		size := p.MemoryMiB
		if size != UnknownMemory {
			size <<= 20
		}
		fmt.Fprintf(out, "%d %d ", p.PID, size)
	}
	out.WriteByte('\n')
}
