package sim

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// unit is a card or a MIG slice, with the share of the card that it has.
type unit struct {
	wire.GPUReport
	share float64
}

func (c Config) units() (units []unit) {
	for i := range c.GPUs {
		card := wire.GPUReport{UUID: UUID(c.Name, i), Index: i, Model: c.Model, MemoryMiB: new(c.MemoryMiB), Health: wire.HealthOK}
		if len(c.MIG) == 0 {
			if c.NVLink > 1 {
				card.NVLinkGroup = i/c.NVLink*c.NVLink + 1
			}
			units = append(units, unit{card, 1})
		}
		var all float64
		for _, s := range c.MIG {
			all += float64(s.Compute)
		}
		for slot, s := range c.MIG {
			slice := card
			slice.UUID, slice.ParentUUID = SliceUUID(c.Name, i, slot), card.UUID
			slice.MIGProfile, slice.MemoryMiB = fmt.Sprintf("%dg.%dgb", s.Compute, s.MemoryGB), new(int64(s.MemoryGB)*1000)
			units = append(units, unit{slice, float64(s.Compute) / all})
		}
	}
	return units
}

// hardware is what sets one model apart from others.
type hardware struct {
	idleW, fullW float64
	gpm          bool
}

func hardwareOf(model string) hardware {
	switch {
	case strings.Contains(model, "H100"), strings.Contains(model, "H200"):
		return hardware{70, 680, true}
	case strings.Contains(model, "A100"):
		return hardware{60, 390, false}
	default:
		return hardware{35, 330, false}
	}
}

// measure gives a GPU the readings that go with its utilisation. Energy needs an earlier sample to count from.
func (h hardware) measure(gpu *wire.GPUReport, share, utilization float64, since time.Duration) {
	load := utilization / 100
	watts := math.Round(share * (h.idleW + (h.fullW-h.idleW)*load))
	gpu.PowerW, gpu.TemperatureC = &watts, new(math.Round(31+float64(gpu.Index%4)+40*load))
	if since > 0 && since <= time.Minute {
		gpu.EnergyJ, gpu.ECCErrors = new(watts*since.Seconds()), new(int64(0))
	}
	if h.gpm {
		gpu.SMActivity = new(math.Round(utilization * (0.4 + 0.5*load)))
	}
	if h.gpm || gpu.MIGProfile == "" {
		gpu.Utilization = &utilization
	}
}

// hostOf is the load of a node whose GPUs have that mean utilisation.
func hostOf(utilization float64, starved bool, noise float64) *wire.Host {
	const mb = 1e6
	load := utilization / 100 * (0.95 + 0.1*noise)
	wait, read := 0.2+2*load, 400*mb*load
	if starved {
		wait, read = 36+8*noise, (1100+100*noise)*mb
	}
	return &wire.Host{
		CPUPercent: new(2 + 55*load), MemoryPercent: new(6 + 50*load), IOWaitPercent: &wait,
		DiskReadBPS: &read, DiskWriteBPS: new(0.1*mb + 40*mb*load), NetReceiveBPS: new(0.05*mb + 250*mb*load), NetSendBPS: new(0.05*mb + 90*mb*load),
	}
}
