package api

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/berth-gpu/berth/internal/admin/impact"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/policy"
)

func (a *api) quotaRoutes() {
	const quota = "/teams/{team}/quotas/{pool}"
	handle(a, route{method: http.MethodGet, path: "/teams/{team}/quotas", id: "list-quotas", summary: "List a team's quotas, boosts and caps"}, a.listQuotas)
	handle(a, route{method: http.MethodPut, path: quota, id: "set-quota", summary: "Replace a quota and its boosts"}, a.putQuota)
	handle(a, route{method: http.MethodDelete, path: quota, id: "remove-quota", summary: "Leave a team with the pool's default quota"}, a.removeQuota)
	handle(a, route{method: http.MethodPut, path: quota + "/person-cap", id: "set-person-cap", summary: "Set or remove the cap per person"}, a.putPersonCap)
	handle(a, route{method: http.MethodGet, path: "/quota-review", id: "review-quotas", summary: "Set each quota beside its use, with a suggestion"}, a.reviewQuotas)
}

// ByShare is the part of a path that names a team and a pool.
type ByShare struct {
	ByTeam
	Pool string `path:"pool"`
}

// QuotaTarget is the part of a request that says which quota changes, and whether really.
type QuotaTarget struct {
	ByShare
	DryRun bool `query:"dry_run" doc:"Only say which bookings it would touch."`
}

func (a *api) listQuotas(ctx context.Context, actor access.Actor, in *struct {
	ByTeam
	Paging
},
) (wire.List[wire.TeamQuota], error) {
	team, err := a.Org.Team(ctx, actor, in.Team)
	if err != nil {
		return wire.List[wire.TeamQuota]{}, err
	}
	pools, err := a.Insight.Quotas(ctx, actor)
	if err != nil {
		return wire.List[wire.TeamQuota]{}, err
	}
	var quotas []wire.TeamQuota
	for _, pool := range pools {
		if part, has := pool.Part(team.ID); has {
			quotas = append(quotas, teamQuotaOut(pool, part))
		}
	}
	return pageOf(quotas, in.Paging, func(q wire.TeamQuota) wire.TeamQuota { return q })
}

func (a *api) putQuota(ctx context.Context, actor access.Actor, in *struct {
	QuotaTarget
	Body wire.Quota
},
) (wire.QuotaChange, error) {
	quota := policy.Quota{GPUs: in.Body.GPUs, BorrowLimit: in.Body.BorrowLimit}
	for i, b := range in.Body.Boosts {
		boost, err := policy.ParseBoost(b.GPUs, b.From, b.Until)
		if err != nil {
			return wire.QuotaChange{}, problem.Field(fmt.Sprintf("boosts[%d].%s", i, problem.From(err).Field), "%s", problem.From(err).Message)
		}
		quota.Boosts = append(quota.Boosts, boost)
	}
	return a.changeQuota(ctx, actor, in.QuotaTarget, &quota)
}

func (a *api) removeQuota(ctx context.Context, actor access.Actor, in *QuotaTarget) (wire.QuotaChange, error) {
	return a.changeQuota(ctx, actor, *in, nil)
}

func (a *api) changeQuota(ctx context.Context, actor access.Actor, at QuotaTarget, quota *policy.Quota) (wire.QuotaChange, error) {
	c, err := a.Impact.SetQuota(ctx, actor, impact.QuotaInput{Team: at.Team, Pool: at.Pool, Quota: quota}, at.DryRun)
	return wire.QuotaChange{
		DryRun: at.DryRun, Before: quotaOut(c.Before), After: quotaOut(c.After), QuotaSum: quotaSumOut(c.Pool),
		Effects: eachOut(c.Effects, effectOut),
	}, err
}

func (a *api) putPersonCap(ctx context.Context, actor access.Actor, in *struct {
	ByShare
	Body wire.PersonCap
},
) (Done, error) {
	return Done{}, a.Impact.SetPersonCap(ctx, actor, in.Team, in.Pool, in.Body.GPUs)
}

func (a *api) reviewQuotas(ctx context.Context, actor access.Actor, _ *struct{}) (wire.QuotaReview, error) {
	pools, err := a.Insight.ReviewQuotas(ctx, actor)
	return wire.QuotaReview{Days: insight.ReviewDays, Method: insight.ReviewMethod, Pools: eachOut(pools, poolReviewOut)}, err
}

func poolReviewOut(pool insight.PoolReview) wire.PoolReview {
	teams := eachOut(pool.Reviews, func(r insight.Review) wire.TeamReview {
		return wire.TeamReview{
			TeamQuota:    teamQuotaOut(pool.Allotment, r.Part),
			UsedGPUHours: hoursOut(r.UsedSeconds), BorrowedGPUHours: hoursOut(r.BorrowedSeconds),
			PeakNeed: r.Peak, DaysOfUse: r.Days, Waited: r.Waited, Refused: r.Refused, ByQuota: r.ByQuota,
			MeanWaitS: int64(r.MeanWait / time.Second), Suggested: r.Suggested,
		}
	})
	return wire.PoolReview{Pool: pool.Name, QuotaSum: quotaSumOut(pool.Allotment), Teams: teams}
}

func teamQuotaOut(pool policy.Allotment, part policy.Part) wire.TeamQuota {
	return wire.TeamQuota{
		Team: part.Team, Pool: pool.Name, Quota: quotaOut(pool.Binding(part)), Default: part.Own == nil, PersonCap: wire.PersonCap{GPUs: part.PersonCap},
	}
}

func quotaSumOut(pool policy.Allotment) wire.QuotaSum {
	return wire.QuotaSum{PoolGPUs: pool.GPUs, Total: pool.Total, TotalOn: pool.TotalOn.Format(time.DateOnly), Oversold: pool.Overdrawn()}
}

func quotaOut(q *policy.Quota) *wire.Quota {
	if q == nil {
		return nil
	}
	return &wire.Quota{GPUs: q.GPUs, BorrowLimit: q.BorrowLimit, Boosts: eachOut(q.Boosts, func(b policy.Boost) wire.Boost {
		return wire.Boost{GPUs: b.GPUs, From: b.From.Format(time.DateOnly), Until: b.Until.Format(time.DateOnly)}
	})}
}
