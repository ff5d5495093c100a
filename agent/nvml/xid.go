package nvml

import (
	"fmt"
	"math"

	gonvml "github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// maxEvents keeps a storm of events from holding up a reading. The rest wait for the next.
const maxEvents = 256

// judgeXid says what an Xid means for a card. The driver calls them all critical, even a program's own bugs.
func judgeXid(xid int) (wire.Health, string) {
	switch xid {
	case 13, 31, 43, 45, 68: // a program's fault, or the cleanup after it
		return wire.HealthOK, ""
	case 154: // announces what another Xid calls for
		return wire.HealthOK, ""
	case 63, 92, 94:
		return wire.HealthWarning, fmt.Sprintf("Xid %d: a memory error that the GPU has contained", xid)
	case 48, 62, 64, 74, 95, 119, 120, 140, 143:
		return wire.HealthFailed, fmt.Sprintf("Xid %d: a hardware or firmware fault; reset the GPU", xid)
	case 79:
		return wire.HealthFailed, "Xid 79: it has fallen off the bus; reboot the node"
	default: // also 109, on which NVIDIA's own tools disagree
		return wire.HealthWarning, fmt.Sprintf("Xid %d: see the kernel's log", xid)
	}
}

func (l *library) openEvents() {
	if !l.has("nvmlEventSetCreate") || !l.has("nvmlEventSetWait_v2", "nvmlEventSetWait") ||
		!l.has("nvmlDeviceGetSupportedEventTypes") || !l.has("nvmlDeviceRegisterEvents") {
		return
	}
	if set, ret := l.api.EventSetCreate(); ret == gonvml.SUCCESS {
		l.events = set
	}
}

// watch asks for a card's Xids, which arrive only from then on.
func (l *library) watch(device gonvml.Device, uuid string) {
	if l.events == nil || l.watched[device] == uuid {
		return
	}
	supported, ret := device.GetSupportedEventTypes()
	if wanted := supported & gonvml.EventTypeXidCriticalError; ret == gonvml.SUCCESS && wanted != 0 {
		ret = device.RegisterEvents(wanted, l.events)
	}
	if ret == gonvml.SUCCESS || ret == gonvml.ERROR_NOT_SUPPORTED {
		l.watched[device] = uuid
	}
}

func (l *library) takeEvents() (events []event) {
	if l.events == nil {
		return nil
	}
	for range maxEvents {
		data, ret := l.events.Wait(0)
		if ret != gonvml.SUCCESS {
			break // usually a timeout, which means that there are no more
		}
		e := event{Card: l.watched[data.Device], Instance: wholeCard, Xid: int(data.EventData)}
		if l.has("nvmlEventSetWait_v2") && data.GpuInstanceId != math.MaxUint32 {
			e.Instance = int(data.GpuInstanceId)
		}
		if data.EventType == gonvml.EventTypeXidCriticalError {
			events = append(events, e)
		}
	}
	return events
}
