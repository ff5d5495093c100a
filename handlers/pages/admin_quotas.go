package pages

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth-gpu/berth/internal/admin/impact"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/policy"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

func (p *portal) reviewQuotas(v *visit) error {
	pools, err := p.Insight.ReviewQuotas(v.ctx, v.Actor)
	if err != nil {
		return err
	}
	return v.show(views.QuotaReview(v.Frame, pools))
}

// quotaForm previews what the query proposes. What it leaves out is as it is stored.
func (p *portal) quotaForm(v *visit) error {
	values := v.URL.Query()
	page, err := p.quotaPage(v, values)
	if err != nil {
		return err
	}
	proposed := values.Has("gpus") || values.Has("remove")
	fillInQuota(values, page.Pool.Binding(page.Part))
	if proposed {
		switch preview, err := p.changeQuota(v, values, true); {
		case err == nil:
			page.Preview = &preview
		case mendable(err):
			page.Form.Problem = problem.From(err)
		default:
			return err
		}
	}
	return v.render(statusOf(page.Form), views.Quota(v.Frame, page))
}

func (p *portal) setQuota(v *visit) error {
	_, failure := p.changeQuota(v, v.r.PostForm, false)
	if failure == nil {
		return v.redirect(views.TeamSettingsURL(v.segment("name")), "The quota is changed. Promises already given stand.")
	}
	if !mendable(failure) {
		return failure
	}
	page, err := p.quotaPage(v, v.r.PostForm)
	if err != nil {
		return err
	}
	page.Form = v.rejected(failure)
	return v.render(statusOf(page.Form), views.Quota(v.Frame, page))
}

func (p *portal) quotaPage(v *visit, values url.Values) (views.QuotaPage, error) {
	team, pools, err := p.Insight.TeamSettings(v.ctx, v.Actor, v.segment("name"))
	if err != nil {
		return views.QuotaPage{}, err
	}
	i := slices.IndexFunc(pools, func(pool policy.Allotment) bool { return strings.EqualFold(pool.Name, v.segment("pool")) })
	if i < 0 {
		return views.QuotaPage{}, problem.New(problem.NotFound, "There is no pool %.70q that takes bookings.", v.segment("pool"))
	}
	part, _ := pools[i].Part(team.ID)
	part.Team = team.Name
	return views.QuotaPage{Pool: pools[i], Part: part, Form: ui.Form{Values: values}}, nil
}

func (p *portal) changeQuota(v *visit, values url.Values, dryRun bool) (impact.QuotaChange, error) {
	in := impact.QuotaInput{Team: v.segment("name"), Pool: v.segment("pool")}
	// Whoever may not change it is told so by the operation, whatever they typed.
	if !values.Has("remove") && v.Actor.Admin {
		quota, err := readQuota(values)
		if err != nil {
			return impact.QuotaChange{}, err
		}
		in.Quota = &quota
	}
	return p.Impact.SetQuota(v.ctx, v.Actor, in, dryRun)
}

func fillInQuota(values url.Values, stored *policy.Quota) {
	if stored == nil {
		return
	}
	if !values.Has("gpus") {
		values.Set("gpus", strconv.Itoa(stored.GPUs))
	}
	if !values.Has("borrow_limit") && stored.BorrowLimit != nil {
		values.Set("borrow_limit", strconv.Itoa(*stored.BorrowLimit))
	}
	if values.Has(views.BoostField(0, "gpus")) {
		return
	}
	for i, boost := range stored.Boosts {
		values.Set(views.BoostField(i, "gpus"), strconv.Itoa(boost.GPUs))
		values.Set(views.BoostField(i, "from"), boost.From.Format(time.DateOnly))
		values.Set(views.BoostField(i, "until"), boost.Until.Format(time.DateOnly))
	}
}

func readQuota(values url.Values) (quota policy.Quota, err error) {
	if quota.GPUs, err = parseCount("gpus", values.Get("gpus")); err != nil {
		return quota, err
	}
	if quota.BorrowLimit, err = parseLimit("borrow_limit", values.Get("borrow_limit")); err != nil {
		return quota, err
	}
	for i := 0; values.Has(views.BoostField(i, "gpus")); i++ {
		part := func(name string) string { return strings.TrimSpace(values.Get(views.BoostField(i, name))) }
		if part("gpus") == "" {
			continue
		}
		var boost policy.Boost
		gpus, err := parseCount("gpus", part("gpus"))
		if err == nil {
			boost, err = policy.ParseBoost(gpus, part("from"), part("until"))
		}
		if err != nil {
			return quota, problem.About(views.BoostField(i, problem.From(err).Field), err)
		}
		quota.Boosts = append(quota.Boosts, boost)
	}
	return quota, nil
}
