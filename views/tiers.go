package views

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/internal/core/forecast"
	"github.com/berth-gpu/berth/internal/planning/capacity"
	"github.com/berth-gpu/berth/views/chart"
	"github.com/berth-gpu/berth/views/ui"
)

// TiersPath is where owning is compared with renting.
const TiersPath = PlanningPath + "/tiers"

// TiersURL is that page, open at one pool.
func TiersURL(pool string) string { return ui.Link(TiersPath, url.Values{"pool": {pool}}) }

// TiersPage answers "how much should we own, and how much rent?".
type TiersPage struct {
	Pools  []capacity.Tiers
	Chosen capacity.Tiers
	Form   ui.Form
}

// tabs have no value for the pool that the page opens at.
func (p TiersPage) tabs(f ui.Frame) (options []ui.Option) {
	for _, t := range p.Pools {
		options = append(options, ui.Option{Value: t.Pool.Name, Label: t.Pool.Name})
	}
	if f.Param("pool") == "" {
		options[0].Value = ""
	}
	return options
}

// tiersMoney is a year's cost in whole units, which is as much as an estimate knows.
func tiersMoney(t capacity.Tiers, cost float64) string {
	whole, _, _ := strings.Cut(t.Currency.Format(t.YearlyCost(cost).Round(0)), ".")
	return whole
}

func tiersBaseline(s forecast.Split) string {
	if s.Committed {
		return "committed"
	}
	return "owned"
}

func tiersAnswer(t capacity.Tiers) string {
	mix := t.Choice.Mix
	way := fmt.Sprintf("a baseline of %s, with the rest rented", ui.Count(mix.Baseline.GPUs, tiersBaseline(mix)+" GPU"))
	switch {
	case mix.Baseline.GPUs == 0:
		way = "renting everything"
	case mix.Elastic.GPUs+mix.Burst.GPUs == 0:
		way = "a baseline of " + ui.Count(mix.Baseline.GPUs, tiersBaseline(mix)+" GPU") + " and nothing else"
	}
	return fmt.Sprintf("The past demand of %s is served most cheaply by %s: %s a year. The pool has %s.", t.Pool.Name, way, tiersMoney(t, mix.Total()), ui.Count(t.Pool.GPUs, "GPU"))
}

func tiersFigures(t capacity.Tiers) []ui.Figure {
	mix := t.Choice.Mix
	all := max(mix.Baseline.Hours+mix.Elastic.Hours+mix.Burst.Hours, 1)
	figure := func(label, how string, tier forecast.Tier) ui.Figure {
		return ui.Figure{Label: label, Value: ui.Number(tier.GPUs), Unit: "GPUs", Note: how + "; " + forecastShare(tier.Hours/all) + " of the work", URL: "#costs"}
	}
	return []ui.Figure{
		figure("Baseline", ui.Capital(tiersBaseline(mix)), mix.Baseline), figure("Elastic, at most", "On demand", mix.Elastic), figure("Burst, at most", "Spot", mix.Burst),
		{Label: "Break-even occupancy", Value: forecastShare(t.Choice.Prices.BreakEven()), Note: "Above it, owning beats on demand", URL: "#prices"},
	}
}

func tiersCurve(t capacity.Tiers) chart.Duration {
	const steps = 200
	d := chart.Duration{GPUs: t.Pool.GPUs, Words: "The load-duration curve. " + tiersSpread(t)}
	if t.Choice != nil {
		d.Baseline = &t.Choice.Mix.Baseline.GPUs
	}
	for i := range steps + 1 {
		level := chart.Level{GPUs: t.Exceeded(100 * float64(i) / steps)}
		if t.Choice != nil {
			// Neighbouring hours differ in what may be interrupted, so the burst is their mean.
			near := t.Load[len(t.Load)*i/(steps+1) : len(t.Load)*(i+1)/(steps+1)]
			s := near.Owning(*d.Baseline, t.Choice.Prices)
			if over := s.Burst.Hours + s.Elastic.Hours; over > 0 {
				level.Burst = max(0, level.GPUs-float64(*d.Baseline)) * s.Burst.Hours / over
			}
		}
		d.Levels = append(d.Levels, level)
	}
	return d
}

func tiersSpread(t capacity.Tiers) string {
	return fmt.Sprintf("Demand reaches %s GPUs in half of the hours, %s in a tenth of them, and %s in the busiest.",
		forecastHours(t.Exceeded(50)), forecastHours(t.Exceeded(10)), forecastHours(t.Exceeded(0)))
}

type tiersRow struct {
	label string
	cell  func(forecast.Split) string
}

func tiersRows(t capacity.Tiers) []tiersRow {
	rented := func(tier forecast.Tier) string { return forecastHours(t.Yearly(tier.Hours)) }
	return []tiersRow{
		{"Baseline GPUs", func(s forecast.Split) string { return ui.Number(s.Baseline.GPUs) }},
		{"Their occupancy", func(s forecast.Split) string {
			if s.Baseline.GPUs == 0 {
				return ui.Dash
			}
			return forecastShare(t.Occupancy(s))
		}},
		{"GPU-hours on demand", func(s forecast.Split) string { return rented(s.Elastic) }},
		{"GPU-hours on spot", func(s forecast.Split) string { return rented(s.Burst) }},
		{"Cost of the baseline", func(s forecast.Split) string { return tiersMoney(t, s.Baseline.Cost) }},
		{"Rent on demand", func(s forecast.Split) string { return tiersMoney(t, s.Elastic.Cost) }},
		{"Rent on spot", func(s forecast.Split) string { return tiersMoney(t, s.Burst.Cost) }},
		{"Work lost to interruptions", func(s forecast.Split) string { return tiersMoney(t, s.Lost) }},
		{"Storage", func(s forecast.Split) string { return tiersMoney(t, s.Storage) }},
		{"Transfer", func(s forecast.Split) string { return tiersMoney(t, s.Transfer) }},
	}
}

func tiersWays(c *capacity.Choice) []forecast.Split {
	return []forecast.Split{c.Mix, c.Today, c.OwnAll, c.RentAll}
}

func tiersPrice(t capacity.Tiers, perHour float64) string {
	return ui.Rate(t.Currency, decimal.NewFromFloat(perHour).Round(4))
}

func tiersBreakEven(t capacity.Tiers) string {
	p := t.Choice.Prices
	return fmt.Sprintf("An owned GPU costs %s an hour, used or not, and one on demand %s with transfer. So owning pays for a GPU that is used over %s of the time.",
		tiersPrice(t, p.Owned), tiersPrice(t, p.OnDemand+p.Transfer), forecastShare(p.BreakEven()))
}
