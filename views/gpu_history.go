package views

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/views/chart"
	"github.com/berth-gpu/berth/views/ui"
)

// DefaultChartRange is how far back a node's or a GPU's page looks, unless its URL says.
const DefaultChartRange = "6h"

var chartRanges = []ui.Option{{Value: "1h", Label: "1 h"}, {Value: "6h", Label: "6 h"}, {Value: "24h", Label: "24 h"}, {Value: "7d", Label: "7 d"}, {Value: "30d", Label: "30 d"}}

func gpuURL(node, uuid string) string { return nodeURL(node) + "/" + url.PathEscape(uuid) }

// gpuLabel is a GPU's index. MIG slices have that of their card, so they add the beginning of their UUID.
func gpuLabel(index int, uuid string) string {
	id, slice := strings.CutPrefix(uuid, "MIG-")
	if !slice {
		return fmt.Sprintf("GPU %d", index)
	}
	// Old drivers name a slice by its card's UUID and its place there.
	if _, place, old := strings.Cut(id, "/"); old {
		id = place
	}
	return fmt.Sprintf("GPU %d slice %.4s", index, id)
}

var spanCauseWords = map[span.Cause]string{
	span.InWindow: "in a window", span.Cordoned: "cordoned", span.NoReport: "no report", span.NodeDown: "node down",
	span.Overrun: "an earlier booking overran", span.Intruder: "someone else’s process", span.WalkUp: "walk-up use", span.NoBooking: "no booking",
	span.NeverStarted: "not started", span.FinishedEarly: "after the work ended", span.HoldingMemory: "holding memory", span.Starved: "waiting for input",
	span.NoDemand: "nobody waiting", span.Stranded: "too few together for those waiting", span.HeldBack: "held back",
}

func spanCause(cause span.Cause) string { return cmp.Or(spanCauseWords[cause], string(cause)) }

// timeCharts is a history as it is drawn.
type timeCharts struct {
	insight.History
	f ui.Frame
}

func (c timeCharts) place(t time.Time) float64 {
	return t.Sub(c.From).Seconds() / c.To.Sub(c.From).Seconds()
}

func (c timeCharts) note() string {
	return fmt.Sprintf("%s to %s, in steps of %s.", c.f.Clock(c.From), c.f.Moment(c.To), period.Spoken(c.Step))
}

// axis has at most five ticks, on round times of the reader's zone.
func (c timeCharts) axis() (a chart.Axis) {
	const mostTicks, day = 5, 24 * time.Hour
	for _, point := range c.Points {
		a.Steps = append(a.Steps, chart.Tick{At: c.place(point.At), Label: c.f.Clock(point.At)})
	}
	least := c.To.Sub(c.From) / mostTicks
	every := (least + day - 1).Truncate(day)
	for _, minutes := range []int{720, 360, 180, 120, 60, 30, 15, 10, 5, 2, 1} {
		if round := time.Duration(minutes) * time.Minute; round >= least {
			every = round
		}
	}
	first := c.From.In(c.f.Actor.Zone)
	for minute := 0; ; minute += int(every / time.Minute) {
		t, layout := time.Date(first.Year(), first.Month(), first.Day(), 0, minute, 0, 0, first.Location()), "15:04"
		if t.Format(layout) == "00:00" {
			layout = "2 Jan"
		}
		if at := c.place(t); at > 0.97 {
			return a
		} else if at >= 0 {
			a.Ticks = append(a.Ticks, chart.Tick{At: at, Label: t.Format(layout)})
		}
	}
}

func (c timeCharts) bands() (bands []chart.Band) {
	for _, lane := range c.Lanes {
		band := chart.Band{Label: gpuLabel(lane.Index, lane.UUID), URL: gpuURL(lane.Node, lane.UUID)}
		if lane.Node != c.Lanes[0].Node || lane.Node != c.Lanes[len(c.Lanes)-1].Node {
			band.Label = lane.Node + " " + band.Label
		}
		times := map[span.State]time.Duration{}
		for _, s := range lane.Stretches {
			times[s.State] += s.To.Sub(s.From)
			what := strings.TrimSuffix(ui.Capital(string(s.State))+", "+spanCause(s.Cause), ", ")
			band.Parts = append(band.Parts, chart.BandPart{
				From: c.place(s.From), To: c.place(s.To), State: string(s.State), Title: what + ": " + c.f.Clock(s.From) + " to " + c.f.Moment(s.To),
			})
		}
		band.Summary = band.Label
		for _, state := range legendOrder {
			if times[state] > 0 {
				band.Summary += fmt.Sprintf(", %s for about %s", state, ui.Roughly(times[state]))
			}
		}
		bands = append(bands, band)
	}
	return bands
}

