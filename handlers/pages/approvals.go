package pages

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/go-chi/chi/v5"

	"github.com/berth-gpu/berth/internal/booking/approval"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

// mostPending bounds the requests that are loaded to find those that the reader may decide.
const mostPending = 1000

func (p *portal) approvalRoutes(r chi.Router) {
	r.Get(approval.Path, p.private(p.approvals))
	r.Get(views.AskForQuotaPath, p.private(p.quotaRequestForm))
	r.Post(views.AskForQuotaPath, p.private(p.askForQuota))
	r.Get(approval.Path+"/{id}", p.private(func(v *visit) error { return p.showRequest(v, ui.Form{}) }))
	r.Post(approval.Path+"/{id}/approve", p.private(p.decide(true, "Approved.")))
	r.Post(approval.Path+"/{id}/reject", p.private(p.decide(false, "Rejected. They are told why.")))
	r.Post(approval.Path+"/{id}/withdraw", p.private(p.withdrawRequest))
	r.Get(views.ApprovalRulesPath, p.private(p.approvalRules))
	r.Post(views.ApprovalRulesPath, p.private(p.setApprovalRule))
	r.Post(views.ApprovalRulesPath+"/{name}/remove", p.private(p.removeApprovalRule))
}

func (p *portal) approvals(v *visit) error {
	before, err := parseCount("before", cmp.Or(v.Param("before"), "0"))
	if err != nil {
		return err
	}
	var page views.ApprovalsPage
	if page.Pending, _, err = p.Approvals.List(v.ctx, v.Actor, true, 0, mostPending); err != nil {
		return err
	}
	slices.SortStableFunc(page.Pending, func(a, b approval.Request) int { return a.ExpiresAt.Compare(b.ExpiresAt) })
	if page.Closed, page.Next, err = p.Approvals.List(v.ctx, v.Actor, false, int64(before), pageSize); err != nil {
		return err
	}
	return v.show(views.Approvals(v.Frame, page))
}

func (p *portal) showRequest(v *visit, form ui.Form) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	page := views.RequestPage{Form: form}
	if page.Request, err = p.Approvals.Get(v.ctx, v.Actor, id); err != nil {
		return err
	}
	if len(page.BookingIDs) > 0 {
		b, err := p.Bookings.Get(v.ctx, v.Actor, page.BookingIDs[0])
		if err != nil {
			return err
		}
		page.Booking = &b
	}
	v.standIn(page.Link())
	return v.render(statusOf(form), views.ApprovalRequest(v.Frame, page))
}

func (p *portal) decide(approve bool, flash string) handler {
	return func(v *visit) error {
		id, err := v.id()
		if err != nil {
			return err
		}
		switch _, err := p.Bookings.Decide(v.ctx, v.Actor, id, approval.Decision{Approve: approve, Reason: v.field("reason")}); {
		case err == nil:
			return v.redirect(approval.Path, flash)
		case mendable(err):
			return p.showRequest(v, v.rejected(err))
		default:
			return err
		}
	}
}

func (p *portal) withdrawRequest(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	if _, err := p.Bookings.Withdraw(v.ctx, v.Actor, id); err != nil {
		return err
	}
	return v.redirect(approval.Path, "Withdrawn.")
}

func (p *portal) quotaRequestForm(v *visit) error {
	return p.showQuotaRequest(v, ui.Form{Values: url.Values{"team": {v.Param("team")}, "pool": {v.Param("pool")}}})
}

func (p *portal) showQuotaRequest(v *visit, form ui.Form) error {
	teams, err := p.teamsToBookFor(v)
	if err != nil {
		return err
	}
	page := views.QuotaRequestPage{Form: form, Teams: slices.DeleteFunc(teams, func(t org.Team) bool { return !v.Actor.Leads(t.ID) })}
	if page.Pools, err = p.Fleet.Pools(v.ctx, v.Actor); err != nil {
		return err
	}
	return v.render(statusOf(form), views.QuotaRequest(v.Frame, page))
}

func (p *portal) askForQuota(v *visit) error {
	// A bad number is left to the operation, which checks the actor first.
	gpus, badNumber := parseCount("gpus", v.field("gpus"))
	asked, err := p.Approvals.AskForQuota(v.ctx, v.Actor, approval.QuotaInput{
		Team: v.field("team"), Pool: v.field("pool"), GPUs: gpus, Until: v.field("until"), Reason: v.field("reason"),
	})
	switch {
	case err == nil:
		return v.redirect(asked.Link(), "The admins have been asked.")
	case mendable(err):
		return p.showQuotaRequest(v, v.rejected(cmp.Or(badNumber, err)))
	default:
		return err
	}
}

// savedUnlessAsked is the flash of an edit.
func savedUnlessAsked(was, is *approval.Request, saved string) string {
	if is != nil && is.Kind == approval.ForEdit && (was == nil || was.ID != is.ID) {
		return "This change needs approval, which has been asked for."
	}
	return saved
}
