package nvmltest

import (
	"bytes"
	"cmp"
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

	Bus          string // as "0000:3b:00"
	Capability   string // as "9.0"
	Links        []Link
	Milliwatts   *uint64
	Millijoules  *uint64 // since the driver was loaded
	TemperatureC *uint64
	Uncorrected  *uint64 // ECC errors in its lifetime
	ClockReasons *uint64 // NVML's bit mask
	Remap        *Remap
	Activity     *Activity // not nil for a card that has GPM
	Xids         []Xid     // all so far: append to raise one
	MIG          *MIG
}

// Link is an NVLink. The zero value is one that is down.
type Link struct {
	Bus    string // of the far end
	Switch bool
}

// Remap is the state of row remapping.
type Remap struct{ Pending, Failed bool }

// Activity is what GPM measures, in percent. A negative value is a metric that fails.
type Activity struct{ Graphics, SM float64 }

// Xid is an event, of the whole card if Instance is nil.
type Xid struct {
	Code     int
	Instance *int
}

// MIG is the state of a card that can be sliced.
type MIG struct {
	Enabled, Pending bool
	Slices           []Slice
}

// Slice is a MIG device.
type Slice struct {
	Slot     int // below 7; there may be gaps
	Instance int
	UUID     string
	Name     string
	SMs      int
	Sevenths int // the g of its profile
	Memory   Memory
	Compute  []Process
	Activity *Activity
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
		g.encode(&out)
		g.encodeSensors(&out)
		g.encodeMIG(&out)
	}
	return out.Bytes()
}

func (g GPU) encode(out *bytes.Buffer) {
	fmt.Fprintf(out, "%[1]d uuid %[2]s\n%[1]d name %[3]s\n", g.Index, g.UUID, g.Name)
	if g.Memory != nil {
		fmt.Fprintln(out, g.Index, "memory", g.Memory.TotalMiB<<20, g.Memory.ReservedMiB<<20, g.Memory.UsedMiB<<20)
	}
	if g.Utilization != nil {
		fmt.Fprintln(out, g.Index, "utilization", g.Utilization.GPU, g.Utilization.Memory)
	}
	if g.Activity != nil {
		fmt.Fprintln(out, g.Index, "gpm", g.Activity.Graphics, g.Activity.SM)
	}
	encodeProcesses(out, g.Index, "compute", g.Compute)
	encodeProcesses(out, g.Index, "graphics", g.Graphics)
	encodeProcesses(out, g.Index, "mps", g.MPS)
	g.Faults.encode(out, g.Index)
}

func (g GPU) encodeSensors(out *bytes.Buffer) {
	for key, value := range map[string]*uint64{
		"power": g.Milliwatts, "energy": g.Millijoules, "temperature": g.TemperatureC, "ecc": g.Uncorrected, "clocks": g.ClockReasons,
	} {
		if value != nil {
			fmt.Fprintln(out, g.Index, key, *value)
		}
	}
	if g.Bus != "" {
		fmt.Fprintln(out, g.Index, "bus", g.Bus)
	}
	if g.Capability != "" {
		fmt.Fprintln(out, g.Index, "capability", g.Capability)
	}
	if g.Remap != nil {
		fmt.Fprintln(out, g.Index, "remap", bit(g.Remap.Pending), bit(g.Remap.Failed))
	}
	for i, link := range g.Links {
		const switchType = 2
		fmt.Fprintf(out, "%d link%d %d %s\n", g.Index, i, switchType*bit(link.Switch), link.Bus)
	}
	fmt.Fprintf(out, "%d xids ", g.Index)
	for _, xid := range g.Xids {
		fmt.Fprintf(out, "%d %d ", xid.Code, *cmp.Or(xid.Instance, new(math.MaxUint32)))
	}
	out.WriteByte('\n')
}

func (g GPU) encodeMIG(out *bytes.Buffer) {
	if g.MIG == nil {
		return
	}
	fmt.Fprintln(out, g.Index, "mig", bit(g.MIG.Enabled), bit(g.MIG.Pending))
	for _, s := range g.MIG.Slices {
		const maxGPUs = 64
		id := g.Index + maxGPUs*(s.Slot+1)
		GPU{Index: id, UUID: s.UUID, Name: s.Name, Memory: &s.Memory, Compute: s.Compute, Activity: s.Activity}.encode(out)
		fmt.Fprintln(out, id, "instance", s.Instance)
		fmt.Fprintln(out, id, "attributes", s.SMs, s.Sevenths, s.Memory.TotalMiB)
	}
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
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
