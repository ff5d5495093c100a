package nvml

import (
	"fmt"
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/dl"
	gonvml "github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// library is NVML, loaded and started. Calling a function that it lacks would end
// the process, so every call is either in required or behind has.
type library struct {
	api     gonvml.Interface
	file    *dl.DynamicLibrary
	symbols map[string]bool
	driver  wire.Driver

	traits  map[string]traits // by the card's UUID
	events  gonvml.EventSet   // nil if the driver has none
	watched map[gonvml.Device]string
	// The GPM samples of the previous reading and of this one, by UUID.
	before, taken map[string]gpmSample
}

// required lists, for each function that nothing works without, the names that go-nvml chooses from.
var required = [][]string{
	{"nvmlInit_v2", "nvmlInit"},
	{"nvmlErrorString"},
	{"nvmlDeviceGetCount_v2", "nvmlDeviceGetCount"},
	{"nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetHandleByIndex"},
	{"nvmlDeviceGetUUID"},
	{"nvmlDeviceGetName"},
}

// open returns a library only if the driver's state is ok.
func open(path string) (*library, wire.Driver) {
	// go-nvml would load it too, but hides why that fails.
	file := dl.New(path, dl.RTLD_LAZY|dl.RTLD_GLOBAL)
	if err := file.Open(); err != nil {
		return nil, wire.Driver{State: wire.DriverLibraryNotFound, Message: "cannot load NVML; is the NVIDIA driver installed? " + err.Error()}
	}
	l := &library{
		api: gonvml.New(gonvml.WithLibraryPath(path)), file: file, symbols: map[string]bool{},
		traits: map[string]traits{}, watched: map[gonvml.Device]string{}, taken: map[string]gpmSample{},
	}
	for _, names := range required {
		if !l.has(names...) {
			return nil, wire.Driver{State: wire.DriverError, Message: fmt.Sprintf("%s is not a usable NVML: it lacks %s", path, names[0])}
		}
	}
	if ret := l.api.Init(); ret != gonvml.SUCCESS {
		return nil, driverFailure("start NVML", ret)
	}

	l.driver.State = wire.DriverOK
	if l.has("nvmlSystemGetDriverVersion") {
		if version, ret := l.api.SystemGetDriverVersion(); ret == gonvml.SUCCESS {
			l.driver.Version = version
		}
	}
	if l.has("nvmlSystemGetCudaDriverVersion") {
		if version, ret := l.api.SystemGetCudaDriverVersion(); ret == gonvml.SUCCESS {
			l.driver.CUDA = fmt.Sprintf("%d.%d", version/1000, version%1000/10)
		}
	}
	l.openEvents()
	return l, l.driver
}

// has reports whether the library has any of these C functions.
func (l *library) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		found, looked := l.symbols[name]
		if !looked {
			found = l.file.Lookup(name) == nil
			l.symbols[name] = found
		}
		return found
	})
}

func (l *library) read() reading {
	count, ret := l.api.DeviceGetCount()
	if ret != gonvml.SUCCESS {
		return reading{Driver: driverFailure("count the GPUs", ret)}
	}
	r := reading{Driver: l.driver}
	defer l.turnSamples()
	for index := range count {
		c, ret := l.card(index)
		if isDriverFault(ret) {
			return reading{Driver: driverFailure("read a GPU", ret)}
		}
		if ret != gonvml.SUCCESS {
			c = card{Bus: c.Bus, GPUReport: failed(c.GPUReport, ret.Error())}
		}
		r.Cards = append(r.Cards, c)
	}
	r.Events = l.takeEvents()
	return r
}

// failed keeps what tells a GPU from others, and none of its readings.
func failed(gpu wire.GPUReport, fault string) wire.GPUReport {
	return wire.GPUReport{
		UUID: gpu.UUID, Index: gpu.Index, Model: gpu.Model, MemoryMiB: gpu.MemoryMiB, SharedMemory: gpu.SharedMemory,
		MIGProfile: gpu.MIGProfile, ParentUUID: gpu.ParentUUID, Health: wire.HealthFailed, Fault: fault,
	}
}

// isDriverFault reports whether ret speaks of the whole driver, whichever GPU was asked.
func isDriverFault(ret gonvml.Return) bool {
	return ret == gonvml.ERROR_DRIVER_NOT_LOADED || ret == gonvml.ERROR_LIB_RM_VERSION_MISMATCH || ret == gonvml.ERROR_UNINITIALIZED
}

func driverFailure(action string, ret gonvml.Return) wire.Driver {
	switch ret {
	case gonvml.ERROR_DRIVER_NOT_LOADED:
		return wire.Driver{State: wire.DriverNotLoaded, Message: "the NVIDIA kernel module is not loaded"}
	case gonvml.ERROR_LIB_RM_VERSION_MISMATCH:
		return wire.Driver{State: wire.DriverMismatch, Message: "NVML and the kernel module differ in version; after a driver upgrade, reboot"}
	case gonvml.ERROR_LIBRARY_NOT_FOUND:
		return wire.Driver{State: wire.DriverLibraryNotFound, Message: fmt.Sprintf("cannot %s: %s", action, ret)}
	default:
		return wire.Driver{State: wire.DriverError, Message: fmt.Sprintf("cannot %s: %s", action, ret)}
	}
}
