package views

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"strings"
	"time"

	"github.com/berth-gpu/berth/internal/planning/level"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/policy"
	"github.com/berth-gpu/berth/views/chart"
	"github.com/berth-gpu/berth/views/ui"
)

// LevelsPage is the service levels, and the form for a target.
type LevelsPage struct {
	level.Report
	AllPools []fleet.Stock
	Classes  []policy.Class
	Form     ui.Form
}

var (
	levelRanges   = []ui.Option{{Value: "7d", Label: "7 days"}, {Label: "30 days"}, {Value: "90d", Label: "90 days"}, {Value: "365d", Label: "A year"}}
	levelMeasures = []ui.Option{{Value: string(level.Start), Label: "Start"}, {Value: string(level.End), Label: "End"}}
	levelStates   = map[level.Status]struct {
		mark ui.Mark
		word string
	}{level.Met: {ui.MarkDone, "Met"}, level.Missed: {ui.MarkClash, "Missed"}, level.TooFew: {ui.MarkUnknown, "Too few jobs"}}
)

func (p LevelsPage) classOptions() []ui.Option {
	return ApprovalRulesPage{Classes: p.Classes}.classOptions()
}

func levelWorkloads() []ui.Option {
	return append([]ui.Option{{Label: "Any workload"}}, workloadOptions()[1:]...)
}

func (p LevelsPage) figures() []ui.Figure {
	targets := ui.Figure{Label: "Targets missed", Value: ui.Dash, Note: "None is set", URL: "#targets"}
	if judged := levelsJudged(p.Report); judged > 0 {
		targets.Value, targets.Unit, targets.Note = ui.Number(p.Missed()), "of "+ui.Number(judged), "In the last 7 days"
	} else if len(p.Standings) > 0 {
		targets.Note = "Too few jobs to say"
	}
	if p.Missed() > 0 {
		targets.Tone = ui.Bad
	}
	t := p.Total
	waits := ui.Figure{Label: "Wait, p95", Value: levelWait(t.P95), Note: "Too few jobs to say", URL: "#pools"}
	if t.P50 != nil {
		waits.Note = "p50 " + levelWait(t.P50) + ", of " + levelCount(t.Started, "job")
	}
	queue := ui.Figure{Label: "Oldest in the queue", Value: levelOldest(t), Note: "Nobody waits", URL: link("/queue", "pool", p.Pool.Name)}
	if t.Waiting > 0 {
		queue.Note = ui.Count(t.Waiting, "booking") + " for " + ui.Count(t.WaitingGPUs, "GPU")
	}
	return []ui.Figure{targets, waits, queue, {
		Label: "Refused", Value: ui.Number(t.Refused), Note: "Requests for " + ui.Hours(t.RefusedGPUSeconds) + " GPU-hours", URL: "#refused",
	}}
}

func levelsJudged(r level.Report) (count int) {
	for _, s := range r.Standings {
		if s.Status() != level.TooFew {
			count++
		}
	}
	return count
}

func levelCount(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return ui.Number(n) + " " + noun + "s"
}

func levelWait(d *time.Duration) string {
	switch {
	case d == nil:
		return ui.Dash
	case *d == 0:
		return "0 min"
	}
	return ui.Roughly(*d)
}

func levelOldest(s level.Service) string {
	if s.Waiting == 0 {
		return ui.Dash
	}
	return levelWait(&s.Oldest)
}

// levelPercent rounds down, so that a target that is missed never looks met.
func levelPercent(percent float64) string { return fmt.Sprintf("%g%%", math.Floor(percent*10+1e-9)/10) }

func levelShare(t level.Tally) string {
	if !t.Enough() {
		return ui.Dash
	}
	return levelPercent(*t.Percent())
}

func levelRemoval(index int, s level.Standing) ui.Question {
	return ui.Question{
		ID: fmt.Sprint("remove-", index), Class: "small", Action: level.Path + "/" + url.PathEscape(s.Name) + "/remove",
		Button: "Remove", Yes: "Remove it", Title: "Remove the target " + s.Name + "?", Text: "Its alert stops. No booking changes.",
	}
}

func (p LevelsPage) axis() (a chart.Axis) {
	const mostTicks = 5
	for i, step := range p.Steps {
		tick := chart.Tick{At: (float64(i) + 0.5) / float64(len(p.Steps)), Label: step.From.In(p.Zone).Format("2 Jan")}
		if a.Steps = append(a.Steps, tick); i%(len(p.Steps)/mostTicks+1) == 0 {
			a.Ticks = append(a.Ticks, tick)
		}
	}
	return a
}

// attainments has a chart for each target with jobs enough.
func (p LevelsPage) attainments() (all []chart.Series) {
	for _, s := range p.Standings {
		attained, target := chart.Line{Name: "In time"}, chart.Line{Name: "Target"}
		for _, step := range s.Steps {
			var share *float64
			if step.Jobs > 0 {
				share = new(100 * float64(step.Met) / float64(step.Jobs))
			}
			attained.Values, target.Values = append(attained.Values, share), append(target.Values, &s.Percent)
		}
		if s.Whole.Enough() {
			all = append(all, chart.Series{Title: s.Name, Lines: []chart.Line{attained, target}, Top: 100, Format: levelPercent})
		}
	}
	return all
}

func (p LevelsPage) stepNote() string {
	step := "day"
	if len(p.Steps) < int(p.Seconds()/(24*60*60))-1 {
		step = "week"
	}
	return "By the " + step + " in which jobs were wanted. A " + step + " with few jobs swings widely; one with none is a gap."
}

func (p LevelsPage) poolsNote() string {
	note := fmt.Sprintf("A wait runs to the first start, and percentiles need %d jobs. Other work ended with another outcome, or reported none.", level.MinJobs)
	if p.Total.Imported > 0 {
		note += " " + ui.Number(p.Total.Imported) + " of the jobs were imported, and have no class, workload or outcome."
	}
	if p.Total.WaitUnknown > 0 {
		note += " Left out of the waits, for lack of a time of submission: " + levelCount(p.Total.WaitUnknown, "imported job") + "."
	}
	return note
}

func levelRefusalCause(cause string) string {
	return cmp.Or(map[string]string{"capacity": "Too few GPUs"}[cause], ui.Capital(strings.ReplaceAll(cause, "_", " ")))
}

// levelsAnswer says in a sentence or two whether people get their GPUs in time.
func levelsAnswer(r level.Report) string {
	answer := "No target is set."
	switch judged := levelsJudged(r); {
	case r.Missed() > 0:
		answer = fmt.Sprintf("The last 7 days missed %d of %s.", r.Missed(), ui.Count(judged, "target"))
	case judged > 0:
		answer = "The last 7 days met every target that had jobs enough to judge."
	case len(r.Standings) > 0:
		answer = "There are too few recent jobs to judge the targets."
	}
	if t := r.Total; t.P50 != nil {
		return fmt.Sprintf("%s Of %s in 30 days, half waited at most %s, and 95%% at most %s.", answer, levelCount(t.Started, "job"), levelWait(t.P50), levelWait(t.P95))
	}
	return answer + " Too few jobs have started to give their waits."
}
