package views

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/berth-gpu/berth/internal/planning/experiment"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/views/ui"
)

// ExperimentsPath is the page of experiments.
const ExperimentsPath = PlanningPath + "/experiments"

// ExperimentURL is the page of one experiment.
func ExperimentURL(id int64) string { return ExperimentsPath + "/" + strconv.FormatInt(id, 10) }

// ExperimentsPage has one experiment's result, unless there are none at all.
type ExperimentsPage struct {
	Result experiment.Result
	All    []experiment.Experiment
	Pools  []fleet.Stock
	Form   ui.Form
}

var experimentMeasures = map[experiment.Measure]string{
	experiment.IdleShare: "Idle share", experiment.MeanWait: "Mean wait", experiment.P95Wait: "Wait, p95", experiment.FinishedWork: "Finished GPU-hours",
}

var experimentVerdicts = map[experiment.Verdict]struct {
	word string
	tone ui.Tone
}{
	experiment.Gain: {"A gain", ui.Accent}, experiment.Loss: {"A loss", ui.Bad},
	experiment.Noise: {word: "Within the noise"}, experiment.Trend: {word: "Follows a trend"},
}

func experimentValue(m experiment.Measure, value float64) string {
	switch m {
	case experiment.IdleShare:
		return fmt.Sprintf("%.1f%%", value*100)
	case experiment.FinishedWork:
		if value < 100 {
			return fmt.Sprintf("%.1f", value)
		}
		return ui.Number(int64(math.Round(value)))
	default:
		if value < 0.5 {
			return "0 s"
		}
		return ui.Roughly(time.Duration(math.Round(value)) * time.Second)
	}
}

func experimentChange(e experiment.Effect) string {
	if e.After < e.Before {
		return "−" + experimentValue(e.Measure, e.Before-e.After)
	}
	return "+" + experimentValue(e.Measure, e.After-e.Before)
}

func experimentCell(w experiment.Week, m experiment.Measure) string {
	if value, known := w.Values[m]; known {
		return experimentValue(m, value)
	}
	return ui.Dash
}

func experimentLack(e experiment.Effect) string {
	return fmt.Sprintf("Too little history: %s before and %d after, where it takes %d and %d.",
		ui.Count(e.WeeksBefore, "week"), e.WeeksAfter, experiment.LeastBefore, experiment.LeastAfter)
}

func experimentNote(e experiment.Experiment) string {
	return fmt.Sprintf("From %s, in %s.", calendarDate(e.ChangedOn), cmp.Or(e.Pool, "all pools"))
}

func experimentRemoval(e experiment.Experiment) ui.Question {
	return ui.Question{
		ID: "remove-experiment", Button: "Remove", Class: "small", Title: "Remove this experiment?", Text: "Only its name and date go. No policy or record changes.",
		Yes: "Remove it", Action: ExperimentURL(e.ID) + "/remove",
	}
}

// experimentPlot places one measure's weeks, on a scale from zero. Its lowest part is kept for the dates.
type experimentPlot struct {
	before, after []experiment.Point
	weeks         int
	top           float64
}

const experimentFloor, experimentHeight = 112, 96

func experimentPlotOf(r experiment.Result, e experiment.Effect) experimentPlot {
	p := experimentPlot{weeks: r.Weeks, top: e.Before + e.Spread}
	p.before, p.after = r.Points(e.Measure)
	for _, week := range r.ByWeek {
		p.top = max(p.top, week.Values[e.Measure])
	}
	return p
}

func (p experimentPlot) x(week int) string {
	return fmt.Sprintf("%.2f%%", (float64(week+p.weeks)+0.5)*50/float64(p.weeks))
}

func (p experimentPlot) height(value float64) float64 {
	return max(0, value) / cmp.Or(p.top, 1) * experimentHeight
}

func (p experimentPlot) y(value float64) string {
	return fmt.Sprintf("%.1f", experimentFloor-p.height(value))
}

func (p experimentPlot) band(e experiment.Effect) string {
	return fmt.Sprintf("%.1f", p.height(e.Before+e.Spread)-p.height(e.Before-e.Spread))
}
