package pages

import (
	"net/url"

	"github.com/berth-gpu/berth/internal/booking/approval"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

// approvalRules fills the form from the query, which is how a rule is changed.
func (p *portal) approvalRules(v *visit) error {
	values := v.URL.Query()
	if !values.Has("name") {
		values = url.Values{"approver": {string(approval.Lead)}, "hold": {period.FormatDuration(approval.DefaultHold)}}
	}
	return p.showApprovalRules(v, ui.Form{Values: values})
}

func (p *portal) showApprovalRules(v *visit, form ui.Form) (err error) {
	if err := v.Actor.RequireOverseer(); err != nil {
		return err
	}
	page := views.ApprovalRulesPage{Form: form}
	if page.Rules, err = p.Approvals.Rules(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Settings, err = p.Org.Settings(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Teams, err = p.Org.Teams(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Pools, err = p.Fleet.Pools(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Classes, err = p.Insight.Classes(v.ctx, v.Actor); err != nil {
		return err
	}
	return v.render(statusOf(form), views.ApprovalRules(v.Frame, page))
}

func (p *portal) setApprovalRule(v *visit) (err error) {
	in := approval.RuleInput{
		Name: v.field("name"), Team: v.field("team"), Pool: v.field("pool"), Class: v.field("class"),
		LongerThan: v.field("longer_than"), CostOver: v.field("cost_over"), Approver: v.field("approver"), Hold: v.field("hold"),
	}
	if text := v.field("gpus_over"); text != "" {
		in.GPUsOver = new(int)
		*in.GPUsOver, err = parseCount("gpus_over", text)
	}
	if err == nil {
		_, err = p.Approvals.SetRule(v.ctx, v.Actor, in)
	}
	switch {
	case err == nil:
		return v.redirect(views.ApprovalRulesPath, "The rule is saved. It applies to requests from now on.")
	case mendable(err):
		return p.showApprovalRules(v, v.rejected(err))
	default:
		return err
	}
}

func (p *portal) removeApprovalRule(v *visit) error {
	if err := p.Approvals.RemoveRule(v.ctx, v.Actor, v.segment("name")); err != nil {
		return err
	}
	return v.redirect(views.ApprovalRulesPath, "The rule is removed.")
}
