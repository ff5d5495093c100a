package agent

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// window is the samples of one report. They all list the same GPUs in the same order.
// A sample that lacks a reading never counts as zero.
type window struct {
	samples []Sample
}

func (w *window) add(s Sample) { w.samples = append(w.samples, s) }
func (w *window) empty() bool  { return len(w.samples) == 0 }

// repeat adds a sample that an earlier report has had, without what must count only once.
func (w *window) repeat(s Sample) {
	s.GPUs = slices.Clone(s.GPUs)
	for i := range s.GPUs {
		gpu := &s.GPUs[i]
		gpu.EnergyJ, gpu.ECCErrors, gpu.Xids = none(gpu.EnergyJ), none(gpu.ECCErrors), nil
	}
	w.add(s)
}

// report sums up a window that is not empty.
func (w *window) report(from, to time.Time, version string) wire.Report {
	last := w.samples[len(w.samples)-1]
	driver := last.Driver
	gpus := make([]wire.GPUReport, len(last.GPUs))
	for i := range gpus {
		gpus[i] = w.gpu(i)
	}
	return wire.Report{From: from, To: to, GPUs: gpus, AgentVersion: version, Driver: &driver, Host: w.host()}
}

// gpu gives the means of rates, the peaks of levels, the sums of what is counted,
// the worst health, and every process and Xid seen.
func (w *window) gpu(i int) wire.GPUReport {
	out := w.samples[len(w.samples)-1].GPUs[i]
	out.Processes, out.EnergyJ, out.ECCErrors, out.Xids = nil, nil, nil, nil
	var utilization, activity, power mean
	for _, s := range w.samples {
		gpu := s.GPUs[i]
		utilization.add(gpu.Utilization)
		activity.add(gpu.SMActivity)
		power.add(gpu.PowerW)
		out.MemoryMiB = peak(out.MemoryMiB, gpu.MemoryMiB)
		out.MemoryUsedMiB = peak(out.MemoryUsedMiB, gpu.MemoryUsedMiB)
		out.TemperatureC = peak(out.TemperatureC, gpu.TemperatureC)
		out.EnergyJ, out.ECCErrors = sum(out.EnergyJ, gpu.EnergyJ), sum(out.ECCErrors, gpu.ECCErrors)
		out.RemapPending, out.Throttled = out.RemapPending || gpu.RemapPending, out.Throttled || gpu.Throttled
		out.Xids = append(out.Xids, gpu.Xids...)
		out.Processes = MergeProcesses(out.Processes, gpu.Processes)
		if slices.Index(bestToWorst, gpu.Health) > slices.Index(bestToWorst, out.Health) {
			out.Health, out.Fault = gpu.Health, gpu.Fault
		}
	}
	out.Utilization, out.SMActivity, out.PowerW = utilization.value(), activity.value(), power.value()
	if out.EnergyJ != nil {
		out.EnergyJ = new(math.Round(*out.EnergyJ*1000) / 1000)
	}
	slices.Sort(out.Xids)
	out.Xids = slices.Compact(out.Xids)
	out.Processes = out.Processes[:min(len(out.Processes), wire.MaxProcessesOnGPU)]
	return out
}

var bestToWorst = []wire.Health{wire.HealthOK, wire.HealthWarning, wire.HealthFailed}

func (w *window) host() *wire.Host {
	if !slices.ContainsFunc(w.samples, func(s Sample) bool { return s.Host != nil }) {
		return nil
	}
	var cpu, memory, wait, read, write, receive, send mean
	for _, s := range w.samples {
		if h := s.Host; h != nil {
			cpu.add(h.CPUPercent)
			memory.add(h.MemoryPercent)
			wait.add(h.IOWaitPercent)
			read.add(h.DiskReadBPS)
			write.add(h.DiskWriteBPS)
			receive.add(h.NetReceiveBPS)
			send.add(h.NetSendBPS)
		}
	}
	return &wire.Host{
		CPUPercent: cpu.value(), MemoryPercent: memory.value(), IOWaitPercent: wait.value(),
		DiskReadBPS: read.value(), DiskWriteBPS: write.value(), NetReceiveBPS: receive.value(), NetSendBPS: send.value(),
	}
}

// MergeProcesses adds more to list, counting each process once with its peak memory.
// The result is nil, for unknown, only if both are.
func MergeProcesses(list, more []wire.Process) []wire.Process {
	if list == nil && more != nil {
		list = make([]wire.Process, 0, len(more))
	}
	for _, p := range more {
		// A process that is just ending has no owner any more; a PID with another owner or key was reused.
		i := slices.IndexFunc(list, func(q wire.Process) bool {
			return q.PID == p.PID && (q.UID == nil || p.UID == nil || *q.UID == *p.UID) && (q.Key == "" || p.Key == "" || q.Key == p.Key)
		})
		if i < 0 {
			list = append(list, p)
			continue
		}
		q := &list[i]
		if p.User != "" {
			q.User, q.Method = p.User, p.Method
		}
		if p.Exe != "" {
			q.Exe, q.System = p.Exe, p.System
		}
		q.UID, q.Key, q.StartedAt = cmp.Or(p.UID, q.UID), cmp.Or(p.Key, q.Key), cmp.Or(p.StartedAt, q.StartedAt)
		q.Container, q.Pod = cmp.Or(p.Container, q.Container), cmp.Or(p.Pod, q.Pod)
		q.SlurmJob, q.Booking = cmp.Or(p.SlurmJob, q.SlurmJob), cmp.Or(p.Booking, q.Booking)
		q.MemoryMiB = peak(q.MemoryMiB, p.MemoryMiB)
	}
	return list
}

// mean is that of the readings that are known.
type mean struct{ total, count float64 }

func (m *mean) add(reading *float64) {
	if reading != nil {
		m.total += *reading
		m.count++
	}
}

func (m *mean) value() *float64 {
	if m.count == 0 {
		return nil
	}
	return new(math.Round(m.total/m.count*10) / 10)
}

func peak[T int64 | float64](a, b *T) *T {
	if a == nil || (b != nil && *b > *a) {
		return b
	}
	return a
}

func sum[T int64 | float64](a, b *T) *T {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return new(*a + *b)
}

// none is zero for what is known, and leaves the rest unknown.
func none[T int64 | float64](count *T) *T {
	if count == nil {
		return nil
	}
	return new(T)
}
