package agent

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// window is the samples of one report. They all list the same GPUs in the same order.
type window struct {
	samples []Sample
}

func (w *window) add(s Sample) { w.samples = append(w.samples, s) }
func (w *window) empty() bool  { return len(w.samples) == 0 }

// report sums up a window that is not empty.
func (w *window) report(from, to time.Time, version string) wire.Report {
	last := w.samples[len(w.samples)-1]
	driver := last.Driver
	gpus := make([]wire.GPUReport, len(last.GPUs))
	for i := range gpus {
		gpus[i] = w.gpu(i)
	}
	return wire.Report{From: from, To: to, GPUs: gpus, AgentVersion: version, Driver: &driver}
}

// gpu gives the mean utilisation, the peak memory and every process seen.
// A sample that lacks a reading does not count as zero.
func (w *window) gpu(i int) wire.GPUReport {
	out := w.samples[len(w.samples)-1].GPUs[i]
	out.Utilization, out.Processes = nil, nil
	var sum, count float64
	for _, s := range w.samples {
		gpu := s.GPUs[i]
		if gpu.Utilization != nil {
			sum += *gpu.Utilization
			count++
		}
		out.MemoryMiB = peak(out.MemoryMiB, gpu.MemoryMiB)
		out.MemoryUsedMiB = peak(out.MemoryUsedMiB, gpu.MemoryUsedMiB)
		out.Processes = MergeProcesses(out.Processes, gpu.Processes)
	}
	if count > 0 {
		out.Utilization = new(math.Round(sum/count*10) / 10)
	}
	out.Processes = out.Processes[:min(len(out.Processes), wire.MaxProcessesOnGPU)]
	return out
}

// MergeProcesses adds more to list, counting each process once with its peak memory.
// The result is nil, for unknown, only if both are.
func MergeProcesses(list, more []wire.Process) []wire.Process {
	if list == nil && more != nil {
		list = make([]wire.Process, 0, len(more))
	}
	for _, p := range more {
		// A process that is just ending has no owner any more; a PID with another owner was reused.
		i := slices.IndexFunc(list, func(q wire.Process) bool {
			return q.PID == p.PID && (q.UID == nil || p.UID == nil || *q.UID == *p.UID)
		})
		if i < 0 {
			list = append(list, p)
			continue
		}
		q := &list[i]
		q.UID, q.User, q.Exe = cmp.Or(p.UID, q.UID), cmp.Or(p.User, q.User), cmp.Or(p.Exe, q.Exe)
		q.MemoryMiB = peak(q.MemoryMiB, p.MemoryMiB)
	}
	return list
}

func peak(a, b *int64) *int64 {
	if a == nil || (b != nil && *b > *a) {
		return b
	}
	return a
}
