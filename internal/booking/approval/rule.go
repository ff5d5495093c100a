package approval

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/approvaldb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// A rule's hold is DefaultHold unless it says otherwise, and at most longestHold.
const (
	DefaultHold = 24 * time.Hour
	longestHold = 14 * 24 * time.Hour
)

// Rule sends the bookings that meet all of its conditions to an approver. A zero value is no condition.
type Rule struct {
	Name              string
	Team, Pool, Class string
	GPUsOver          *int
	LongerThan        time.Duration
	CostOver          *decimal.Decimal
	Approver          Approver
	// Hold is how long a request waits, and keeps its place.
	Hold time.Duration
}

// RuleInput is a Rule as it is written. Problems name its fields as the API does.
type RuleInput struct {
	Name       string `json:"name"`
	Team       string `json:"team,omitempty"`
	Pool       string `json:"pool,omitempty"`
	Class      string `json:"class,omitempty"`
	GPUsOver   *int   `json:"gpus_over,omitempty"`
	LongerThan string `json:"longer_than,omitempty"`
	CostOver   string `json:"cost_over,omitempty"`
	Approver   string `json:"approver,omitempty"`
	Hold       string `json:"hold,omitempty"`
}

// Input is what would make this rule again.
func (r Rule) Input() RuleInput {
	in := RuleInput{
		Name: r.Name, Team: r.Team, Pool: r.Pool, Class: r.Class, GPUsOver: r.GPUsOver, Approver: string(r.Approver), Hold: period.FormatDuration(r.Hold),
	}
	if r.LongerThan != 0 {
		in.LongerThan = period.FormatDuration(r.LongerThan)
	}
	if r.CostOver != nil {
		in.CostOver = r.CostOver.String()
	}
	return in
}

// Covers names the bookings that the rule applies to, such as "bookings in h100 of more than 8 GPUs".
func (r Rule) Covers(currency money.Currency) string {
	var words []string
	add := func(holds bool, phrase string) {
		if holds {
			words = append(words, phrase)
		}
	}
	add(r.Team != "", "by "+r.Team)
	add(r.Pool != "", "in "+r.Pool)
	add(r.Class != "", "in the class "+r.Class)
	if r.GPUsOver != nil {
		add(*r.GPUsOver == 1, "of more than one GPU")
		add(*r.GPUsOver != 1, fmt.Sprintf("of more than %d GPUs", *r.GPUsOver))
	}
	add(r.LongerThan != 0, "for longer than "+period.Spoken(r.LongerThan))
	if r.CostOver != nil {
		words = append(words, "that cost more than "+currency.Format(*r.CostOver))
	}
	if len(words) == 0 {
		return "all bookings"
	}
	return "bookings " + strings.Join(words, " ")
}

// ListRules lists the rules by name.
func ListRules(ctx context.Context, db approvaldb.DBTX) ([]Rule, error) {
	rows, err := approvaldb.New(db).ListRules(ctx)
	if err != nil {
		return nil, fmt.Errorf("list approval rules: %w", err)
	}
	rules := make([]Rule, len(rows))
	for i, row := range rows {
		rules[i] = Rule{
			Name: row.Name, Team: row.Team, Pool: row.Pool, Class: row.Class, GPUsOver: row.GPUsOver, CostOver: row.CostOver,
			LongerThan: time.Duration(*cmp.Or(row.LongerThanS, new(int64))) * time.Second,
			Approver:   Approver(row.Approver), Hold: time.Duration(row.HoldS) * time.Second,
		}
	}
	return rules, nil
}

// Rules is open to all who are signed in, since all are bound by them.
func (a *Approvals) Rules(ctx context.Context, actor access.Actor) ([]Rule, error) {
	if err := a.db.Check(ctx, actor, "approval_rule.list", actor.RequireViewer()); err != nil {
		return nil, err
	}
	return ListRules(ctx, a.db)
}

// SetRule makes a rule, or replaces the one of its name. Requests that wait stay as they are.
func (a *Approvals) SetRule(ctx context.Context, actor access.Actor, in RuleInput) (rule Rule, err error) {
	err = a.db.Do(ctx, actor, "approval_rule.put", func(tx *change.Tx) error {
		if _, err := PutRule(ctx, tx, in); err != nil {
			return err
		}
		rule, err = findRule(ctx, tx, in.Name)
		return err
	})
	return rule, err
}

