package pages

import (
	"net/url"
	"strconv"

	"github.com/go-chi/chi/v5"

	"github.com/berth-gpu/berth/internal/planning/experiment"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

func (p *portal) experimentRoutes(r chi.Router) {
	r.Get(views.ExperimentsPath, p.private(p.experiments))
	r.Post(views.ExperimentsPath, p.private(p.addExperiment))
	r.Get(views.ExperimentsPath+"/{id}", p.private(p.experiments))
	r.Post(views.ExperimentsPath+"/{id}/remove", p.private(p.removeExperiment))
}

func (p *portal) experiments(v *visit) error {
	return p.showExperiments(v, ui.Form{Values: url.Values{"weeks": {strconv.Itoa(experiment.DefaultWeeks)}}})
}

// showExperiments shows the result of the experiment in the path, or else of the latest.
func (p *portal) showExperiments(v *visit, form ui.Form) (err error) {
	v.acceptKept()
	page := views.ExperimentsPage{Form: form}
	if page.All, err = p.Experiment.List(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Pools, err = p.Fleet.Pools(v.ctx, v.Actor); err != nil {
		return err
	}
	var id int64
	switch {
	case v.segment("id") != "":
		if id, err = v.id(); err != nil {
			return err
		}
	case len(page.All) > 0:
		id = page.All[0].ID
	default:
		return v.render(statusOf(form), views.Experiments(v.Frame, page))
	}
	if page.Result, err = p.Experiment.Result(v.ctx, v.Actor, id); err != nil {
		return err
	}
	return v.render(statusOf(form), views.Experiments(v.Frame, page))
}

func (p *portal) addExperiment(v *visit) error {
	if err := v.Actor.RequireAdmin(); err != nil {
		return err
	}
	var added experiment.Experiment
	weeks, err := parseCount("weeks", v.field("weeks"))
	if err == nil {
		added, err = p.Experiment.Add(v.ctx, v.Actor, experiment.Input{Name: v.field("name"), Date: v.field("date"), Pool: v.field("pool"), Weeks: weeks})
	}
	switch {
	case err == nil:
		return v.redirect(views.ExperimentURL(added.ID), "The experiment is added.")
	case mendable(err):
		return p.showExperiments(v, v.rejected(err))
	default:
		return err
	}
}

func (p *portal) removeExperiment(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	if err := p.Experiment.Remove(v.ctx, v.Actor, id); err != nil {
		return err
	}
	return v.redirect(views.ExperimentsPath, "The experiment is removed.")
}
