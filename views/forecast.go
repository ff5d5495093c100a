package views

import (
	"fmt"
	"math"
	"net/url"
	"strconv"

	"github.com/berth-gpu/berth/internal/core/forecast"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/planning/capacity"
	"github.com/berth-gpu/berth/views/chart"
	"github.com/berth-gpu/berth/views/ui"
)

// The pages of the forecast.
const (
	ForecastPath       = PlanningPath + "/forecast"
	DeploymentsPath    = ForecastPath + "/deployments"
	SavedForecastsPath = ForecastPath + "/saved"
)

// forecastReviewRows is what the capacity review has room for.
const forecastReviewRows = 6

// ForecastURL is the forecast, open at one pool.
func ForecastURL(pool string) string { return ui.Link(ForecastPath, url.Values{"pool": {pool}}) }

// SavedForecastURL is one saved forecast's page.
func SavedForecastURL(id int64) string { return SavedForecastsPath + "/" + strconv.FormatInt(id, 10) }

func deploymentURL(id int64) string { return DeploymentsPath + "/" + strconv.FormatInt(id, 10) }

// ForecastPage answers "when does each pool run out?".
type ForecastPage struct {
	Pools  []capacity.Outlook
	Chosen capacity.Outlook
	Ahead  int
	Saved  []capacity.Saved
	// BackTest is the chosen pool's, by months ahead.
	BackTest []forecast.Score
	DeploymentChoices

	AssumptionsForm, DeploymentForm, SaveForm ui.Form
}

// DeploymentChoices are what the form of a planned deployment offers.
type DeploymentChoices struct {
	Current period.Month
	// Teams are those that the reader leads.
	Teams []ui.Option
}

// months are the next two years', and the one that a form has already.
func (c DeploymentChoices) months(has string) (options []ui.Option) {
	if month, err := period.ParseMonth(has); err == nil && (month.Compare(c.Current) < 0 || month.Compare(c.Current.Add(24)) >= 0) {
		options = append(options, ui.Option{Value: has, Label: month.Label()})
	}
	for i := range 24 {
		options = append(options, ui.Option{Value: c.Current.Add(i).String(), Label: c.Current.Add(i).Label()})
	}
	return options
}

func forecastMonth(m period.Month) string { return m.First().Format("Jan 2006") }

func forecastHours(hours float64) string { return ui.Number(int64(math.Round(hours))) }

func forecastGPUs(gpus float64) string { return ui.Number(forecast.Whole(gpus)) }

func forecastShare(share float64) string { return strconv.FormatFloat(100*share, 'f', 0, 64) + "%" }

func forecastSpan(r forecast.Range, format func(float64) string) string {
	return format(r.Low) + " to " + format(r.High)
}

func forecastRunsOut(o capacity.Outlook, month *period.Month) string {
	switch {
	case month == nil:
		return "Not by " + forecastMonth(o.Months[len(o.Months)-1].Month)
	case *month == o.Months[0].Month:
		return "Already"
	default:
		return forecastMonth(*month)
	}
}

// forecastAnswer is the one sentence about pools that come in the order in which they run out.
func forecastAnswer(pools []capacity.Outlook) string {
	if len(pools) == 0 || len(pools[0].Months) == 0 {
		return fmt.Sprintf("There is no forecast yet: it takes %d whole months of demand.", forecast.LeastMonths)
	}
	o := pools[0]
	out, last := o.RunsOut(), o.Months[len(o.Months)-1].Month
	if out == nil {
		return "No pool with a forecast is expected to run out by " + last.Label() + "."
	}
	when := "is the first to run out, in " + out.Label()
	if *out == o.Months[0].Month {
		when = "has run out already"
	}
	return fmt.Sprintf("The pool %s %s: with its buffers it needs up to %s by %s, and has %s.",
		o.Pool.Name, when, ui.Count(o.MostNeeded(), "GPU"), last.Label(), ui.Number(o.Pool.GPUs))
}

