package nvml

import (
	"time"

	gonvml "github.com/NVIDIA/go-nvml/pkg/nvml"
)

// minSampleGap is how far apart GPM needs its two samples to be.
const minSampleGap = 100 * time.Millisecond

type gpmSample struct {
	gonvml.GpmSample
	at time.Time
}

func (l *library) hasGPM(device gonvml.Device) bool {
	for _, name := range []string{"nvmlGpmQueryDeviceSupport", "nvmlGpmSampleAlloc", "nvmlGpmSampleFree", "nvmlGpmSampleGet", "nvmlGpmMetricsGet"} {
		if !l.has(name) {
			return false
		}
	}
	support, ret := device.GpmQueryDeviceSupport()
	return ret == gonvml.SUCCESS && support.IsSupportedDevice != 0
}

// activity says, for a card or one of its instances, in what percent of the time since
// the previous reading anything ran, and how busy the SMs were. The first reading has neither.
func (l *library) activity(card gonvml.Device, uuid string, instance int) (running, sm *float64) {
	sample, ret := l.api.GpmSampleAlloc()
	if ret != gonvml.SUCCESS {
		return nil, nil
	}
	switch {
	case instance == wholeCard:
		ret = card.GpmSampleGet(sample)
	case l.has("nvmlGpmMigSampleGet"):
		ret = card.GpmMigSampleGet(instance, sample)
	default:
		ret = gonvml.ERROR_FUNCTION_NOT_FOUND
	}
	if ret != gonvml.SUCCESS {
		_ = sample.Free()
		return nil, nil
	}
	l.taken[uuid] = gpmSample{sample, time.Now()}

	before, ok := l.before[uuid]
	if !ok || time.Since(before.at) <= minSampleGap {
		return nil, nil
	}
	query := gonvml.GpmMetricsGetType{NumMetrics: 2, Sample1: before.GpmSample, Sample2: sample}
	query.Metrics[0].MetricId = uint32(gonvml.GPM_METRIC_GRAPHICS_UTIL)
	query.Metrics[1].MetricId = uint32(gonvml.GPM_METRIC_SM_UTIL)
	if l.api.GpmMetricsGet(&query) != gonvml.SUCCESS {
		return nil, nil
	}
	return percent(query.Metrics[0]), percent(query.Metrics[1])
}

// percent is nil for a metric that failed or is not a number.
func percent(m gonvml.GpmMetric) *float64 {
	if m.NvmlReturn == uint32(gonvml.SUCCESS) && m.Value >= 0 {
		return new(min(m.Value, 100))
	}
	return nil
}

// turnSamples ends a reading: its samples are kept for the next, and older ones freed.
func (l *library) turnSamples() {
	for _, sample := range l.before {
		_ = sample.Free()
	}
	l.before, l.taken = l.taken, map[string]gpmSample{}
}
