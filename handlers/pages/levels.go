package pages

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/planning/level"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

func (p *portal) levelRoutes(r chi.Router) {
	r.Get(level.Path, p.private(p.levels))
	r.Post(level.Path, p.private(p.setLevel))
	r.Post(level.Path+"/{name}/remove", p.private(p.removeLevel))
	r.Get(views.ConstraintPath, p.private(p.constraint))
}

func (v *visit) levelQuery() level.Query {
	return level.Query{Range: v.Param("range"), Pool: v.Param("pool")}
}

func (p *portal) levels(v *visit) error {
	return p.showLevels(v, ui.Form{Values: url.Values{"measure": {string(level.Start)}, "percent": {"95"}, "within": {"10m"}}})
}

func (p *portal) showLevels(v *visit, form ui.Form) (err error) {
	v.acceptKept()
	page := views.LevelsPage{Form: form}
	if page.Report, err = p.Levels.Report(v.ctx, v.Actor, v.levelQuery()); err != nil {
		return err
	}
	for _, s := range page.Standings {
		if in := s.Input(); s.Name == v.Param("change") {
			page.Form.Values = url.Values{
				"name": {in.Name}, "pool": {in.Pool}, "class": {in.Class}, "workload": {in.Workload},
				"measure": {in.Measure}, "within": {in.Within}, "percent": {strconv.FormatFloat(in.Percent, 'f', -1, 64)},
			}
		}
	}
	if page.AllPools, err = p.Fleet.Pools(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Classes, err = p.Insight.Classes(v.ctx, v.Actor); err != nil {
		return err
	}
	return v.render(statusOf(form), views.Levels(v.Frame, page))
}

func (p *portal) setLevel(v *visit) (err error) {
	if err := v.Actor.RequireAdmin(); err != nil {
		return err
	}
	in := level.Input{
		Name: v.field("name"), Pool: v.field("pool"), Class: v.field("class"), Workload: v.field("workload"),
		Measure: v.field("measure"), Within: v.field("within"),
	}
	if in.Percent, err = strconv.ParseFloat(strings.TrimRight(v.field("percent"), " %"), 64); err != nil {
		err = problem.Field("percent", "must be a number such as 95 or 99.5")
	} else {
		_, err = p.Levels.Set(v.ctx, v.Actor, in)
	}
	switch {
	case err == nil:
		return v.redirect(level.Path, "The target is saved. Past jobs are judged by it too.")
	case mendable(err):
		return p.showLevels(v, v.rejected(err))
	default:
		return err
	}
}

func (p *portal) removeLevel(v *visit) error {
	if err := p.Levels.Remove(v.ctx, v.Actor, v.segment("name")); err != nil {
		return err
	}
	return v.redirect(level.Path, "The target is removed.")
}

func (p *portal) constraint(v *visit) (err error) {
	v.acceptKept()
	var page views.ConstraintPage
	if page.Report, err = p.Constraint.Report(v.ctx, v.Actor, v.levelQuery()); err != nil {
		return err
	}
	if page.AllPools, err = p.Fleet.Pools(v.ctx, v.Actor); err != nil {
		return err
	}
	return v.show(views.Constraint(v.Frame, page))
}
