package pages

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/planning/elastic"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

const elasticDecisionsShown = 20

func (p *portal) elasticRoutes(r chi.Router) {
	r.Get(elastic.Path, p.private(func(v *visit) error { return p.showElastic(v, v.Param("pool"), ui.Form{}) }))
	r.Post(elastic.Path, p.private(p.setElastic))
	r.Post(elastic.Path+"/{pool}/stop", p.private(p.stopElastic))
	r.Post(elastic.Path+"/{pool}/nodes/{node}/remove", p.private(p.removeElasticNode))
}

// showElastic shows the named pool, or else the first. The form is one that has been rejected, if any.
func (p *portal) showElastic(v *visit, name string, rejected ui.Form) (err error) {
	if err := v.Actor.RequirePlanner(); err != nil {
		return err
	}
	page := views.ElasticPage{Rejected: rejected}
	if page.Pools, err = p.Elastic.Pools(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Others, err = p.Fleet.Pools(v.ctx, v.Actor); err != nil {
		return err
	}
	find := func(name string) int {
		return slices.IndexFunc(page.Pools, func(pool elastic.Pool) bool { return strings.EqualFold(pool.Name, name) })
	}
	page.Others = slices.DeleteFunc(page.Others, func(pool fleet.Stock) bool { return pool.WalkUp || find(pool.Name) >= 0 })
	if name != "" && find(name) < 0 && rejected.Problem == nil {
		return problem.New(problem.NotFound, "There is no elastic pool %.63q.", name)
	}
	if len(page.Pools) > 0 {
		page.Pool = page.Pools[max(0, find(name))]
		before, err := strconv.ParseInt(cmp.Or(v.Param("before"), "0"), 10, 64)
		if err != nil {
			return problem.Field("before", "must be the number of a decision")
		}
		if page.Decisions, page.Older, err = p.Elastic.Decisions(v.ctx, v.Actor, page.Pool.Name, before, elasticDecisionsShown); err != nil {
			return err
		}
	}
	return v.render(statusOf(rejected), views.Elastic(v.Frame, page))
}

func (p *portal) setElastic(v *visit) error {
	if err := v.Actor.RequireAdmin(); err != nil {
		return err
	}
	in := elastic.Input{LeadTime: v.field("lead_time"), CoolDown: v.field("cool_down")}
	var errs [3]error
	in.Min, errs[0] = parseCount("min_nodes", v.field("min_nodes"))
	in.Max, errs[1] = parseCount("max_nodes", v.field("max_nodes"))
	in.Reserve, errs[2] = parseCount("warm_reserve", v.field("warm_reserve"))
	var pool elastic.Pool
	err := cmp.Or(errs[:]...)
	if err == nil {
		pool, err = p.Elastic.Set(v.ctx, v.Actor, v.field("pool"), in)
	}
	switch {
	case err == nil:
		return v.redirect(elastic.URL(pool.Name), "Saved. "+pool.Name+" wants "+ui.Count(pool.Wanted, "node")+".")
	case mendable(err):
		return p.showElastic(v, v.field("pool"), v.rejected(err))
	default:
		return err
	}
}

func (p *portal) stopElastic(v *visit) error {
	if err := p.Elastic.Stop(v.ctx, v.Actor, v.segment("pool")); err != nil {
		return err
	}
	return v.redirect(elastic.Path, "That pool is no longer elastic. Its nodes stay as they are.")
}

func (p *portal) removeElasticNode(v *visit) error {
	if err := p.Elastic.Remove(v.ctx, v.Actor, v.segment("pool"), v.segment("node")); err != nil {
		return err
	}
	return v.redirect(elastic.URL(v.segment("pool")), "That node will be retired once it has stopped reporting.")
}
