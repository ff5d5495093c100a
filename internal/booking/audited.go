package booking

import (
	"cmp"
	"time"

	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/period"
)

// standing is what the audit log keeps of a booking that gives up its GPUs or its place.
type standing struct {
	State schedule.State `json:"state"`
	Owner string         `json:"owner"`
	GPUs  int            `json:"gpus"`
	Pool  string         `json:"pool"`
	Start *time.Time     `json:"start"`
	End   *time.Time     `json:"end"`
}

func (b Booking) standing() standing {
	return standing{b.State, b.Owner, b.GPUs, b.Pool, b.Start, b.End}
}

// sides gives an edit's before and after with the same fields, so that only what it changes differs.
func (in EditInput) sides(was Booking) (before, after EditInput) {
	before = EditInput{
		Colleagues: &was.Colleagues, Start: was.FixedStart, Duration: new(period.FormatDuration(was.Duration)), GPUs: &was.GPUs,
		Name: &was.Name, Workload: new(string(was.Workload)),
	}
	after = in
	after.Colleagues, after.Start, after.Duration = cmp.Or(in.Colleagues, before.Colleagues), cmp.Or(in.Start, before.Start), cmp.Or(in.Duration, before.Duration)
	after.GPUs, after.Name, after.Workload = cmp.Or(in.GPUs, before.GPUs), cmp.Or(in.Name, before.Name), cmp.Or(in.Workload, before.Workload)
	return before, after
}
