package pages

import (
	"net/url"
	"strconv"

	"github.com/berth-gpu/berth/internal/admin/impact"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

func (p *portal) adminPools(v *visit) error {
	pools, err := p.Impact.Pools(v.ctx, v.Actor)
	if err != nil {
		return err
	}
	return v.show(views.AdminPools(v.Frame, pools))
}

func (p *portal) poolForm(v *visit) error {
	page, err := p.poolPage(v)
	if err != nil {
		return err
	}
	return v.show(views.PoolForm(v.Frame, page))
}

// savePool saves at once what takes nothing away, and previews anything else until it is confirmed.
func (p *portal) savePool(v *visit) error {
	page, err := p.poolPage(v)
	if err != nil {
		return err
	}
	confirmed := *v.isTicked("confirmed")
	done, err := p.tryPool(v, page.Pool.Name, !confirmed)
	if err == nil && !confirmed {
		if len(done.Consequences) > 0 {
			page.Form, page.Preview = ui.Form{Values: v.r.PostForm}, &done
			return v.show(views.PoolForm(v.Frame, page))
		}
		done, err = p.tryPool(v, page.Pool.Name, false)
	}
	switch {
	case err == nil:
		return v.redirect(views.PoolsPath, "The pool "+done.Name+" is saved. It has "+ui.Count(done.GPUs, "GPU")+".")
	case mendable(err):
		page.Form = v.rejected(err)
		return v.render(statusOf(page.Form), views.PoolForm(v.Frame, page))
	default:
		return err
	}
}

// tryPool changes the named pool as the form says, or without a name makes one.
func (p *portal) tryPool(v *visit, name string, dryRun bool) (done impact.PoolChange, err error) {
	in := impact.PoolInput{Teams: new(v.r.PostForm["teams"]), Classes: new(v.r.PostForm["classes"]), PoolInput: fleet.PoolInput{
		Name: v.field("name"), Match: new(v.field("match")), WholePool: v.field("default_quota") == "",
		StoppableOnly: v.isTicked("lend_only_where_stoppable"), WalkUp: v.isTicked("walk_up"),
	}}
	if err := problem.CheckName("name", in.Name); err != nil {
		return done, err
	}
	if in.Labels, err = parseLabelLines(v.field("labels")); err != nil {
		return done, err
	}
	if !in.WholePool {
		quota, err := parseCount("default_quota", v.field("default_quota"))
		if err != nil {
			return done, err
		}
		in.DefaultQuota = &quota
	}
	if name == "" {
		return p.Impact.CreatePool(v.ctx, v.Actor, in, dryRun)
	}
	return p.Impact.ChangePool(v.ctx, v.Actor, name, in, dryRun)
}

// poolPage has the pool in the path as its form, or is empty for a new one.
func (p *portal) poolPage(v *visit) (page views.PoolPage, err error) {
	if err := v.Actor.RequireAdmin(); err != nil {
		return page, err
	}
	if name := v.segment("pool"); name != "" {
		if page.Pool, err = p.Impact.Pool(v.ctx, v.Actor, name); err != nil {
			return page, err
		}
	}
	pool := page.Pool
	page.Form.Values = url.Values{
		"name": {pool.Name}, "match": {pool.Match}, "labels": {views.LabelLines(pool.Labels)}, "teams": pool.Teams, "classes": pool.Classes,
		"lend_only_where_stoppable": tickedIf(pool.StoppableOnly), "walk_up": tickedIf(pool.WalkUp),
	}
	if pool.DefaultQuota != nil {
		page.Form.Values.Set("default_quota", strconv.Itoa(*pool.DefaultQuota))
	}
	if page.Teams, err = p.Org.Teams(v.ctx, v.Actor); err != nil {
		return page, err
	}
	page.Classes, err = p.Insight.Classes(v.ctx, v.Actor)
	return page, err
}
