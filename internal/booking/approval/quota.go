package approval

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/approvaldb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/policy"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

// quotaPricedDays is for how long quota without an end is priced, as a booking without one is.
const quotaPricedDays = 30

// QuotaInput asks for more quota.
type QuotaInput struct {
	Team, Pool string
	// GPUs are added to what the team has.
	GPUs int
	// Until is the last date, for a boost; empty for good.
	Until  string
	Reason string
}

// AskForQuota sends a lead's request to the admins.
func (a *Approvals) AskForQuota(ctx context.Context, actor access.Actor, in QuotaInput) (r Request, err error) {
	err = a.db.Do(ctx, actor, "approval.request", func(tx *change.Tx) error {
		if err := actor.RequireViewer(); err != nil {
			return err
		}
		s, err := loadShare(ctx, tx, in.Team, in.Pool)
		if s.team.ID != 0 {
			err = cmp.Or(actor.RequireLead(s.team.ID, s.team.Name), err)
		}
		if err != nil {
			return err
		}
		if r, err = s.request(ctx, tx, in); err != nil {
			return err
		}
		r, err = Ask(ctx, tx, r)
		return err
	})
	return r, err
}

// share is a team's standing in a pool.
type share struct {
	team  org.Team
	pool  fleet.Pool
	quota policy.Quota
	zone  *time.Location
	// today is the organisation's date.
	today time.Time
}

func loadShare(ctx context.Context, tx *change.Tx, team, pool string) (s share, err error) {
	if s.team, err = org.FindTeam(ctx, tx, team); err != nil {
		return s, err
	}
	if s.pool, err = fleet.FindPool(ctx, tx, pool); err != nil {
		return s, err
	}
	settings, err := org.LoadSettings(ctx, tx)
	if err != nil {
		return s, err
	}
	s.zone, s.today = settings.Zone, period.DateOf(tx.Now(), settings.Zone)
	quotas, err := policy.ListQuotas(ctx, tx, s.pool.ID)
	if err != nil {
		return s, err
	}
	if i := slices.IndexFunc(quotas, func(q policy.TeamQuota) bool { return q.TeamID == s.team.ID }); i >= 0 {
		s.quota = quotas[i].Quota
		return s, nil
	}
	switch gpus, err := approvaldb.New(tx).DefaultQuota(ctx, s.pool.ID); {
	case err != nil:
		return s, fmt.Errorf("load the default quota: %w", err)
	case gpus == nil:
		return s, problem.Field("pool", "no quota limits %s in %s, so there is none to raise", s.team.Name, s.pool.Name)
	default:
		s.quota.GPUs = *gpus
		return s, nil
	}
}

func (s share) request(ctx context.Context, tx *change.Tx, in QuotaInput) (r Request, err error) {
	reason := strings.TrimSpace(in.Reason)
	if err := cmp.Or(problem.CheckCount("gpus", in.GPUs, 1), problem.CheckText("reason", reason)); err != nil {
		return r, err
	} else if reason == "" {
		return r, problem.Field("reason", "is required, so that an admin can judge it")
	}
	r = Request{
		Kind: ForQuota, TeamID: s.team.ID, PoolID: s.pool.ID, OwnerID: tx.Actor.ID, Approver: Admin, ExpiresAt: tx.Now().Add(longestHold),
		Summary: fmt.Sprintf("%d × %s more quota for %s", in.GPUs, s.pool.Name, s.team.Name), Why: "“" + reason + "”", Terms: Terms{GPUs: in.GPUs},
	}
	during := period.Interval{From: tx.Now(), To: tx.Now().AddDate(0, 0, quotaPricedDays)}
	if in.Until != "" {
		until, err := period.ParseDate(in.Until)
		if err != nil {
			return r, problem.Field("until", "%v", err)
		} else if until.Before(s.today) || until.After(s.today.AddDate(1, 0, 0)) {
			return r, problem.Field("until", "must lie between today and a year from now; leave it out to ask for good")
		}
		r.Terms.Until, r.Summary, during.To = &until, r.Summary+" until "+until.Format("2 January 2006"), period.Day(until, s.zone).To
		if during.To.Before(r.ExpiresAt) {
			r.ExpiresAt = during.To
		}
	}
	settings, err := org.LoadSettings(ctx, tx)
	if err != nil {
		return r, err
	}
	tariff, err := pricing.LoadTariff(ctx, tx, s.pool.ID, settings)
	if err != nil {
		return r, err
	}
	if cost, priced := tariff.Estimate(during, in.GPUs, pricing.Use{}); priced {
		r.Cost = &cost
	}
	r.Effect, err = s.effect(ctx, tx, in.GPUs)
	return r, err
}

func (s share) effect(ctx context.Context, tx *change.Tx, more int) (string, error) {
	others, err := approvaldb.New(tx).SumOfQuotas(ctx, s.pool.ID, s.team.ID)
	if err != nil {
		return "", fmt.Errorf("add up the quotas: %w", err)
	}
	pools, err := fleet.ListPools(ctx, tx)
	var installed int
	if i := slices.IndexFunc(pools, func(p fleet.Stock) bool { return p.ID == s.pool.ID }); i >= 0 {
		installed = pools[i].GPUs
	}
	has := s.quota.On(s.today)
	text := fmt.Sprintf("The quota goes from %d to %d. The quotas in %s then add up to %d, and it has %d GPUs", has, has+more, s.pool.Name, others+has+more, installed)
	if others+has+more > installed {
		text += ", so teams may wait within their quotas"
	}
	return text + ".", err
}

// raiseQuota adds to the quota as it stands now: for good, or as a boost.
func raiseQuota(ctx context.Context, tx *change.Tx, r Request) error {
	s, err := loadShare(ctx, tx, r.Team, r.Pool)
	if err != nil {
		return err
	}
	if r.Terms.Until == nil {
		s.quota.GPUs += r.Terms.GPUs
	} else {
		s.quota.Boosts = append(s.quota.Boosts, policy.Boost{GPUs: r.Terms.GPUs, From: s.today, Until: *r.Terms.Until})
	}
	_, err = policy.PutQuota(ctx, tx, s.team, s.pool, s.quota)
	return err
}
