package orgfile

import (
	"bytes"
	"context"
	"errors"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/policy"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

// Export writes the organisation as a file that Apply reads.
func (o *OrgFile) Export(ctx context.Context, actor access.Actor) ([]byte, error) {
	if err := o.db.Check(ctx, actor, "org.export", actor.RequireAdmin()); err != nil {
		return nil, err
	}
	s, err := org.LoadSettings(ctx, o.db)
	if err != nil {
		return nil, err
	}
	f := file{Settings: &settings{
		Currency: &s.Currency.Code, Timezone: new(s.Zone.String()), WaitingPromises: &s.WaitingPromises, WorkingPercent: &s.WorkingPercent,
	}}
	pools, err := fleet.ListPools(ctx, o.db)
	if err != nil {
		return nil, err
	}
	if f.Pools, err = o.exportPools(ctx, pools); err != nil {
		return nil, err
	}
	if f.Teams, err = o.exportTeams(ctx, actor, pools); err != nil {
		return nil, err
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(f), encoder.Close())
	return text.Bytes(), err
}

func (o *OrgFile) exportPools(ctx context.Context, stocks []fleet.Stock) ([]pool, error) {
	var pools []pool
	for _, stock := range stocks {
		rates, err := pricing.LoadRates(ctx, o.db, stock.ID)
		if err != nil {
			return nil, err
		}
		p := pool{Name: stock.Name, Match: &match{Model: stock.Match}, DefaultQuota: stock.DefaultQuota}
		for _, r := range rates {
			p.Rates = append(p.Rates, rate{From: r.From.Format(time.DateOnly), PerGPUHour: r.PerGPUHour.String()})
		}
		pools = append(pools, p)
	}
	return pools, nil
}

func (o *OrgFile) exportTeams(ctx context.Context, actor access.Actor, pools []fleet.Stock) ([]team, error) {
	stored, err := org.New(o.db).Teams(ctx, actor)
	if err != nil {
		return nil, err
	}
	quotas, err := policy.ListQuotas(ctx, o.db)
	if err != nil {
		return nil, err
	}
	var teams []team
	for _, s := range stored {
		t := team{Name: s.Name, OIDCGroups: &s.OIDCGroups, OIDCLeadGroups: &s.OIDCLeadGroups}
		if s.CostCenter != "" {
			t.CostCenter = &s.CostCenter
		}
		if s.MonthlyBudget != nil {
			t.MonthlyBudget = new(s.MonthlyBudget.String())
		}
		for _, p := range pools {
			for _, q := range quotas {
				if q.TeamID == s.ID && q.PoolID == p.ID {
					t.Quotas = append(t.Quotas, quota{Pool: p.Name, GPUs: &q.GPUs, BorrowLimit: q.BorrowLimit})
				}
			}
		}
		teams = append(teams, t)
	}
	return teams, nil
}
