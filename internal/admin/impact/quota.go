package impact

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// QuotaInput replaces a team's quota in a pool, as a whole.
type QuotaInput struct {
	Team, Pool string
	// Quota is nil to remove it, which leaves the team with the pool's default.
	Quota *policy.Quota
}

// QuotaChange is a change of quota, and what it does to bookings.
type QuotaChange struct {
	// Before and After are the quotas that bind the team; nil for the whole pool.
	Before, After *policy.Quota
	// Pool is as it would be afterwards.
	Pool    policy.Allotment
	Effects []Effect
}

// SetQuota sets or removes a quota. A dry run only shows what that would do.
func (i *Impact) SetQuota(ctx context.Context, actor access.Actor, in QuotaInput, dryRun bool) (c QuotaChange, err error) {
	err = i.do(ctx, actor, "quota.put", dryRun, func(tx *change.Tx) (err error) {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		c, err = setQuota(ctx, tx, in)
		return err
	})
	return c, err
}

func setQuota(ctx context.Context, tx *change.Tx, in QuotaInput) (c QuotaChange, err error) {
	team, pool, err := lockShare(ctx, tx, in.Team, in.Pool)
	if err != nil {
		return c, err
	}
	before, err := advance(ctx, tx, []int64{pool.ID})
	if err != nil {
		return c, err
	}
	settings, err := org.LoadSettings(ctx, tx)
	if err != nil {
		return c, err
	}
	teams, err := org.ListTeams(ctx, tx, tx.Actor)
	if err != nil {
		return c, err
	}
	binding := func() (quota *policy.Quota, err error) {
		c.Pool, err = policy.LoadAllotment(ctx, tx, pool, teams, period.DateOf(tx.Now(), settings.Zone))
		part, _ := c.Pool.Part(team.ID)
		return c.Pool.Binding(part), err
	}
	if c.Before, err = binding(); err != nil {
		return c, err
	}
	if in.Quota == nil {
		err = policy.RemoveQuota(ctx, tx, team, pool.Pool)
	} else {
		_, err = policy.PutQuota(ctx, tx, team, pool.Pool, *in.Quota)
	}
	if err != nil {
		return c, err
	}
	if c.After, err = binding(); err != nil {
		return c, err
	}
	after, err := advance(ctx, tx, []int64{pool.ID})
	if err != nil {
		return c, err
	}
	lowered := newLowering(comparison{now: tx.Now(), zone: tx.Actor.Zone}, team.ID, c, after, settings.Zone)
	c.Effects, err = effects(ctx, tx, before, after, lowered)
	return c, err
}

// SetPersonCap sets how many of a pool's GPUs one person of a team may be promised, for a lead. Nil removes the cap.
func (i *Impact) SetPersonCap(ctx context.Context, actor access.Actor, teamName, poolName string, gpus *int) error {
	return i.db.Do(ctx, actor, "quota.set_person_cap", func(tx *change.Tx) error {
		team, pool, err := lockShare(ctx, tx, teamName, poolName)
		if err != nil {
			return err
		}
		if _, err := policy.PutPersonCap(ctx, tx, team, pool.Pool, gpus); err != nil {
			return err
		}
		_, err = advance(ctx, tx, []int64{pool.ID})
		return err
	})
}

// lockShare finds a team that the actor manages and a pool, and locks the pool's plan.
func lockShare(ctx context.Context, tx *change.Tx, teamName, poolName string) (org.Team, fleet.Stock, error) {
	team, err := org.LedTeam(ctx, tx, teamName)
	if err != nil {
		return team, fleet.Stock{}, err
	}
	pool, err := fleet.FindPool(ctx, tx, poolName)
	if err != nil {
		return team, fleet.Stock{}, err
	}
	if err := schedule.Lock(ctx, tx, pool.ID); err != nil {
		return team, fleet.Stock{}, err
	}
	pools, err := fleet.ListPools(ctx, tx)
	if i := slices.IndexFunc(pools, func(p fleet.Stock) bool { return p.ID == pool.ID }); i >= 0 {
		return team, pools[i], nil
	}
	return team, fleet.Stock{}, cmp.Or[error](err, problem.Field("pool", "%s has no GPUs left", pool.Name))
}