func (p ForecastPage) figures() []ui.Figure {
	o := p.Chosen
	last, score := o.Months[len(o.Months)-1], forecast.Total(p.BackTest)
	out := ui.Figure{Label: "Runs out", Value: forecastRunsOut(o, o.RunsOut()), URL: "#months", Note: "Even at the top of the range"}
	if o.RunsOut() != nil {
		out.Tone = ui.Warn
	}
	if o.RunsOut() != nil && *o.RunsOut() == o.Months[0].Month {
		out.Note = "This month needs " + forecastGPUs(o.Months[0].Needed.Mid)
	} else if o.MayRunOut() != nil {
		out.Note = "At the top of the range: " + forecastRunsOut(o, o.MayRunOut())
	}
	tested := ui.Figure{Label: "Back-test error", Value: ui.Dash, Note: "It takes one more month", URL: "#back-test"}
	if score.Trials > 0 {
		tested.Value, tested.Note = forecastShare(score.Error()), "Repeating the last month: "+forecastShare(score.RepeatError())
	}
	return []ui.Figure{
		out,
		{Label: "Most needed", Value: ui.Number(o.MostNeeded()), Unit: "GPUs", Note: "With buffers. It has " + ui.Number(o.Pool.GPUs), URL: "#months"},
		{Label: "Demand in " + forecastMonth(last.Month), Value: forecastHours(last.GPUHours.Mid), Unit: "GPU-h", Note: forecastSpan(last.GPUHours, forecastHours), URL: "#months"},
		tested,
	}
}

// forecastFan lays one measure of a pool's history and forecast on a line of months.
func forecastFan(o capacity.Outlook, format func(float64) string, past func(capacity.Past) float64, ahead func(capacity.Expected) (forecast.Range, float64)) (months []chart.FanMonth) {
	history := o.History
	for month := history[0].Month; month != o.Months[0].Month; month = month.Add(1) {
		m := chart.FanMonth{Label: forecastMonth(month), Words: "no whole records"}
		if len(history) > 0 && history[0].Month == month {
			if !history[0].Partial {
				m.Actual, m.Words = new(past(history[0])), format(past(history[0]))
			}
			history = history[1:]
		}
		months = append(months, m)
	}
	for _, e := range o.Months {
		r, limit := ahead(e)
		months = append(months, forecastFanMonth(e.Month, r, limit, format))
	}
	return months
}

func forecastFanMonth(month period.Month, r forecast.Range, limit float64, format func(float64) string) chart.FanMonth {
	return chart.FanMonth{
		Label: forecastMonth(month), Words: format(r.Mid) + ", " + forecastSpan(r, format), Ahead: true, Low: r.Low, Mid: r.Mid, High: r.High, Limit: limit,
	}
}

func forecastHoursFan(o capacity.Outlook) chart.Fan {
	return chart.Fan{
		Title: "GPU-hours", Note: "before buffers", PastName: "Demand", AheadName: "Forecast",
		Words: "GPU-hours by month, past and forecast. The tables below have the figures.",
		Months: forecastFan(o, forecastHours, func(p capacity.Past) float64 { return p.GPUHours },
			func(e capacity.Expected) (forecast.Range, float64) { return e.GPUHours, 0 }),
	}
}

func forecastNeedFan(o capacity.Outlook) chart.Fan {
	return chart.Fan{
		Title: "GPUs needed", Note: "with buffers", PastName: "Past", AheadName: "Forecast",
		Words: "GPUs needed by month, against the pool’s " + ui.Number(o.Pool.GPUs) + ". The tables below have the figures.",
		Months: forecastFan(o, forecastGPUs, o.NeededIn,
			func(e capacity.Expected) (forecast.Range, float64) { return e.Needed, float64(o.Pool.GPUs) }),
	}
}

func savedForecastFan(s capacity.Saved) chart.Fan {
	fan := chart.Fan{
		Title: "GPU-hours", Note: "before buffers", PastName: "What happened", AheadName: "Forecast",
		Words: "GPU-hours by month, as forecast and as they came. The table below has the figures.",
	}
	for _, m := range s.Months {
		month := forecastFanMonth(m.Month, m.GPUHours, 0, forecastHours)
		if m.Actual != nil {
			month.Actual, month.Words = &m.Actual.GPUHours, month.Words+"; it was "+forecastHours(m.Actual.GPUHours)
		}
		fan.Months = append(fan.Months, month)
	}
	return fan
}

func savedForecastOutcome(s capacity.Saved) string {
	months, held, miss := s.Outcome()
	if months == 0 {
		return "None of its months has whole records yet."
	}
	return fmt.Sprintf("Off by %s over %s, of which %d lay in the range.", forecastShare(miss), ui.Count(months, "month"), held)
}

func forecastAssumed(a capacity.Assumptions) string {
	in := a.Input()
	return "Growth of " + in.GrowthPercent + "% a year; buffers of " + in.TrainingBuffer + " for training and " + in.ServingBuffer + " for serving."
}

func deploymentMonths(d capacity.Deployment) string {
	if d.Last == nil {
		return "From " + forecastMonth(d.First)
	}
	return forecastMonth(d.First) + " to " + forecastMonth(*d.Last)
}