// PutRule is SetRule for features that compose it.
func PutRule(ctx context.Context, tx *change.Tx, in RuleInput) (change.Outcome, error) {
	if err := tx.Actor.RequireAdmin(); err != nil {
		return change.Unchanged, err
	}
	row, err := in.limits()
	if err != nil {
		return change.Unchanged, err
	}
	if err := in.lookUp(ctx, tx, &row); err != nil {
		return change.Unchanged, err
	}
	outcome, event := change.Created, change.Event{Action: "approval_rule.put", Subject: "approval_rule/" + in.Name}
	if was, err := findRule(ctx, tx, in.Name); err == nil {
		outcome, event.Before = change.Updated, was.Input()
	} else if !problem.Is(err, problem.NotFound) {
		return change.Unchanged, err
	}
	if err := approvaldb.New(tx).PutRule(ctx, row); err != nil {
		return change.Unchanged, fmt.Errorf("store the approval rule: %w", err)
	}
	is, err := findRule(ctx, tx, in.Name)
	if event.After = is.Input(); err != nil || reflect.DeepEqual(event.Before, event.After) {
		return change.Unchanged, err
	}
	return outcome, tx.Audit(ctx, event)
}

// RemoveRule leaves the requests that wait as they are.
func (a *Approvals) RemoveRule(ctx context.Context, actor access.Actor, name string) error {
	return a.db.Do(ctx, actor, "approval_rule.remove", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		was, err := findRule(ctx, tx, name)
		if err != nil {
			return err
		}
		if err := approvaldb.New(tx).DeleteRule(ctx, was.Name); err != nil {
			return fmt.Errorf("remove the approval rule: %w", err)
		}
		return tx.Audit(ctx, change.Event{Subject: "approval_rule/" + was.Name, Before: was.Input()})
	})
}

func findRule(ctx context.Context, db approvaldb.DBTX, name string) (Rule, error) {
	rules, err := ListRules(ctx, db)
	if i := slices.IndexFunc(rules, func(r Rule) bool { return strings.EqualFold(r.Name, name) }); i >= 0 {
		return rules[i], nil
	}
	return Rule{}, cmp.Or[error](err, problem.New(problem.NotFound, "There is no approval rule %.63q.", name))
}

// limits checks all of the input that names nothing else.
func (in RuleInput) limits() (row approvaldb.PutRuleParams, err error) {
	row = approvaldb.PutRuleParams{Name: in.Name, GPUsOver: in.GPUsOver, Approver: cmp.Or(strings.ToLower(in.Approver), string(Lead))}
	if err := cmp.Or(problem.CheckName("name", in.Name), problem.CheckCount("gpus_over", *cmp.Or(in.GPUsOver, new(0)), 0)); err != nil {
		return row, err
	}
	if approver := Approver(row.Approver); approver != Lead && approver != Admin {
		return row, problem.Field("approver", "must be lead or admin, not %.20q", in.Approver)
	}
	if in.LongerThan != "" {
		switch d, err := period.ParseDuration(in.LongerThan); {
		case err != nil:
			return row, problem.Field("longer_than", "%v", err)
		case d == period.Open:
			return row, problem.Field("longer_than", "must be a length of time, such as 3d")
		default:
			row.LongerThanS = new(int64(d / time.Second))
		}
	}
	if in.CostOver != "" {
		amount, err := money.ParseAmount(in.CostOver)
		if err != nil {
			return row, problem.Field("cost_over", "%v", err)
		}
		row.CostOver = &amount
	}
	hold, err := period.ParseDuration(cmp.Or(in.Hold, period.FormatDuration(DefaultHold)))
	if err != nil {
		return row, problem.Field("hold", "%v", err)
	} else if hold > longestHold {
		return row, problem.Field("hold", "must be at most %s", period.Spoken(longestHold))
	}
	row.HoldS = int64(hold / time.Second)
	return row, nil
}

func (in RuleInput) lookUp(ctx context.Context, tx *change.Tx, row *approvaldb.PutRuleParams) error {
	if in.Team != "" {
		team, err := org.FindTeam(ctx, tx, in.Team)
		if err != nil {
			return err
		}
		row.TeamID = &team.ID
	}
	if in.Pool != "" {
		pool, err := fleet.FindPool(ctx, tx, in.Pool)
		if err != nil {
			return err
		}
		row.PoolID = &pool.ID
	}
	if in.Class != "" {
		class, err := policy.FindClass(ctx, tx, in.Class)
		if err != nil {
			return err
		}
		row.ClassID = &class.ID
	}
	return nil
}
