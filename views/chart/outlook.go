package chart

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Fan is a monthly series that goes on into a forecast with a range.
type Fan struct {
	Title, Note string
	// PastName and AheadName stand in the key; Words say it all for a screen reader.
	PastName, AheadName, Words string
	Months                     []FanMonth
}

// FanMonth is one month of a Fan. It may have both an outcome and a forecast, or neither.
type FanMonth struct {
	// Label stands on the axis, and Words in a tooltip.
	Label, Words string
	Actual       *float64
	Ahead        bool
	// Limit is the capacity, which is drawn under the forecast only; zero for none.
	Low, Mid, High, Limit float64
}

// roundUp is a scale's end, whose half is round too.
func roundUp(value float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(max(value, 2))))
	for _, step := range []float64{1, 1.2, 1.6, 2, 3, 4, 5, 6, 8} {
		if step*unit >= max(value, 2) {
			return step * unit
		}
	}
	return 10 * unit
}

func scaleLabel(value float64) string {
	switch {
	case value >= 1e6:
		return strconv.FormatFloat(value/1e6, 'g', 4, 64) + "M"
	case value >= 1e3:
		return strconv.FormatFloat(value/1e3, 'g', 4, 64) + "k"
	default:
		return strconv.FormatFloat(value, 'g', 4, 64)
	}
}

// spot is a point of the field, which is 1000 by 100. What is above the top is cut off there.
func spot(share, value, top float64) string {
	return fmt.Sprintf("%.1f %.2f", 1000*share, 100-100*min(value/top, 1))
}

// top lets a very wide range run off the scale, before it flattens all else.
func (f Fan) top() float64 {
	var solid, high float64
	for _, m := range f.Months {
		if solid, high = max(solid, m.Mid, m.Limit), max(high, m.High); m.Actual != nil {
			solid = max(solid, *m.Actual)
		}
	}
	return roundUp(max(solid, min(high, 2*solid)))
}

func (f Fan) middle(i int) float64 { return (float64(i) + 0.5) / float64(len(f.Months)) }

func (f Fan) width(months int) string {
	return strconv.FormatFloat(1000*float64(months)/float64(len(f.Months)), 'f', 1, 64)
}

type fanPaths struct{ past, dots, expected, band, limit string }

func (f Fan) paths() (p fanPaths) {
	top, back := f.top(), ""
	for i, m := range f.Months {
		at := func(value float64) string { return spot(f.middle(i), value, top) }
		if m.Actual != nil {
			p.past += pen(i > 0 && f.Months[i-1].Actual != nil) + at(*m.Actual)
			p.dots += "M" + at(*m.Actual) + "h.01"
		}
		if m.Ahead {
			p.expected += pen(p.expected != "") + at(m.Mid)
			p.band, back = p.band+pen(p.band != "")+at(m.High), "L"+at(m.Low)+back
		}
		if m.Limit > 0 {
			p.limit += pen(p.limit != "") + at(m.Limit)
		}
	}
	p.band += back
	return p
}

func pen(down bool) string {
	if down {
		return "L"
	}
	return "M"
}

func (f Fan) axis() (a Axis) {
	every := (len(f.Months) + 3) / 4
	for i := every / 2; i < len(f.Months); i += every {
		a.Ticks = append(a.Ticks, Tick{At: f.middle(i), Label: f.Months[i].Label})
	}
	return a
}

// Duration is a load-duration curve: demand, from the busiest hour to the quietest.
type Duration struct {
	Words string
	// Levels are evenly spaced from the first hour to the last; two or more.
	Levels []Level
	GPUs   int
	// Baseline is nil if the load is not split into tiers.
	Baseline *int
}

// Level is the GPUs wanted at one place on a Duration, and how many of them go to the burst tier.
type Level struct{ GPUs, Burst float64 }

func (d Duration) top() float64 { return roundUp(max(d.Levels[0].GPUs, float64(d.GPUs))) }

func (d Duration) area(height func(Level) float64) string {
	var path strings.Builder
	path.WriteString("M0 100")
	for i, level := range d.Levels {
		path.WriteString("L" + spot(float64(i)/float64(len(d.Levels)-1), height(level), d.top()))
	}
	return path.String() + "V100z"
}

func (l Level) all() float64  { return l.GPUs }
func (l Level) firm() float64 { return l.GPUs - l.Burst }

func (d Duration) base(l Level) float64 { return min(l.GPUs, float64(*d.Baseline)) }

var shareAxis = Axis{Ticks: []Tick{{At: 0, Label: "0%"}, {At: 0.25, Label: "25%"}, {At: 0.5, Label: "50%"}, {At: 0.75, Label: "75%"}, {At: 1, Label: "100%"}}}
