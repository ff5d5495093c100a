package nvml

import (
	"slices"
	"strings"

	gonvml "github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/berth-gpu/berth/agent"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// card reads one GPU. A reading that the GPU does not support stays nil; the return
// code is a failure only if the GPU cannot be identified or is out of order.
func (l *library) card(index int) (card, gonvml.Return) {
	c := card{GPUReport: wire.GPUReport{Index: index, Health: wire.HealthOK}}
	device, ret := l.api.DeviceGetHandleByIndex(index)
	if ret != gonvml.SUCCESS {
		return c, ret
	}
	uuid, ret := device.GetUUID()
	if ret != gonvml.SUCCESS {
		return c, ret
	}
	model, ret := device.GetName()
	if ret != gonvml.SUCCESS {
		return c, ret
	}
	c.UUID, c.Model = uuid, model
	traits := l.traitsOf(device, uuid)
	c.Bus, c.Links, c.ComputeCapability = traits.bus, traits.links, traits.capability

	for _, read := range []func(gonvml.Device, *card) gonvml.Return{l.power, l.energy, l.temperature, l.ecc, l.remapping, l.throttling, l.migMode} {
		if ret := read(device, &c); isOutOfOrder(ret) {
			return c, ret
		}
	}
	if c.MIG {
		ret = l.slices(device, &c, traits.gpm)
		return c, ret
	}
	for _, read := range []func(gonvml.Device, *wire.GPUReport) gonvml.Return{l.memory, l.utilization, l.processes} {
		if ret := read(device, &c.GPUReport); isOutOfOrder(ret) {
			return c, ret
		}
	}
	if traits.gpm {
		_, c.SMActivity = l.activity(device, uuid, wholeCard)
	}
	// Some drivers answer for a GB10 as if it had memory of its own.
	if slices.Contains(strings.Fields(model), "GB10") {
		shareHostMemory(&c.GPUReport)
	}
	return c, gonvml.SUCCESS
}

func isOutOfOrder(ret gonvml.Return) bool {
	return ret == gonvml.ERROR_GPU_IS_LOST || ret == gonvml.ERROR_RESET_REQUIRED || isDriverFault(ret)
}

func (l *library) utilization(device gonvml.Device, gpu *wire.GPUReport) gonvml.Return {
	if !l.has("nvmlDeviceGetUtilizationRates") {
		return gonvml.ERROR_FUNCTION_NOT_FOUND
	}
	rates, ret := device.GetUtilizationRates()
	if ret == gonvml.SUCCESS && rates.Gpu <= 100 {
		gpu.Utilization = new(float64(rates.Gpu))
	}
	return ret
}

// processes merges NVML's three lists, in which one process may stand more than once.
func (l *library) processes(device gonvml.Device, gpu *wire.GPUReport) gonvml.Return {
	lists := []struct {
		symbol string
		get    func() ([]gonvml.ProcessInfo, gonvml.Return)
	}{
		{"nvmlDeviceGetComputeRunningProcesses", device.GetComputeRunningProcesses},
		{"nvmlDeviceGetGraphicsRunningProcesses", device.GetGraphicsRunningProcesses},
		{"nvmlDeviceGetMPSComputeRunningProcesses", device.GetMPSComputeRunningProcesses},
	}
	for i, list := range lists {
		if !l.has(list.symbol+"_v3", list.symbol+"_v2", list.symbol) {
			continue
		}
		infos, ret := list.get()
		if isOutOfOrder(ret) {
			return ret
		}
		// Only the compute list can show that nothing is running.
		if ret != gonvml.SUCCESS || (i > 0 && len(infos) == 0) {
			continue
		}
		found := make([]wire.Process, len(infos))
		for j, info := range infos {
			found[j] = wire.Process{PID: int64(info.Pid), MemoryMiB: mebibytes(info.UsedGpuMemory)}
		}
		gpu.Processes = agent.MergeProcesses(gpu.Processes, found)
	}
	return gonvml.SUCCESS
}
