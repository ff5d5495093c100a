package orgfile

import (
	"context"

	"github.com/berth-gpu/berth/internal/planning/elastic"
)

type elasticity struct {
	place    `yaml:"-"`
	Min      int    `yaml:"min_nodes"`
	Max      int    `yaml:"max_nodes"`
	Reserve  int    `yaml:"warm_reserve,omitempty"`
	LeadTime string `yaml:"lead_time,omitempty"`
	CoolDown string `yaml:"cool_down,omitempty"`
}

func (a *applying) elasticity(ctx context.Context, p pool) error {
	e := p.Elastic
	if e == nil {
		return nil
	}
	outcome, err := elastic.Put(ctx, a.tx, p.Name, elastic.Input{Min: e.Min, Max: e.Max, Reserve: e.Reserve, LeadTime: e.LeadTime, CoolDown: e.CoolDown})
	return a.note(e.place, "elastic policy of "+p.Name, outcome, err)
}

// exportElasticity is nil for a pool that is not elastic.
func (o *OrgFile) exportElasticity(ctx context.Context, poolID int64) (*elasticity, error) {
	policy, err := elastic.PolicyOf(ctx, o.db, poolID)
	if policy == nil {
		return nil, err
	}
	in := policy.Input()
	return &elasticity{Min: in.Min, Max: in.Max, Reserve: in.Reserve, LeadTime: in.LeadTime, CoolDown: in.CoolDown}, nil
}
