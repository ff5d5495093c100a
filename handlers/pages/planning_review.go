package pages

import (
	"github.com/a-h/templ"

	"github.com/berth-gpu/berth/internal/planning/capacity"
	"github.com/berth-gpu/berth/internal/planning/level"
	"github.com/berth-gpu/berth/internal/planning/output"
	"github.com/berth-gpu/berth/views"
)

// capacityReview has a section from each page of planning that its reader may see, and that the site has a use for.
func (p *portal) capacityReview(v *visit) error {
	if err := v.Actor.RequirePlanner(); err != nil {
		return err
	}
	v.acceptKept()
	parts := []func(*visit) (templ.Component, error){p.levelsInReview, p.constraintInReview, p.forecastInReview}
	if !v.HoursOnly && v.Actor.Oversees() {
		parts = append(parts, p.tiersInReview)
	}
	if !v.HoursOnly {
		parts = append(parts, p.outputInReview)
	}
	sections := make([]templ.Component, len(parts))
	for i, part := range parts {
		var err error
		if sections[i], err = part(v); err != nil {
			return err
		}
	}
	return v.show(views.CapacityReview(v.Frame, sections))
}

func (p *portal) levelsInReview(v *visit) (templ.Component, error) {
	report, err := p.Levels.Report(v.ctx, v.Actor, level.Query{})
	return views.LevelsInReview(report), err
}

func (p *portal) constraintInReview(v *visit) (templ.Component, error) {
	report, err := p.Constraint.Report(v.ctx, v.Actor, level.Query{})
	return views.ConstraintInReview(views.ConstraintPage{Report: report}), err
}

func (p *portal) forecastInReview(v *visit) (templ.Component, error) {
	pools, err := p.Capacity.Forecasts(v.ctx, v.Actor, capacity.MostAhead)
	return views.ForecastInReview(pools), err
}

func (p *portal) tiersInReview(v *visit) (templ.Component, error) {
	pools, err := p.Capacity.AllTiers(v.ctx, v.Actor, capacity.MostAhead)
	return views.TiersInReview(pools), err
}

func (p *portal) outputInReview(v *visit) (templ.Component, error) {
	report, err := p.Output.Summary(v.ctx, v.Actor, output.DefaultDays)
	return views.OutputInReview(report), err
}
