package replay

import "github.com/berth-gpu/berth/internal/core/planner"

// release is when a job will have done its work, if it runs on.
type release struct {
	at planner.Time
	id planner.BookingID
}

// releases is a heap. An entry that an interruption has outdated stays until its time.
type releases []release

func (h releases) Len() int      { return len(h) }
func (h releases) Swap(i, j int) { h[i], h[j] = h[j], h[i] }

func (h releases) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].id < h[j].id
}

func (h *releases) Push(x any) {
	r, _ := x.(release)
	*h = append(*h, r)
}

func (h *releases) Pop() any {
	r := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return r
}

func (h releases) next() planner.Time {
	if len(h) == 0 {
		return planner.Forever
	}
	return h[0].at
}
