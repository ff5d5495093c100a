package nvml

import (
	"cmp"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

const (
	// warningLifetime is how long a passing error stays on show.
	warningLifetime = time.Hour
	// sustained is how long a slowdown, or memory that no process accounts for, must last to be flagged.
	sustained = time.Minute
	// maxEnergyGap keeps the energy of a time without readings out of the report that follows it.
	maxEnergyGap = 30 * time.Second
	// hiddenMiB is more than any driver keeps for itself.
	hiddenMiB = 1024
)

// history is what one card's earlier readings mean for the next.
type history struct {
	bus    string
	slices []slice // as last seen, since a lost card does not list them

	millijoules, uncorrected *uint64
	meteredAt                time.Time
	slowedSince              time.Time
	hiddenSince              map[string]time.Time // by the UUID of the card or a slice

	// A withdrawal does not run out. It ends when the driver is reloaded.
	withdrawal   string
	remapFailed  bool
	warning      string
	warningUntil time.Time
}

// count turns the card's counters into what is new.
func (h *history) count(c *card, now time.Time) {
	if c.Millijoules != nil {
		switch {
		case h.millijoules == nil:
		case *c.Millijoules < *h.millijoules: // the driver was reloaded
			h.withdrawal = ""
		case now.Sub(h.meteredAt) <= maxEnergyGap:
			c.EnergyJ = new(float64(*c.Millijoules-*h.millijoules) / 1000)
		}
		h.millijoules, h.meteredAt = c.Millijoules, now
	}
	if c.Uncorrected != nil {
		if h.uncorrected != nil && *c.Uncorrected >= *h.uncorrected {
			c.ECCErrors = new(int64(*c.Uncorrected - *h.uncorrected))
			if *c.ECCErrors > 0 {
				h.warn("new uncorrected ECC errors", now)
			}
		}
		h.uncorrected = c.Uncorrected
	}
}

// judge sets the health of the card as a whole.
func (h *history) judge(c *card, events []event, now time.Time) {
	for _, e := range events {
		switch health, fault := judgeXid(e.Xid); health {
		case wire.HealthFailed:
			h.withdrawal = cmp.Or(h.withdrawal, fault)
		case wire.HealthWarning:
			h.warn(fault, now)
		case wire.HealthOK:
		}
	}
	h.remapFailed = h.remapFailed || c.RemapFailed
	if !c.Slowed {
		h.slowedSince = time.Time{}
	} else if h.slowedSince.IsZero() {
		h.slowedSince = now
	}
	c.Throttled = c.Slowed && now.Sub(h.slowedSince) >= sustained

	switch {
	case h.withdrawal != "":
		c.Health, c.Fault = wire.HealthFailed, h.withdrawal
	case c.Health == wire.HealthFailed:
	case h.remapFailed:
		c.Health, c.Fault = wire.HealthFailed, "a faulty memory row could not be remapped; the card needs service"
	case c.MIG && len(c.Slices) == 0:
		c.Health, c.Fault = wire.HealthFailed, "MIG mode is on, but there are no instances; create some, or turn it off"
	case c.RemapPending:
		c.Health, c.Fault = wire.HealthWarning, "a memory row waits to be remapped; reset the GPU when it is free"
	case now.Before(h.warningUntil):
		c.Health, c.Fault = wire.HealthWarning, h.warning
	case c.Throttled:
		c.Health, c.Fault = wire.HealthWarning, "heat or the power supply keeps slowing it"
	}
}

func (h *history) warn(fault string, now time.Time) {
	h.warning, h.warningUntil = fault, now.Add(warningLifetime)
}

// flagHidden keeps a GPU from looking empty when the driver leaves out its processes,
// as it does for those outside the agent's PID namespace.
func (h *history) flagHidden(gpus []wire.GPUReport, now time.Time) {
	since := map[string]time.Time{}
	for i := range gpus {
		gpu := &gpus[i]
		if gpu.Processes == nil || len(gpu.Processes) > 0 || gpu.MemoryUsedMiB == nil || *gpu.MemoryUsedMiB <= hiddenMiB || lingers(gpu.Model) {
			continue
		}
		gpu.Processes = nil
		since[gpu.UUID] = cmp.Or(h.hiddenSince[gpu.UUID], now)
		if gpu.Health == wire.HealthOK && now.Sub(since[gpu.UUID]) >= sustained {
			gpu.Health = wire.HealthWarning
			gpu.Fault = fmt.Sprintf("%d MiB are in use by no visible process; is the agent in the host's PID namespace?", *gpu.MemoryUsedMiB)
		}
	}
	h.hiddenSince = since
}
