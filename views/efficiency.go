package views

import (
	"cmp"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/views/chart"
	"github.com/berth-gpu/berth/views/ui"
)

// EfficiencyPage answers "where did the GPU time go?".
type EfficiencyPage struct {
	insight.Efficiency
	AllPools []fleet.Stock
	AllTeams []org.Team
}

var rangeOptions = []ui.Option{{Value: "24h", Label: "24 hours"}, {Label: "7 days"}, {Value: "30d", Label: "30 days"}}

var stepWords = map[string]struct {
	meaning string
	fill    chart.Fill
}{
	insight.Installed: {"", chart.FillLevel}, insight.Booked: {"", chart.FillLevel}, insight.Operational: {"", chart.FillLevel},
	insight.Held: {"", chart.FillHeld}, insight.Busy: {"", chart.FillBusy},
	string(span.Maintenance): {"windows and cordons", chart.FillLoss},
	string(span.Failed):      {"reported a fault", chart.FillLoss},
	string(span.Unknown):     {"no report; may have been busy", chart.FillUnknown},
	string(span.Free):        {"nobody held or used it", chart.FillLoss},
	string(span.Unbooked):    {"used without a booking", chart.FillLoss},
	string(span.Occupied):    {"someone else was on it", chart.FillWaste},
	string(span.Idle):        {"held and not working", chart.FillWaste},
}

var lossCauses = map[span.Cause]struct{ name, meaning string }{
	span.NeverStarted:  {"Never started", "Nothing had run on the GPU yet"},
	span.FinishedEarly: {"Finished early", "The work ended before the booking"},
	span.HoldingMemory: {"Holding memory", "A process was there, and did no work"},
	span.Starved:       {"Starved of input", "The node was waiting for I/O"},
	span.NoDemand:      {"No demand", "Nobody was waiting"},
	span.Stranded:      {"Stranded by shape", "What waited did not fit"},
	span.HeldBack:      {"Held back by quota", "What waited was over a limit"},
	span.Overrun:       {"An earlier booking overruns", ""},
	span.Intruder:      {"Someone else is on it", ""},
}

// lossCause is a fault's own words for a cause that has none here.
func lossCause(cause span.Cause) string { return cmp.Or(lossCauses[cause].name, string(cause)) }

// ratio is a dash where there is nothing to be a part of.
func ratio(part, whole int64) string {
	switch {
	case whole == 0:
		return ui.Dash
	case part > 0 && part*200 < whole:
		return "<1%"
	}
	return ui.Percent(new(100 * float32(part) / float32(whole)))
}

func (p EfficiencyPage) whole() int64 { return p.Steps[0].GPUSeconds }

// showsMoney is about the figures that span the whole selection.
func (p EfficiencyPage) showsMoney(f ui.Frame) bool { return !f.HoursOnly && !p.Steps[0].Hidden }

func (p EfficiencyPage) value(w insight.Worth) string {
	if w.Hidden {
		return ui.Dash
	}
	return amount(p.Currency, w.Total)
}

// fall hangs a loss from the end of what is left before it.
func (p EfficiencyPage) fall(at int) chart.Fall {
	step := p.Steps[at]
	bar := chart.Fall{Size: step.GPUSeconds, Whole: p.whole(), Fill: stepWords[step.Name].fill}
	if step.Loss {
		bar.From = p.whole()
		for _, earlier := range p.Steps[:at+1] {
			if earlier.Loss {
				bar.From -= earlier.GPUSeconds
			}
		}
	}
	return bar
}

func (p EfficiencyPage) figures() []ui.Figure {
	held := p.Step(insight.Held).GPUSeconds
	hours := func(state span.State, url string) ui.Figure {
		step := p.Step(string(state))
		figure := ui.Figure{Label: ui.Capital(step.Name), Value: ui.Hours(step.GPUSeconds), Unit: "GPU-hours", Note: ui.Capital(stepWords[step.Name].meaning), URL: url}
		if !p.Steps[0].Hidden && step.GPUSeconds > step.UnpricedSeconds {
			figure.Note = "Worth " + p.value(step.Worth)
		}
		return figure
	}
	figures := []ui.Figure{
		{Label: "Busy", Value: ratio(p.Step(insight.Busy).GPUSeconds, held), Note: "Of the time held", URL: "#waterfall"}, hours(span.Idle, "#idle"),
	}
	if p.Team != "" {
		return append(figures, ui.Figure{Label: "Held", Value: ui.Hours(held), Unit: "GPU-hours", Note: "By " + p.Team, URL: "#waterfall"})
	}
	return append(figures, hours(span.Free, "#free"), ui.Figure{Label: "Held", Value: ratio(held, p.whole()), Note: "Of the time installed", URL: "#waterfall"})
}

func (p EfficiencyPage) idleShares() (shares [7][24]chart.Share) {
	for day, hours := range p.Week {
		for hour, t := range hours {
			shares[day][hour] = chart.Share{Part: t.IdleSeconds, Whole: t.HeldSeconds}
		}
	}
	return shares
}

// dates are the first and the last day of the interval.
func (p EfficiencyPage) dates() (first, last string) {
	end := p.To
	if !p.Empty() {
		end = end.Add(-time.Second)
	}
	return p.From.In(p.Zone).Format(time.DateOnly), end.In(p.Zone).Format(time.DateOnly)
}

func (p EfficiencyPage) during() string {
	const layout = "Mon 2 Jan 15:04"
	return fmt.Sprintf("%s to %s, %s", p.From.In(p.Zone).Format(layout), p.To.In(p.Zone).Format(layout), p.Zone)
}

func (p EfficiencyPage) moneyNote() string {
	note := "Value is time at the pool’s rate of the day, before any class’s price factor; it is not what is charged."
	switch unpriced := p.Steps[0].UnpricedSeconds; {
	case p.Steps[0].Hidden:
		return "A team’s money is shown only to its own people and to admins."
	case unpriced > 0:
		return note + " " + ui.Hours(unpriced) + " GPU-hours have no rate, and are not in it."
	}
	return note
}
