package pages

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/planning/capacity"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

func (p *portal) forecastRoutes(r chi.Router) {
	r.Get(views.ForecastPath, p.private(func(v *visit) error { return p.showForecast(v, views.ForecastPage{}) }))
	r.Post(views.ForecastPath+"/assumptions", p.private(p.assume))
	r.Post(views.SavedForecastsPath, p.private(p.saveForecast))
	r.Get(views.SavedForecastsPath+"/{id}", p.private(func(v *visit) error { return p.showSavedForecast(v, ui.Form{}) }))
	r.Post(views.SavedForecastsPath+"/{id}/review", p.private(p.reviewForecast))
	r.Post(views.SavedForecastsPath+"/{id}/remove", p.private(p.removeSavedForecast))
	r.Post(views.DeploymentsPath, p.private(p.addDeployment))
	r.Get(views.DeploymentsPath+"/{id}", p.private(func(v *visit) error { return p.showDeployment(v, ui.Form{}) }))
	r.Post(views.DeploymentsPath+"/{id}", p.private(p.changeDeployment))
	r.Post(views.DeploymentsPath+"/{id}/remove", p.private(p.removeDeployment))
	r.Get(views.TiersPath, p.private(func(v *visit) error { return p.showTiers(v, ui.Form{}) }))
	r.Post(views.TiersPath, p.private(p.setRents))
}

// forecastMonths is the months that the query or the form asks for.
func (v *visit) forecastMonths() (int, error) {
	return parseCount("months", cmp.Or(v.r.Form.Get("months"), strconv.Itoa(capacity.MostAhead)))
}

// outlookOfPool picks what is about the pool that the query or the form names, or else the first.
// The answer to a form then stands in for the page at path.
func outlookOfPool[T any](v *visit, path string, all []T, nameOf func(T) string) (chosen T, err error) {
	name := v.r.Form.Get("pool")
	if v.URL.Path != path || v.field("pool") != "" {
		v.URL = url.URL{Path: path, RawQuery: url.Values{"pool": {name}}.Encode()}
	}
	if i := slices.IndexFunc(all, func(t T) bool { return name == "" || strings.EqualFold(nameOf(t), name) }); i >= 0 {
		return all[i], nil
	} else if name != "" {
		return chosen, problem.New(problem.NotFound, "There is no pool named %.63q.", name)
	}
	return chosen, nil
}

// showForecast completes a page that has only the form that was rejected, if any.
func (p *portal) showForecast(v *visit, page views.ForecastPage) (err error) {
	v.acceptKept()
	if page.Ahead, err = v.forecastMonths(); err != nil {
		return err
	}
	if page.Pools, err = p.Capacity.Forecasts(v.ctx, v.Actor, page.Ahead); err != nil {
		return err
	}
	if page.Chosen, err = outlookOfPool(v, views.ForecastPath, page.Pools, func(o capacity.Outlook) string { return o.Pool.Name }); err != nil {
		return err
	}
	if page.Saved, err = p.Capacity.SavedForecasts(v.ctx, v.Actor, page.Chosen.Pool.Name); err != nil {
		return err
	}
	if page.DeploymentChoices, err = p.deploymentChoices(v); err != nil {
		return err
	}
	if page.BackTest = page.Chosen.BackTest(); page.AssumptionsForm.Values == nil {
		page.AssumptionsForm.Values = assumptionFields(new(page.Chosen.Assumptions.Input())).values()
	}
	if page.SaveForm.Values == nil {
		page.SaveForm.Values = url.Values{"name": {"Forecast of " + page.Current.Label()}}
	}
	return v.render(statusOf(page.AssumptionsForm, page.DeploymentForm, page.SaveForm), views.Forecast(v.Frame, page))
}

func assumptionFields(in *capacity.AssumptionsInput) boundFields {
	return boundFields{"growth_percent": &in.GrowthPercent, "training_buffer": &in.TrainingBuffer, "serving_buffer": &in.ServingBuffer}
}

func (p *portal) assume(v *visit) error {
	var in capacity.AssumptionsInput
	assumptionFields(&in).read(v)
	switch err := p.Capacity.Assume(v.ctx, v.Actor, v.field("pool"), in); {
	case err == nil:
		return v.redirect(views.ForecastURL(v.field("pool")), "The forecast now has that growth and those buffers.")
	case mendable(err):
		return p.showForecast(v, views.ForecastPage{AssumptionsForm: v.rejected(err)})
	default:
		return err
	}
}

func (p *portal) saveForecast(v *visit) error {
	months, err := v.forecastMonths()
	if err != nil {
		return err
	}
	switch saved, err := p.Capacity.Save(v.ctx, v.Actor, capacity.SaveInput{Pool: v.field("pool"), Name: v.field("name"), Months: months}); {
	case err == nil:
		return v.redirect(views.SavedForecastURL(saved.ID), "The forecast is saved.")
	case mendable(err):
		return p.showForecast(v, views.ForecastPage{SaveForm: v.rejected(err)})
	default:
		return err
	}
}

