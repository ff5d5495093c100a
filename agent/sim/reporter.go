package sim

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// Reporter makes up whole reports, for measuring a portal. Where a Node's readings are
// smooth, these have every field that an agent sends, with noise down to the last digit
// that it sends, so that they are no easier to store than real ones.
type Reporter struct {
	// Enforcing is what the reports say of their agent.
	Enforcing bool

	gpus    []wire.GPUReport
	booted  time.Time
	holders map[string]wire.Holder
	noise   *rand.Rand
}

// NewReporter reports on GPUs of which only what never changes is set.
func NewReporter(gpus []wire.GPUReport, booted time.Time) *Reporter {
	return &Reporter{gpus: gpus, booted: booted, holders: map[string]wire.Holder{}, noise: dice("reporter", gpus[0].UUID)}
}

// Observe has the holders in a portal's answer use their GPUs.
func (r *Reporter) Observe(checkin wire.Checkin) {
	clear(r.holders)
	for _, h := range checkin.Holders {
		if h.Holder != nil {
			r.holders[h.GPUUUID] = *h.Holder
		}
	}
}

// Report covers an interval.
func (r *Reporter) Report(from, to time.Time) wire.Report {
	report := wire.Report{
		From: from, To: to, AgentVersion: "simulated", BootedAt: &r.booted, Enforcing: r.Enforcing,
		Driver: &wire.Driver{State: wire.DriverOK, Version: "590.48.01", CUDA: "13.1"},
		Host: &wire.Host{
			CPUPercent: r.near(45, 8, 10), MemoryPercent: r.near(60, 1, 10), IOWaitPercent: r.near(2, 1.5, 10),
			DiskReadBPS: r.near(2e8, 1e8, 1), DiskWriteBPS: r.near(2e7, 2e7, 1), NetReceiveBPS: r.near(4e7, 2e7, 1), NetSendBPS: r.near(3e7, 2e7, 1),
		},
	}
	for _, gpu := range r.gpus {
		gpu.Health, gpu.ECCErrors, gpu.Processes = wire.HealthOK, new(int64(0)), []wire.Process{}
		gpu.Utilization, gpu.SMActivity, gpu.MemoryUsedMiB = new(0.0), new(0.0), new(int64(4))
		if holder, held := r.holders[gpu.UUID]; held {
			r.use(&gpu, holder, to)
		}
		gpu.PowerW, gpu.TemperatureC = r.near(72+6**gpu.Utilization, 1+*gpu.Utilization/4, 10), r.near(32+0.45**gpu.Utilization, 1, 1)
		joules := *gpu.PowerW * to.Sub(from).Seconds()
		gpu.EnergyJ = r.near(joules, joules/100, 1000)
		report.GPUs = append(report.GPUs, gpu)
	}
	return report
}

// use runs a holder's work. Of twenty bookings, one runs nothing, and one only holds memory. Three are
// someone at a notebook, who works in half of all half hours. The others train, and pause for a minute every four hours.
func (r *Reporter) use(gpu *wire.GPUReport, holder wire.Holder, at time.Time) {
	const loading = time.Minute
	w, kind := bookedWorkload(holder, Works), dice("kind", holder.BookingID).IntN(20)
	if kind == 0 || !w.runsAt(at) {
		return
	}
	age := at.Sub(w.start)
	working := kind >= 5 && age%(4*time.Hour) > loading || kind >= 2 && kind < 5 && dice(holder.BookingID, int64(age/(30*time.Minute))).IntN(2) == 0
	memory := w.memory(*gpu.MemoryMiB)
	if working {
		gpu.Utilization = new(min(100, *r.near(w.level, 6, 10)))
		gpu.SMActivity = r.near(0.8**gpu.Utilization, 4, 10)
		// Most frameworks keep what they have once taken. These give it back between steps.
		if kind%3 == 0 {
			memory -= 2 * r.noise.Int64N(1000)
		}
	}
	process := w.process(gpu.UUID, memory)
	process.Key = fmt.Sprintf("%08x-0000-4000-8000-%012x:%d:%d", r.booted.Unix(), r.booted.Unix(), process.PID, w.start.Unix())
	gpu.MemoryUsedMiB, gpu.Processes = new(memory+520), []wire.Process{process}
}

// near is a reading around a mean, in whole parts of a unit.
func (r *Reporter) near(mean, deviation, parts float64) *float64 {
	return new(math.Round(max(0, mean+deviation*r.noise.NormFloat64())*parts) / parts)
}
