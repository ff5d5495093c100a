package pages

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/planning/whatif"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

const whatIfsPerPage = 12

func (p *portal) whatIfRoutes(r chi.Router) {
	r.Get(views.WhatIfPath, p.private(p.whatIfs))
	r.Post(views.WhatIfPath, p.private(p.startWhatIf))
	r.Get(views.WhatIfPath+"/{id}", p.private(p.whatIf))
	r.Post(views.WhatIfPath+"/{id}/cancel", p.private(p.cancelWhatIf))
}

// whatIfs fills in the form from the what-if that "like" names, if any.
func (p *portal) whatIfs(v *visit) error {
	id, err := strconv.ParseInt(v.Param("like"), 10, 64)
	if err != nil {
		return p.showWhatIfs(v, v.Param("pool"), ui.Form{})
	}
	like, err := p.WhatIfs.Get(v.ctx, v.Actor, id)
	if err != nil {
		return err
	}
	return p.showWhatIfs(v, like.Question.Pool, ui.Form{Values: views.WhatIfValues(like.Question)})
}

func (p *portal) showWhatIfs(v *visit, pool string, form ui.Form) (err error) {
	page := views.WhatIfsPage{Form: form}
	page.Before, _ = strconv.ParseInt(v.Param("before"), 10, 64) // Anything else is the first page.
	if page.List, page.Next, err = p.WhatIfs.List(v.ctx, v.Actor, page.Before, whatIfsPerPage); err != nil {
		return err
	}
	if page.Pools, err = p.Fleet.Pools(v.ctx, v.Actor); err != nil {
		return err
	}
	page.Pools = slices.DeleteFunc(page.Pools, func(pool fleet.Stock) bool { return pool.GPUs == 0 })
	if v.Actor.Admin && len(page.Pools) > 0 {
		largest := slices.MaxFunc(page.Pools, func(a, b fleet.Stock) int { return a.GPUs - b.GPUs })
		if page.Offer, err = p.WhatIfs.Offer(v.ctx, v.Actor, cmp.Or(pool, largest.Name)); err != nil {
			return err
		}
		if form.Values == nil {
			page.Form.Values = views.WhatIfValues(page.Offer.Question)
		}
		v.URL = url.URL{Path: views.WhatIfPath, RawQuery: url.Values{"pool": {page.Offer.Question.Pool}}.Encode()}
	}
	return v.render(statusOf(form), views.WhatIfs(v.Frame, page))
}

func (p *portal) startWhatIf(v *visit) error {
	if err := v.Actor.RequireAdmin(); err != nil {
		return err
	}
	var started whatif.WhatIf
	question, err := whatIfQuestion(v)
	if err == nil {
		started, err = p.WhatIfs.Start(v.ctx, v.Actor, question)
	}
	switch {
	case err == nil:
		return v.redirect(views.WhatIfURL(started.ID), "")
	case mendable(err):
		return p.showWhatIfs(v, question.Pool, v.rejected(err))
	}
	return err
}

func whatIfQuestion(v *visit) (whatif.Question, error) {
	var errs []error
	whole := func(field string) int {
		n, err := parseCount(field, strings.Replace(cmp.Or(v.field(field), "0"), "−", "-", 1))
		errs = append(errs, err)
		return n
	}
	positive := func(field, fallback string) float64 {
		n, err := strconv.ParseFloat(cmp.Or(v.field(field), fallback), 64)
		if err != nil || n <= 0 {
			errs = append(errs, problem.Field(field, "must be a number above zero, not %.20q", v.field(field)))
		}
		return n
	}
	q := whatif.Question{
		Pool: v.field("pool"), From: v.field("from"), Until: v.field("until"), AddNodes: whole("add_nodes"), NodeGPUs: whole("node_gpus"),
		Borrowing: whatif.Borrowing(v.field("borrowing")), ReclaimAfter: v.field("reclaim_after"), Demand: positive("demand", "1"), Seed: whole("seed"),
	}
	for _, field := range slices.Sorted(maps.Keys(v.r.PostForm)) {
		if team, isQuota := strings.CutPrefix(field, views.WhatIfQuotaPrefix); isQuota && v.field(field) != "" {
			q.Quotas = append(q.Quotas, whatif.Quota{Team: team, GPUs: whole(field)})
		}
	}
	if name, named := strings.CutPrefix(v.field("target"), views.WhatIfTargetPrefix); named {
		q.Fewest = &whatif.Goal{Target: name}
	} else if name != "" {
		q.Fewest = &whatif.Goal{Percent: positive("percent", ""), Within: v.field("within")}
	}
	return q, cmp.Or(errs...)
}

func (p *portal) whatIf(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	w, err := p.WhatIfs.Get(v.ctx, v.Actor, id)
	if err != nil {
		return err
	}
	if v.HoursOnly && w.Answer != nil {
		w.Answer.Prices = nil
	}
	return v.show(views.WhatIf(v.Frame, w))
}

func (p *portal) cancelWhatIf(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	_, err = p.WhatIfs.Cancel(v.ctx, v.Actor, id)
	if problem.Is(err, problem.Conflict) {
		return v.redirect(views.WhatIfURL(id), "It had already finished.")
	} else if err != nil {
		return err
	}
	return v.redirect(views.WhatIfURL(id), "")
}
