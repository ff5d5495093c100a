package orgfile

import (
	"context"

	"github.com/berth-gpu/berth/internal/booking/approval"
)

type approvalRule struct {
	place      `yaml:"-"`
	Name       string `yaml:"name"`
	Team       string `yaml:"team,omitempty"`
	Pool       string `yaml:"pool,omitempty"`
	Class      string `yaml:"class,omitempty"`
	GPUsOver   *int   `yaml:"gpus_over,omitempty"`
	LongerThan string `yaml:"longer_than,omitempty"`
	CostOver   string `yaml:"cost_over,omitempty"`
	Approver   string `yaml:"approver,omitempty"`
	Hold       string `yaml:"hold,omitempty"`
}

func (a *applying) approvalRule(ctx context.Context, r approvalRule) error {
	outcome, err := approval.PutRule(ctx, a.tx, approval.RuleInput{
		Name: r.Name, Team: r.Team, Pool: r.Pool, Class: r.Class,
		GPUsOver: r.GPUsOver, LongerThan: r.LongerThan, CostOver: r.CostOver, Approver: r.Approver, Hold: r.Hold,
	})
	return a.note(r.place, "approval rule "+r.Name, outcome, err)
}

func (o *OrgFile) exportApprovalRules(ctx context.Context) (entries []approvalRule, err error) {
	rules, err := approval.ListRules(ctx, o.db)
	for _, rule := range rules {
		r := rule.Input()
		entries = append(entries, approvalRule{
			Name: r.Name, Team: r.Team, Pool: r.Pool, Class: r.Class,
			GPUsOver: r.GPUsOver, LongerThan: r.LongerThan, CostOver: r.CostOver, Approver: r.Approver, Hold: r.Hold,
		})
	}
	return entries, err
}
