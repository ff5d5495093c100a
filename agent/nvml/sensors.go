package nvml

import gonvml "github.com/NVIDIA/go-nvml/pkg/nvml"

// harmfulSlowdowns leaves out idling and the power cap, which are how a sound GPU works.
const harmfulSlowdowns = 0x8 | 0x20 | 0x40 | 0x80 // hardware, heat (by software and hardware), power brake

func (l *library) power(device gonvml.Device, c *card) gonvml.Return {
	if !l.has("nvmlDeviceGetPowerUsage") {
		return gonvml.ERROR_FUNCTION_NOT_FOUND
	}
	milliwatts, ret := device.GetPowerUsage()
	if ret == gonvml.SUCCESS {
		c.PowerW = new(float64(milliwatts) / 1000)
	}
	return ret
}

func (l *library) energy(device gonvml.Device, c *card) gonvml.Return {
	if !l.has("nvmlDeviceGetTotalEnergyConsumption") {
		return gonvml.ERROR_FUNCTION_NOT_FOUND
	}
	millijoules, ret := device.GetTotalEnergyConsumption()
	if ret == gonvml.SUCCESS {
		c.Millijoules = &millijoules
	}
	return ret
}

func (l *library) temperature(device gonvml.Device, c *card) gonvml.Return {
	if l.has("nvmlDeviceGetTemperatureV") {
		if t, ret := device.GetTemperatureV().V1(); ret == gonvml.SUCCESS {
			c.TemperatureC = new(float64(t.Temperature))
			return gonvml.SUCCESS
		}
	}
	if !l.has("nvmlDeviceGetTemperature") {
		return gonvml.ERROR_FUNCTION_NOT_FOUND
	}
	celsius, ret := device.GetTemperature(gonvml.TEMPERATURE_GPU)
	if ret == gonvml.SUCCESS {
		c.TemperatureC = new(float64(celsius))
	}
	return ret
}

// ecc takes the lifetime count, which a reload of the driver does not reset.
func (l *library) ecc(device gonvml.Device, c *card) gonvml.Return {
	if !l.has("nvmlDeviceGetTotalEccErrors") {
		return gonvml.ERROR_FUNCTION_NOT_FOUND
	}
	count, ret := device.GetTotalEccErrors(gonvml.MEMORY_ERROR_TYPE_UNCORRECTED, gonvml.AGGREGATE_ECC)
	if ret == gonvml.SUCCESS {
		c.Uncorrected = &count
	}
	return ret
}

func (l *library) remapping(device gonvml.Device, c *card) gonvml.Return {
	if !l.has("nvmlDeviceGetRemappedRows") {
		return gonvml.ERROR_FUNCTION_NOT_FOUND
	}
	_, _, pending, failure, ret := device.GetRemappedRows()
	if ret == gonvml.SUCCESS {
		c.RemapPending, c.RemapFailed = pending, failure
	}
	return ret
}

func (l *library) throttling(device gonvml.Device, c *card) gonvml.Return {
	reasons, ret := uint64(0), gonvml.ERROR_FUNCTION_NOT_FOUND
	switch {
	case l.has("nvmlDeviceGetCurrentClocksEventReasons"):
		reasons, ret = device.GetCurrentClocksEventReasons()
	case l.has("nvmlDeviceGetCurrentClocksThrottleReasons"):
		reasons, ret = device.GetCurrentClocksThrottleReasons()
	}
	c.Slowed = ret == gonvml.SUCCESS && reasons&harmfulSlowdowns != 0
	return ret
}
