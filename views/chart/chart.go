// Package chart draws figures as SVG. Sizes are attributes and colours are
// classes, because the content security policy allows no inline style.
package chart

import (
	"fmt"
	"strconv"
)

// Use is what the meter shows, in GPUs or in GPU-seconds.
type Use struct {
	Capacity, Held, Busy int64
	// Quota is nil if there is none.
	Quota *int
}

// String is the meter in words.
func (u Use) String() string {
	text := fmt.Sprintf("%d of %d held, %d busy", u.Held, u.Capacity, u.Busy)
	if u.Quota != nil {
		text += fmt.Sprintf(", quota %d", *u.Quota)
	}
	return text
}

// percent is a length along a track, which never runs past its end.
func percent(part, whole float64) string {
	if whole <= 0 {
		return "0%"
	}
	return strconv.FormatFloat(100*min(max(part/whole, 0), 1), 'f', 1, 64) + "%"
}

func (u Use) at(n int64) string { return percent(float64(n), float64(u.Capacity)) }
