package nvml

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// node turns readings of cards into GPUs that can be booked.
type node struct {
	roster      roster
	histories   map[string]*history // by the card's UUID
	withdrawals withdrawals
}

// gpus takes the Xids of the kernel's log by bus. The note is the roster's.
func (n *node) gpus(r reading, logged map[string][]int, now time.Time) (gpus []wire.GPUReport, note string) {
	read := make([]wire.GPUReport, len(r.Cards))
	for i, c := range r.Cards {
		read[i] = c.GPUReport
	}
	listed, note := n.roster.call(read)
	groups := nvlinkGroups(r.Cards)
	histories := make(map[string]*history, len(listed))
	for _, gpu := range listed {
		var c card
		if i := slices.IndexFunc(r.Cards, func(c card) bool { return c.UUID == gpu.UUID }); i >= 0 {
			c = r.Cards[i]
		}
		c.GPUReport = gpu
		c.NVLinkGroup = groups[c.UUID]
		h := cmp.Or(n.histories[c.UUID], n.withdrawals.historyOf(c.UUID))
		histories[c.UUID] = h
		h.recall(&c)

		events := eventsOf(c.UUID, r.Events, logged[h.bus])
		h.count(&c, now)
		h.judge(&c, events, now)
		n.withdrawals.note(c.UUID, h)
		units := c.units(events)
		h.flagHidden(units, now)
		gpus = append(gpus, units...)
	}
	n.histories = histories
	return gpus, note
}

// recall gives a card that could not be read the slices that it last had.
func (h *history) recall(c *card) {
	h.bus = cmp.Or(c.Bus, h.bus)
	if c.Health != wire.HealthFailed {
		h.slices = c.Slices
		return
	}
	for _, s := range h.slices {
		s.GPUReport = failed(s.GPUReport, c.Fault)
		c.Slices = append(c.Slices, s)
	}
}

// eventsOf adds to a card's events the logged Xids that did not come as events too.
func eventsOf(uuid string, all []event, logged []int) []event {
	events := slices.DeleteFunc(slices.Clone(all), func(e event) bool { return e.Card != uuid })
	for _, xid := range logged {
		if !slices.ContainsFunc(events, func(e event) bool { return e.Xid == xid }) {
			events = append(events, event{Card: uuid, Instance: wholeCard, Xid: xid})
		}
	}
	return events
}

// units is the card or its slices, never both. Slices have their card's health, and
// share what it counts, so that a sum over them is the card's own figure.
func (c card) units(events []event) []wire.GPUReport {
	if len(c.Slices) == 0 {
		c.Xids = xidsOf(events, wholeCard)
		return []wire.GPUReport{c.GPUReport}
	}
	var allSMs int
	for _, s := range c.Slices {
		allSMs += max(s.SMs, 1)
	}
	units := make([]wire.GPUReport, len(c.Slices))
	for i, s := range c.Slices {
		share := float64(max(s.SMs, 1)) / float64(allSMs)
		s.Index, s.Health, s.Fault = c.Index, c.Health, c.Fault
		s.TemperatureC, s.RemapPending, s.Throttled = c.TemperatureC, c.RemapPending, c.Throttled
		s.PowerW, s.EnergyJ, s.ECCErrors = part(c.PowerW, share), part(c.EnergyJ, share), c.ECCErrors
		if i > 0 && c.ECCErrors != nil {
			s.ECCErrors = new(int64(0))
		}
		s.Xids = xidsOf(events, s.Instance)
		units[i] = s.GPUReport
	}
	return units
}

// xidsOf lists, once each, the Xids that concern an instance.
func xidsOf(events []event, instance int) (xids []int) {
	for _, e := range events {
		if (instance == wholeCard || e.Instance == wholeCard || e.Instance == instance) && !slices.Contains(xids, e.Xid) {
			xids = append(xids, e.Xid)
		}
	}
	return xids
}

func part(whole *float64, share float64) *float64 {
	if whole == nil {
		return nil
	}
	return new(*whole * share)
}
