package policy

import (
	"context"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/policydb"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
)

// Allotment is how one pool is divided among the teams.
type Allotment struct {
	fleet.Stock
	// Teams has those that may use the pool, or have a quota in it.
	Teams []Part
	// Total is the most that the quotas add up to from today on, boosts included, and TotalOn the first date
	// on which they do. A team whose quota is merely the whole pool adds nothing.
	Total   int
	TotalOn time.Time
}

// Part is a team's part of an Allotment.
type Part struct {
	TeamID int64
	Team   string
	// Own is nil if the team has the pool's default quota.
	Own       *Quota
	PersonCap *int
}

// Overdrawn reports whether the quotas add up to more than the pool has.
func (a Allotment) Overdrawn() bool { return a.Total > a.GPUs }

// Part finds a team's part.
func (a Allotment) Part(teamID int64) (Part, bool) {
	if i := slices.IndexFunc(a.Teams, func(p Part) bool { return p.TeamID == teamID }); i >= 0 {
		return a.Teams[i], true
	}
	return Part{}, false
}

// Binding is the quota that binds a part; nil for the whole pool.
func (a Allotment) Binding(p Part) *Quota {
	if p.Own == nil && a.DefaultQuota != nil {
		return &Quota{GPUs: *a.DefaultQuota}
	}
	return p.Own
}

// LoadAllotment says how a pool is divided among some teams, as of a date.
func LoadAllotment(ctx context.Context, db policydb.DBTX, pool fleet.Stock, teams []org.Team, today time.Time) (Allotment, error) {
	a := Allotment{Stock: pool, TotalOn: today}
	quotas, err := ListQuotas(ctx, db, pool.ID)
	if err != nil {
		return a, err
	}
	caps, err := ListPersonCaps(ctx, db, pool.ID)
	if err != nil {
		return a, err
	}
	kept, err := LoadAccess(ctx, db, pool.ID)
	if err != nil {
		return a, err
	}
	for _, team := range teams {
		part := Part{TeamID: team.ID, Team: team.Name, PersonCap: caps.Of(team.ID, pool.ID)}
		if i := slices.IndexFunc(quotas, func(q TeamQuota) bool { return q.TeamID == team.ID }); i >= 0 {
			part.Own = &quotas[i].Quota
		}
		if part.Own != nil || kept.AdmitsTeam(team.ID) {
			a.Teams = append(a.Teams, part)
		}
	}
	// The sum rises only where a boost begins.
	dates := []time.Time{today}
	for _, quota := range quotas {
		for _, boost := range quota.Boosts {
			if boost.From.After(today) {
				dates = append(dates, boost.From)
			}
		}
	}
	slices.SortFunc(dates, time.Time.Compare)
	for _, date := range dates {
		if total := a.sumOn(date); total > a.Total {
			a.Total, a.TotalOn = total, date
		}
	}
	return a, nil
}

func (a Allotment) sumOn(date time.Time) (sum int) {
	for _, part := range a.Teams {
		if quota := a.Binding(part); quota != nil {
			sum += quota.On(date)
		}
	}
	return sum
}