// states are those that occur.
func (c timeCharts) states() (states []string) {
	for _, state := range legendOrder {
		if slices.ContainsFunc(c.Lanes, func(lane insight.Lane) bool {
			return slices.ContainsFunc(lane.Stretches, func(s insight.Stretch) bool { return s.State == state })
		}) {
			states = append(states, string(state))
		}
	}
	return states
}

func (c timeCharts) line(name string, pick func(insight.Point) *float64) []chart.Line {
	values := make([]*float64, len(c.Points))
	for i, point := range c.Points {
		values[i] = pick(point)
	}
	return []chart.Line{{Name: name, Values: values}}
}

func (c timeCharts) ofGPUs() []chart.Series {
	var mean, highest string
	if len(c.Lanes) > 1 {
		mean, highest = "mean per GPU", "highest of any GPU"
	}
	var memory int64
	for _, lane := range c.Lanes {
		memory = max(memory, *cmp.Or(lane.MemoryMiB, new(int64)))
	}
	gib := func(mib float64) string { return ui.GiB(int64(mib)) + " GiB" }
	return knownSeries(
		chart.Series{Title: "Utilisation", Note: mean, Top: 100, Format: inUnit("%"), Lines: c.line("", func(p insight.Point) *float64 { return p.Utilization })},
		chart.Series{Title: "SM activity", Note: mean, Top: 100, Format: inUnit("%"), Lines: c.line("", func(p insight.Point) *float64 { return p.SMActivity })},
		chart.Series{Title: "Memory", Note: highest, Top: float64(memory), Format: gib, Lines: c.line("", func(p insight.Point) *float64 { return p.MemoryUsedMiB })},
		chart.Series{Title: "Power", Note: mean, Format: inUnit(" W"), Lines: c.line("", func(p insight.Point) *float64 { return p.PowerW })},
		chart.Series{Title: "Temperature", Note: highest, Top: 100, Format: inUnit(" °C"), Lines: c.line("", func(p insight.Point) *float64 { return p.TemperatureC })},
	)
}

func (c timeCharts) ofHost() []chart.Series {
	return knownSeries(
		chart.Series{Title: "Host CPU", Top: 100, Format: inUnit("%"), Lines: c.line("", func(p insight.Point) *float64 { return p.CPUPercent })},
		chart.Series{Title: "Host memory", Top: 100, Format: inUnit("%"), Lines: c.line("", func(p insight.Point) *float64 { return p.HostMemoryPercent })},
		chart.Series{Title: "I/O wait", Top: 50, Format: inUnit("%"), Lines: c.line("", func(p insight.Point) *float64 { return p.IOWaitPercent })},
		chart.Series{Title: "Disk", Note: "per second", Format: inBytes, Lines: slices.Concat(
			c.line("Read", func(p insight.Point) *float64 { return p.DiskReadBPS }), c.line("Write", func(p insight.Point) *float64 { return p.DiskWriteBPS }))},
		chart.Series{Title: "Network", Note: "per second", Format: inBytes, Lines: slices.Concat(
			c.line("In", func(p insight.Point) *float64 { return p.NetReceiveBPS }), c.line("Out", func(p insight.Point) *float64 { return p.NetSendBPS }))},
	)
}

func knownSeries(all ...chart.Series) []chart.Series {
	return slices.DeleteFunc(all, func(s chart.Series) bool { return !s.Known() })
}

func inUnit(unit string) func(float64) string {
	return func(value float64) string { return fmt.Sprintf("%.0f%s", value, unit) }
}

func inBytes(n float64) string {
	units := []string{"B", "kB", "MB", "GB", "TB"}
	for ; math.Round(n) >= 1000 && len(units) > 1; n /= 1000 {
		units = units[1:]
	}
	return fmt.Sprintf("%.3g %s", n, units[0])
}