func (p *portal) showSavedForecast(v *visit, form ui.Form) error {
	v.acceptKept()
	id, err := v.id()
	if err != nil {
		return err
	}
	saved, err := p.Capacity.SavedForecast(v.ctx, v.Actor, id)
	if err != nil {
		return err
	}
	v.standIn(views.SavedForecastURL(id))
	return v.render(statusOf(form), views.SavedForecast(v.Frame, saved, form))
}

func (p *portal) reviewForecast(v *visit) error {
	id, err := v.id()
	if err == nil {
		_, err = p.Capacity.Review(v.ctx, v.Actor, id, v.field("note"))
	}
	switch {
	case err == nil:
		return v.redirect(views.SavedForecastURL(id), "The review is noted.")
	case mendable(err):
		return p.showSavedForecast(v, v.rejected(err))
	default:
		return err
	}
}

func (p *portal) removeSavedForecast(v *visit) error {
	id, err := v.id()
	if err == nil {
		err = p.Capacity.RemoveSaved(v.ctx, v.Actor, id)
	}
	if err != nil {
		return err
	}
	return v.redirect(views.ForecastPath, "The saved forecast is removed.")
}

func (p *portal) deploymentChoices(v *visit) (c views.DeploymentChoices, err error) {
	settings, err := p.Org.Settings(v.ctx, v.Actor)
	if err != nil {
		return c, err
	}
	c.Current = period.MonthOf(v.Now, settings.Zone)
	teams, err := p.Org.Teams(v.ctx, v.Actor)
	for _, team := range teams {
		if v.Actor.RequireLead(team.ID, team.Name) == nil {
			c.Teams = append(c.Teams, ui.Option{Value: team.Name, Label: team.Name})
		}
	}
	return c, err
}

func (v *visit) deploymentInput() (capacity.DeploymentInput, error) {
	gpus, badGPUs := parseCount("gpus", v.field("gpus"))
	held, badHeld := parseCount("held_percent", cmp.Or(v.field("held_percent"), "100"))
	return capacity.DeploymentInput{
		Team: v.field("team"), Pool: v.field("pool"), Name: v.field("name"), Kind: capacity.Kind(v.field("kind")),
		GPUs: gpus, HeldPercent: held, From: v.field("from"), Until: v.field("until"),
	}, cmp.Or(badGPUs, badHeld)
}

func (p *portal) addDeployment(v *visit) error {
	in, err := v.deploymentInput()
	if err == nil {
		_, err = p.Capacity.AddDeployment(v.ctx, v.Actor, in)
	}
	switch {
	case err == nil:
		return v.redirect(views.ForecastURL(in.Pool), "The deployment is in the plan.")
	case mendable(err):
		return p.showForecast(v, views.ForecastPage{DeploymentForm: v.rejected(err)})
	default:
		return err
	}
}

// pathDeployment is the one that the path names, for a lead of its team.
func (p *portal) pathDeployment(v *visit) (capacity.Deployment, error) {
	id, err := v.id()
	if err != nil {
		return capacity.Deployment{}, err
	}
	all, err := p.Capacity.Deployments(v.ctx, v.Actor)
	if i := slices.IndexFunc(all, func(d capacity.Deployment) bool { return d.ID == id }); i >= 0 {
		return all[i], v.Actor.RequireLead(all[i].TeamID, all[i].Team)
	}
	return capacity.Deployment{}, cmp.Or[error](err, errNoPage)
}

func (p *portal) showDeployment(v *visit, form ui.Form) error {
	d, err := p.pathDeployment(v)
	if err != nil {
		return err
	}
	choices, err := p.deploymentChoices(v)
	if err != nil {
		return err
	}
	if form.Values == nil {
		form.Values = url.Values{
			"name": {d.Name}, "team": {d.Team}, "kind": {string(d.Kind)}, "gpus": {strconv.Itoa(d.GPUs)},
			"held_percent": {strconv.Itoa(d.HeldPercent)}, "from": {d.From}, "until": {d.Until},
		}
	}
	return v.render(statusOf(form), views.DeploymentEdit(v.Frame, d, choices, form))
}

func (p *portal) changeDeployment(v *visit) error {
	id, badID := v.id()
	in, err := v.deploymentInput()
	if err = cmp.Or(badID, err); err == nil {
		_, err = p.Capacity.ChangeDeployment(v.ctx, v.Actor, id, in)
	}
	switch {
	case err == nil:
		return v.redirect(views.ForecastURL(in.Pool), "The deployment is changed.")
	case mendable(err):
		return p.showDeployment(v, v.rejected(err))
	default:
		return err
	}
}

func (p *portal) removeDeployment(v *visit) error {
	d, err := p.pathDeployment(v)
	if err == nil {
		err = p.Capacity.RemoveDeployment(v.ctx, v.Actor, d.ID)
	}
	if err != nil {
		return err
	}
	return v.redirect(views.ForecastURL(d.Pool), "The deployment is removed.")
}
