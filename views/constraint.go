package views

import (
	"fmt"

	"github.com/berth-gpu/berth/internal/planning/constraint"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/views/ui"
)

// ConstraintPath is the page that says what holds people back.
const ConstraintPath = PlanningPath + "/constraint"

// ConstraintPage is waiting by its cause.
type ConstraintPage struct {
	constraint.Report
	AllPools []fleet.Stock
}

var constraintInputs = map[string]struct{ label, sign string }{
	"storage": {"Storage", "The node waited for I/O"},
	"network": {"Network", "The node received 100 MB/s or more, or waited for I/O and received more than it read"},
	"cpu":     {"CPU", "The node’s CPUs were at 90% or more"},
}

func (p ConstraintPage) figures() []ui.Figure {
	first := ui.Figure{Label: "Largest constraint", Value: ui.Dash, Note: "Too few waits to say", URL: "#remedies"}
	if remedies := p.Remedies(); len(remedies) > 0 {
		first.Value, first.Note = remedies[0].Cause.Words().Label, ratio(remedies[0].GPUSeconds, p.Known)+" of waiting with a known cause"
	}
	var starved int64
	for _, s := range p.Starved {
		starved += s.GPUSeconds
	}
	return []ui.Figure{
		first,
		{Label: "Waiting with a known cause", Value: ui.Hours(p.Known), Unit: "GPU-hours", Note: "GPUs asked for, times the wait", URL: "#causes"},
		{Label: "No known cause", Value: ratio(p.Unknown, p.Known+p.Unknown), Note: "Of all waiting; from imported jobs", URL: "#causes"},
		{Label: "Starved of input", Value: ui.Hours(starved), Unit: "GPU-hours", Note: "Held, and waiting for data or CPU", URL: "#starved"},
	}
}

// answer says what to do first, and where buying stands.
func (p ConstraintPage) answer() string {
	remedies := p.Remedies()
	switch {
	case p.Known+p.Unknown == 0:
		return "Nobody waited in this range."
	case len(remedies) == 0:
		return fmt.Sprintf("There is too little history to rank remedies: that takes %d bookings that had to wait, and this range has %d.", constraint.MinBookings, p.Bookings)
	}
	first := remedies[0]
	answer := fmt.Sprintf("%s first, mostly in %s: it would end up to %s of the waiting with a known cause.", first.Cause.Words().Remedy, first.Pool, ratio(first.GPUSeconds, p.Known))
	if first.Cause == constraint.TooFewGPUs {
		return answer
	}
	for _, s := range remedies {
		if s.Cause == constraint.TooFewGPUs {
			return answer + " More GPUs would be needed for " + ratio(s.GPUSeconds, p.Known) + "."
		}
	}
	return answer + " None of it needs more GPUs."
}

func (p ConstraintPage) unknownNote() string {
	return fmt.Sprintf("%s of all waiting has no known cause, and is left out of the ranking: %s GPU-hours of %s, whose files do not say why they waited.",
		ratio(p.Unknown, p.Known+p.Unknown), ui.Hours(p.Unknown), levelCount(p.UnknownJobs, "imported job"))
}
