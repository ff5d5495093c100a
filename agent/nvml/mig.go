package nvml

import (
	"fmt"
	"slices"
	"strings"

	gonvml "github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// migMode goes by the current mode: a pending one changes nothing until the card is reset.
func (l *library) migMode(device gonvml.Device, c *card) gonvml.Return {
	if !l.has("nvmlDeviceGetMigMode") {
		return gonvml.ERROR_FUNCTION_NOT_FOUND
	}
	current, _, ret := device.GetMigMode()
	c.MIG = ret == gonvml.SUCCESS && current == gonvml.DEVICE_MIG_ENABLE
	return ret
}

// slices lists a card's MIG devices afresh, because their handles go stale and are reused.
func (l *library) slices(device gonvml.Device, c *card, gpm bool) gonvml.Return {
	if !l.has("nvmlDeviceGetMaxMigDeviceCount") || !l.has("nvmlDeviceGetMigDeviceHandleByIndex") {
		return gonvml.ERROR_FUNCTION_NOT_FOUND
	}
	slots, ret := device.GetMaxMigDeviceCount()
	if ret != gonvml.SUCCESS {
		return ret
	}
	refusal := gonvml.SUCCESS
	sharers := map[int]int{}
	for slot := range slots {
		s, ret := l.slice(device, slot)
		switch {
		case ret == gonvml.SUCCESS:
			s.Index, s.Model, s.ParentUUID, s.ComputeCapability = c.Index, c.Model, c.UUID, c.ComputeCapability
			c.Slices = append(c.Slices, s)
			sharers[s.Instance]++
		case isOutOfOrder(ret):
			return ret
		case ret != gonvml.ERROR_NOT_FOUND:
			refusal = ret
		}
	}
	if len(c.Slices) == 0 {
		_ = l.memory(device, &c.GPUReport) // the card is listed instead, with its size if that can be had
		return refusal
	}
	for i := range c.Slices {
		// GPM and the memory call see GPU instances, and cannot tell apart the slices that share one.
		s := &c.Slices[i]
		inUse := func(other slice) bool { return other.Instance == s.Instance && len(other.Processes) > 0 }
		switch {
		case s.Instance == wholeCard:
		case sharers[s.Instance] == 1 && gpm:
			s.Utilization, s.SMActivity = l.activity(device, s.UUID, s.Instance)
		case sharers[s.Instance] > 1 && slices.ContainsFunc(c.Slices, inUse):
			s.MemoryUsedMiB = heldBy(s.Processes)
		}
	}
	return gonvml.SUCCESS
}

func (l *library) slice(card gonvml.Device, slot int) (slice, gonvml.Return) {
	s := slice{GPUReport: wire.GPUReport{Health: wire.HealthOK}, Instance: wholeCard}
	device, ret := card.GetMigDeviceHandleByIndex(slot)
	if ret != gonvml.SUCCESS {
		return s, ret
	}
	if s.UUID, ret = device.GetUUID(); ret != gonvml.SUCCESS {
		return s, ret
	}
	if l.has("nvmlDeviceGetGpuInstanceId") {
		if id, ret := device.GetGpuInstanceId(); ret == gonvml.SUCCESS {
			s.Instance = id
		}
	}
	if l.has("nvmlDeviceGetAttributes_v2") {
		if a, ret := device.GetAttributes(); ret == gonvml.SUCCESS {
			s.SMs, s.MIGProfile = int(a.MultiprocessorCount), profileOf(a)
		}
	}
	if name, ret := device.GetName(); ret == gonvml.SUCCESS {
		if _, profile, ok := strings.Cut(name, " MIG "); ok {
			s.MIGProfile = profile
		}
	}
	if s.MIGProfile == "" {
		return s, gonvml.ERROR_NOT_SUPPORTED // it would pass for a whole card
	}
	for _, read := range []func(gonvml.Device, *wire.GPUReport) gonvml.Return{l.memory, l.processes} {
		if ret := read(device, &s.GPUReport); isOutOfOrder(ret) {
			return s, ret
		}
	}
	return s, gonvml.SUCCESS
}

// profileOf serves for a driver that does not put the profile in a slice's name.
func profileOf(a gonvml.DeviceAttributes) string {
	profile := fmt.Sprintf("%dg.%dgb", a.GpuInstanceSliceCount, (a.MemorySizeMB+1023)/1024)
	if a.ComputeInstanceSliceCount < a.GpuInstanceSliceCount {
		return fmt.Sprintf("%dc.%s", a.ComputeInstanceSliceCount, profile)
	}
	return profile
}
