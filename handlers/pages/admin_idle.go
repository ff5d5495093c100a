package pages

import (
	"net/url"

	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/policy"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

// idle shows the form and, once it has been sent, what that policy would have done.
func (p *portal) idle(v *visit) error {
	if err := v.Actor.RequireOverseer(); err != nil {
		return err
	}
	page := views.IdlePage{Form: ui.Form{Values: v.URL.Query()}}
	if !page.Form.Values.Has("action") {
		return p.showIdle(v, views.IdlePage{})
	}
	in, err := readIdlePolicy(page.Form.Values)
	if err == nil {
		trial, failure := p.Impact.TryIdlePolicy(v.ctx, v.Actor, in)
		page.Trial, err = &trial, failure
	}
	if err != nil && !mendable(err) {
		return err
	} else if err != nil {
		page.Trial, page.Form.Problem = nil, problem.From(err)
	}
	return p.showIdle(v, page)
}

func (p *portal) setIdlePolicy(v *visit) error {
	if err := v.Actor.RequireAdmin(); err != nil {
		return err
	}
	in, err := readIdlePolicy(v.r.PostForm)
	if err == nil {
		err = p.Impact.SetIdlePolicy(v.ctx, v.Actor, in)
	}
	switch {
	case err == nil:
		return v.redirect(views.IdlePath, "The policy is on.")
	case mendable(err):
		return p.showIdle(v, views.IdlePage{Form: v.rejected(err)})
	default:
		return err
	}
}

func (p *portal) removeIdlePolicy(v *visit) error {
	if err := p.Impact.RemoveIdlePolicy(v.ctx, v.Actor, v.Param("pool"), v.Param("class")); err != nil {
		return err
	}
	return v.redirect(views.IdlePath, "The policy is removed.")
}

// readIdlePolicy ignores the fields that the form hides.
func readIdlePolicy(values url.Values) (policy.IdleInput, error) {
	in := policy.IdleInput{Pool: values.Get("pool"), Class: values.Get("class"), Action: policy.IdleAction(values.Get("action")), After: new(values.Get("after"))}
	if in.Action != policy.Reclaim {
		return in, nil
	}
	keeps, err := parseCount("keeps", values.Get("keeps"))
	in.Grace, in.Keeps = new(values.Get("grace")), &keeps
	return in, err
}

// showIdle completes a page that has only its form. Without one, it opens on the general policy, which is listed first.
func (p *portal) showIdle(v *visit, page views.IdlePage) (err error) {
	if page.Policies, err = p.Impact.IdlePolicies(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Form.Values == nil {
		page.Form.Values = views.IdleValues(page.Policies[0])
	}
	if page.Pools, err = p.Fleet.Pools(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Classes, err = p.Insight.Classes(v.ctx, v.Actor); err != nil {
		return err
	}
	return v.render(statusOf(page.Form), views.Idle(v.Frame, page))
}
