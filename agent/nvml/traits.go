package nvml

import (
	"fmt"
	"slices"
	"time"

	gonvml "github.com/NVIDIA/go-nvml/pkg/nvml"
)

// traitsLifetime spares the driver some fifty calls a card in all but a few readings.
const traitsLifetime = 5 * time.Minute

// traits is what seldom changes about a card.
type traits struct {
	bus        string
	links      []string
	gpm        bool
	capability string
	probed     time.Time
}

func (l *library) traitsOf(device gonvml.Device, uuid string) traits {
	l.watch(device, uuid)
	if t := l.traits[uuid]; time.Since(t.probed) < traitsLifetime {
		return t
	}
	t := traits{links: l.links(device), gpm: l.hasGPM(device), probed: time.Now()}
	if l.has("nvmlDeviceGetPciInfo_v3", "nvmlDeviceGetPciInfo_v2", "nvmlDeviceGetPciInfo") {
		if pci, ret := device.GetPciInfo(); ret == gonvml.SUCCESS {
			t.bus = busName(pci)
		}
	}
	if l.has("nvmlDeviceGetCudaComputeCapability") {
		if major, minor, ret := device.GetCudaComputeCapability(); ret == gonvml.SUCCESS {
			t.capability = fmt.Sprintf("%d.%d", major, minor)
		}
	}
	l.traits[uuid] = t
	return t
}

// links probes each NVLink, because the driver's topology levels speak of PCIe alone.
func (l *library) links(device gonvml.Device) (ends []string) {
	if !l.has("nvmlDeviceGetNvLinkState") {
		return nil
	}
	for link := range gonvml.NVLINK_MAX_LINKS {
		if state, ret := device.GetNvLinkState(link); ret != gonvml.SUCCESS || state != gonvml.FEATURE_ENABLED {
			continue
		}
		if end := l.farEnd(device, link); end != "" && !slices.Contains(ends, end) {
			ends = append(ends, end)
		}
	}
	return ends
}

// farEnd is empty for a link that leads to the CPU, or that cannot be followed.
func (l *library) farEnd(device gonvml.Device, link int) string {
	if l.has("nvmlDeviceGetNvLinkRemoteDeviceType") {
		kind, ret := device.GetNvLinkRemoteDeviceType(link)
		if ret == gonvml.SUCCESS && kind == gonvml.NVLINK_DEVICE_TYPE_SWITCH {
			return anySwitch
		}
		if ret == gonvml.SUCCESS && kind == gonvml.NVLINK_DEVICE_TYPE_IBMNPU {
			return ""
		}
	}
	if l.has("nvmlDeviceGetNvLinkRemotePciInfo_v2", "nvmlDeviceGetNvLinkRemotePciInfo") {
		if pci, ret := device.GetNvLinkRemotePciInfo(link); ret == gonvml.SUCCESS {
			return busName(pci)
		}
	}
	return ""
}

// busName is written as in the kernel's log.
func busName(pci gonvml.PciInfo) string {
	return fmt.Sprintf("%04x:%02x:%02x", pci.Domain, pci.Bus, pci.Device)
}
