package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/booking/approval"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func (a *api) approvalRoutes() {
	handle(a, route{method: http.MethodGet, path: "/approvals", id: "list-approvals", summary: "List requests for approval, newest first"}, a.listApprovals)
	handle(a, route{method: http.MethodGet, path: "/approvals/{id}", id: "get-approval", summary: "Get a request"}, onThing("request", a.Approvals.Get, approvalOut))
	handle(a, route{method: http.MethodPost, path: "/approvals/{id}/approve", id: "approve-request", summary: "Approve a request"}, a.decide(true))
	handle(a, route{method: http.MethodPost, path: "/approvals/{id}/reject", id: "reject-request", summary: "Reject a request, with a reason"}, a.decide(false))
	handle(a, route{method: http.MethodPost, path: "/approvals/{id}/withdraw", id: "withdraw-request", summary: "Take back one's own request"}, onThing("request", a.Bookings.Withdraw, approvalOut))
	handle(a, route{method: http.MethodPost, path: "/quota-requests", id: "ask-for-quota", summary: "Ask for more quota", status: http.StatusCreated}, a.askForQuota)
	handle(a, route{method: http.MethodGet, path: "/approval-rules", id: "list-approval-rules", summary: "List the rules that ask for approval"}, onList(a.Approvals.Rules, approvalRuleOut))
	handle(a, route{method: http.MethodPut, path: "/approval-rules", id: "set-approval-rule", summary: "Make a rule, or replace the one of its name"}, a.setApprovalRule)
	handle(a, route{method: http.MethodDelete, path: "/approval-rules/{name}", id: "remove-approval-rule", summary: "Remove a rule"}, a.removeApprovalRule)
}

func (a *api) listApprovals(ctx context.Context, actor access.Actor, in *struct {
	Open bool `query:"open" default:"true" doc:"With false, those that no longer wait."`
	Paging
},
) (wire.List[wire.Approval], error) {
	before, err := in.position()
	if err != nil {
		return wire.List[wire.Approval]{}, err
	}
	page, next, err := a.Approvals.List(ctx, actor, in.Open, before, in.Limit)
	return listOf(page, next, approvalOut), err
}

type decisionInput struct {
	ByID
	Body *wire.Decision
}

func (a *api) decide(approve bool) func(context.Context, access.Actor, *decisionInput) (wire.Approval, error) {
	return func(ctx context.Context, actor access.Actor, in *decisionInput) (wire.Approval, error) {
		id, err := in.parse("request")
		if err != nil {
			return wire.Approval{}, err
		}
		r, err := a.Bookings.Decide(ctx, actor, id, approval.Decision{Approve: approve, Reason: cmp.Or(in.Body, &wire.Decision{}).Reason})
		return approvalOut(r), err
	}
}

func (a *api) askForQuota(ctx context.Context, actor access.Actor, in *struct{ Body wire.QuotaRequest }) (wire.Approval, error) {
	r, err := a.Approvals.AskForQuota(ctx, actor, approval.QuotaInput(in.Body))
	return approvalOut(r), err
}

func approvalRuleOut(r approval.Rule) wire.ApprovalRule { return wire.ApprovalRule(r.Input()) }

func (a *api) setApprovalRule(ctx context.Context, actor access.Actor, in *struct{ Body wire.ApprovalRule }) (wire.ApprovalRule, error) {
	rule, err := a.Approvals.SetRule(ctx, actor, approval.RuleInput(in.Body))
	return wire.ApprovalRule(rule.Input()), err
}

func (a *api) removeApprovalRule(ctx context.Context, actor access.Actor, in *struct {
	Name string `path:"name"`
},
) (Done, error) {
	return Done{}, a.Approvals.RemoveRule(ctx, actor, in.Name)
}

func approvalOut(r approval.Request) wire.Approval {
	return wire.Approval{
		ID: idOut(r.ID), Kind: string(r.Kind), State: string(r.State), BookingIDs: eachOut(r.BookingIDs, idOut),
		Team: r.Team, Pool: r.Pool, Asker: r.Asker, Owner: r.Owner, Approver: string(r.Approver),
		Summary: r.Summary, NewStart: r.Terms.Start, Why: r.Why, Effect: r.Effect, Cost: amountOut(r.Cost, r.Currency), Currency: r.Currency.Code,
		AskedAt: r.AskedAt, ExpiresAt: r.ExpiresAt, ClosedAt: r.ClosedAt, DecidedBy: r.DecidedBy, Reason: r.Reason, Outcome: r.Outcome(),
	}
}

func needOut(n *approval.Need) *wire.ApprovalNeed {
	if n == nil {
		return nil
	}
	return &wire.ApprovalNeed{Approver: string(n.Approver), From: n.From, Why: n.Why, Hold: period.FormatDuration(n.Hold)}
}
