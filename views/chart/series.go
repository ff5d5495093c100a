package chart

import (
	"fmt"
	"math"
	"strings"
)

// Axis is the time along which series and bands are drawn. Places on it run from 0 to 1.
type Axis struct {
	// Steps has the place and the name of each value of a line.
	Steps []Tick
	Ticks []Tick
}

// Tick is a named place on an axis.
type Tick struct {
	At    float64
	Label string
}

// Series is a chart of one or two lines with the same unit.
type Series struct {
	Title, Note string
	Lines       []Line
	// Top is where the scale ends; zero to fit the values.
	Top    float64
	Format func(float64) string
}

// Line has a value for each step of its axis. Nil is a gap, and stays one.
type Line struct {
	Name   string
	Values []*float64
}

// The drawing's own units. It is stretched to fit.
const plotWidth, plotHeight = 1000, 100

// Known reports whether there is anything to draw.
func (s Series) Known() bool {
	_, known := s.peak()
	return known
}

func (s Series) peak() (peak float64, known bool) {
	for _, line := range s.Lines {
		for _, value := range line.Values {
			if value != nil {
				peak, known = max(peak, *value), true
			}
		}
	}
	return peak, known
}

// top is round, and so is its half.
func (s Series) top() float64 {
	peak, _ := s.peak()
	if s.Top > 0 && peak <= s.Top {
		return s.Top
	}
	unit := math.Pow(10, math.Floor(math.Log10(max(peak, 2))))
	return 2 * unit * math.Ceil(max(peak, 2)/unit/2)
}

func (s Series) summary() string {
	peak, _ := s.peak()
	return "Peak " + s.Format(peak)
}

// reading words the values of one step.
func (s Series) reading(step int) string {
	var parts []string
	for _, line := range s.Lines {
		if value := line.Values[step]; value != nil {
			parts = append(parts, strings.TrimSpace(line.Name+" "+s.Format(*value)))
		}
	}
	return strings.Join(parts, ", ")
}

// edges are where a step begins and ends in the drawing.
func (a Axis) edges(step int) (left, right float64) {
	if step+1 == len(a.Steps) {
		return a.Steps[step].At * plotWidth, plotWidth
	}
	return a.Steps[step].At * plotWidth, a.Steps[step+1].At * plotWidth
}

func (a Axis) box(step int) (x, width string) {
	left, right := a.edges(step)
	return fmt.Sprintf("%.1f", left), fmt.Sprintf("%.1f", right-left)
}

// paths draws each unbroken run of values from edge to edge, so that a lone value shows too.
func (a Axis) paths(values []*float64, top float64) (line, area string) {
	var stroke, fill, run strings.Builder
	var begin float64
	for i, value := range values {
		if value == nil {
			continue
		}
		left, right := a.edges(i)
		y := plotHeight * (1 - min(max(*value/top, 0), 1))
		if run.Len() == 0 {
			begin = left
			fmt.Fprintf(&run, "M%.1f %.1f", left, y)
		}
		fmt.Fprintf(&run, "L%.1f %.1f", (left+right)/2, y)
		if i+1 == len(values) || values[i+1] == nil {
			fmt.Fprintf(&stroke, "%sH%.1f", &run, right)
			fmt.Fprintf(&fill, "%sH%.1fV%dH%.1fz", &run, right, plotHeight, begin)
			run.Reset()
		}
	}
	return stroke.String(), fill.String()
}
