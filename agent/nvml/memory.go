package nvml

import (
	"math"
	"slices"
	"strings"
	"syscall"

	gonvml "github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// memory prefers version 2, whose used memory leaves out what the driver reserves.
func (l *library) memory(device gonvml.Device, gpu *wire.GPUReport) gonvml.Return {
	if l.has("nvmlDeviceGetMemoryInfo_v2") {
		if m, ret := device.GetMemoryInfo_v2(); ret == gonvml.SUCCESS {
			gpu.MemoryMiB, gpu.MemoryUsedMiB = mebibytes(m.Total), mebibytes(m.Used)
			return gonvml.SUCCESS
		}
	}
	if !l.has("nvmlDeviceGetMemoryInfo") {
		return gonvml.ERROR_FUNCTION_NOT_FOUND
	}
	m, ret := device.GetMemoryInfo()
	if ret == gonvml.SUCCESS {
		gpu.MemoryMiB, gpu.MemoryUsedMiB = mebibytes(m.Total), mebibytes(m.Used)
	}
	return ret
}

// shareHostMemory gives the host's RAM as the GPU's, of which only what its processes hold counts as used.
func shareHostMemory(gpu *wire.GPUReport) {
	gpu.SharedMemory, gpu.MemoryMiB, gpu.MemoryUsedMiB = true, nil, heldBy(gpu.Processes)
	var host syscall.Sysinfo_t
	if syscall.Sysinfo(&host) == nil {
		gpu.MemoryMiB = mebibytes(host.Totalram * uint64(host.Unit))
	}
}

// heldBy adds up the memory of processes. It is nil if they, or what one of them holds, are unknown.
func heldBy(processes []wire.Process) *int64 {
	if processes == nil {
		return nil
	}
	var used int64
	for _, p := range processes {
		if p.MemoryMiB == nil {
			return nil
		}
		used += *p.MemoryMiB
	}
	return &used
}

// mebibytes is nil for NVML's "not available".
func mebibytes(bytes uint64) *int64 {
	if bytes == math.MaxUint64 {
		return nil
	}
	return new(int64(bytes >> 20))
}

// lingers reports whether a model's memory can stay in use after its processes have
// ended. It is a NUMA node of the host, whose kernel keeps pages there.
func lingers(model string) bool {
	return slices.ContainsFunc(strings.Fields(model), func(word string) bool { return word == "GH200" || word == "GB200" || word == "GB300" })
}
