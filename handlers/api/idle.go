package api

import (
	"net/http"

	"github.com/berth-gpu/berth/internal/admin/impact"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/policy"
)

func (a *api) idleRoutes() {
	handle(a, route{method: http.MethodGet, path: "/idle-policies", id: "list-idle-policies", summary: "List idle policies, the general ones first"}, onList(a.Impact.IdlePolicies, idlePolicyOut))
	handle(a, route{method: http.MethodPut, path: "/idle-policies", id: "set-idle-policy", summary: "Set the idle policy of a pool and class"}, a.setIdlePolicy)
	handle(a, route{method: http.MethodPost, path: "/idle-policies/preview", id: "preview-idle-policy", summary: "Get what a policy would have done last week"}, a.tryIdlePolicy)
	handle(a, route{method: http.MethodDelete, path: "/idle-policies", id: "remove-idle-policy", summary: "Remove the idle policy of a pool and class"}, a.removeIdlePolicy)
}

func idlePolicyOut(p impact.NamedIdlePolicy) wire.IdlePolicy {
	return wire.IdlePolicy{
		Pool: p.Pool, Class: p.Class, Action: string(p.Action),
		After: new(period.FormatDuration(p.After)), Grace: new(period.FormatDuration(p.Grace)), Keeps: &p.Keeps,
	}
}

func idleIn(p wire.IdlePolicy) policy.IdleInput {
	return policy.IdleInput{Pool: p.Pool, Class: p.Class, Action: policy.IdleAction(p.Action), After: p.After, Grace: p.Grace, Keeps: p.Keeps}
}
