package impact

import (
	"context"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/policydb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// PoolTerms is a pool, and the terms on which it is shared.
type PoolTerms struct {
	fleet.Stock
	// Teams and Classes are those that it is kept for; none if it is open to all.
	Teams, Classes []string
	// Quotas is the sum of today's quotas of the teams that may use it. The default counts once it is set.
	Quotas int

	kept policy.Access
	// ownQuota are the ids of the teams to which the default does not apply.
	ownQuota []int64
}

// Oversold reports whether the pool cannot give every team its quota at once.
func (p PoolTerms) Oversold() bool { return p.GPUs > 0 && !p.WalkUp && p.Quotas > p.GPUs }

// Pools lists the pools by name, with their terms.
func (i *Impact) Pools(ctx context.Context, actor access.Actor) ([]PoolTerms, error) {
	site, err := i.readPoolSite(ctx, actor)
	return site.pools, err
}

// Pool finds a pool by its name, in any letter case.
func (i *Impact) Pool(ctx context.Context, actor access.Actor, name string) (PoolTerms, error) {
	site, err := i.readPoolSite(ctx, actor)
	pool, exists := site.find(name)
	if err == nil && !exists {
		err = errNoPool(name)
	}
	return pool, err
}

// poolSite is all pools at one moment, with the teams and classes that their terms name.
type poolSite struct {
	pools   []PoolTerms
	teams   []org.Team
	classes []policy.Class
}

func (i *Impact) readPoolSite(ctx context.Context, actor access.Actor) (poolSite, error) {
	if err := i.db.Check(ctx, actor, "pool.terms", actor.RequireOverseer()); err != nil {
		return poolSite{}, err
	}
	teams, err := org.New(i.db).Teams(ctx, actor)
	if err != nil {
		return poolSite{}, err
	}
	return loadPoolSite(ctx, i.db, teams, i.db.Now())
}

func loadPoolSite(ctx context.Context, q policydb.DBTX, teams []org.Team, now time.Time) (site poolSite, err error) {
	site.teams = teams
	if site.classes, err = policy.ListClasses(ctx, q); err != nil {
		return site, err
	}
	settings, err := org.LoadSettings(ctx, q)
	if err != nil {
		return site, err
	}
	quotas, err := policy.ListQuotas(ctx, q, 0)
	if err != nil {
		return site, err
	}
	stocks, err := fleet.ListPools(ctx, q)
	if err != nil {
		return site, err
	}
	for _, stock := range stocks {
		p := PoolTerms{Stock: stock}
		if p.kept, err = policy.LoadAccess(ctx, q, stock.ID); err != nil {
			return site, err
		}
		p.Teams = site.teamNames(func(id int64) bool { return slices.Contains(p.kept.TeamIDs, id) })
		p.Classes = site.classNames(func(id int64) bool { return slices.Contains(p.kept.ClassIDs, id) })
		p.addUp(teams, quotas, period.DateOf(now, settings.Zone))
		site.pools = append(site.pools, p)
	}
	return site, nil
}

func (p *PoolTerms) addUp(teams []org.Team, quotas []policy.TeamQuota, today time.Time) {
	for _, q := range quotas {
		if q.PoolID != p.ID {
			continue
		}
		p.ownQuota = append(p.ownQuota, q.TeamID)
		if p.kept.AdmitsTeam(q.TeamID) {
			p.Quotas += q.On(today)
		}
	}
	for _, team := range teams {
		if p.DefaultQuota != nil && p.kept.AdmitsTeam(team.ID) && !slices.Contains(p.ownQuota, team.ID) {
			p.Quotas += *p.DefaultQuota
		}
	}
}

func (site poolSite) teamNames(chosen func(id int64) bool) (names []string) {
	for _, team := range site.teams {
		if chosen(team.ID) {
			names = append(names, team.Name)
		}
	}
	return names
}

func (site poolSite) classNames(chosen func(id int64) bool) (names []string) {
	for _, class := range site.classes {
		if chosen(class.ID) {
			names = append(names, class.Name)
		}
	}
	return names
}
