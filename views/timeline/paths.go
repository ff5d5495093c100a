package timeline

import (
	"fmt"
	"math"
	"strings"

	"github.com/berth-gpu/berth/internal/planning/insight"
)

// finest is the most cells that shading cuts the axis into, and so the width of its view box.
const finest = 960

// shading is a path with a stroke wherever a track is at least half covered.
// It gets coarser until it fits in so many bytes, which bounds the page whatever the work was like.
func (w Window) shading(work []insight.Work, tracks, bytes int) string {
	if len(work) == 0 {
		return ""
	}
	cover := make([]float64, tracks*finest)
	for _, part := range work {
		from, to := w.place(part.From)*finest, w.place(part.To)*finest
		for cell := int(from); float64(cell) < to; cell++ {
			cover[part.Track*finest+cell] += part.Share * (min(to, float64(cell+1)) - max(from, float64(cell)))
		}
	}
	for size := 1; ; size *= 2 {
		if path := strokes(cover, size); len(path) <= bytes || size == 64 {
			return path
		}
	}
}

func strokes(cover []float64, size int) string {
	var path strings.Builder
	for track := range len(cover) / finest {
		length := 0
		for x := 0; x <= finest; x += size {
			sum := 0.0
			for cell := x; cell < min(x+size, finest); cell++ {
				sum += cover[track*finest+cell]
			}
			if sum >= 0.499*float64(size) {
				length += size
			} else if length > 0 {
				fmt.Fprintf(&path, "M%d %dh%d", x-length, track, length)
				length = 0
			}
		}
	}
	return path.String()
}

// area is a curve's outline in a box of finest by 100, standing on its floor or hanging from its top.
func (w Window) area(pool insight.TimelinePool, hanging bool, gpus func(insight.Load) int) string {
	base := 100
	if hanging {
		base = 0
	}
	var path strings.Builder
	last := base
	for _, load := range pool.Curve {
		y := int(math.Ceil(100 * min(1, float64(gpus(load))/float64(pool.GPUs))))
		if !hanging {
			y = 100 - y
		}
		if y != last {
			fmt.Fprintf(&path, "H%.0fV%d", w.place(load.From)*finest, y)
			last = y
		}
	}
	return fmt.Sprintf("M0 %d%sH%dV%dz", base, path.String(), finest, base)
}
