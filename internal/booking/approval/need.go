package approval

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/approvaldb"
	"github.com/berth-gpu/berth/internal/core/money"
)

// Case is a booking as the rules see it.
type Case struct {
	TeamID            int64
	Team, Pool, Class string
	GPUs              int
	Duration          time.Duration
	// Cost is nil if it is unpriced, and then passes no limit.
	Cost     *decimal.Decimal
	Currency money.Currency
	// Interested are the asker and the owner, who may not decide.
	Interested []int64
}

// Need says that a booking needs approval, and whose.
type Need struct {
	Approver Approver
	// From names those who would be asked: "Leo or Mei", "an admin".
	From string
	// Why is whole sentences.
	Why  string
	Hold time.Duration
}

// Candidates lists the rules that apply to a case, if it costs enough.
func Candidates(ctx context.Context, db approvaldb.DBTX, c Case) ([]Rule, error) {
	rules, err := ListRules(ctx, db)
	fits := func(condition, name string) bool { return condition == "" || condition == name }
	return slices.DeleteFunc(rules, func(r Rule) bool {
		return !fits(r.Team, c.Team) || !fits(r.Pool, c.Pool) || !fits(r.Class, c.Class) ||
			r.GPUsOver != nil && c.GPUs <= *r.GPUsOver || c.Duration <= r.LongerThan
	}), err
}

// Needed is nil if no rule applies. Of several, the highest approver and the shortest hold count.
func Needed(ctx context.Context, db approvaldb.DBTX, c Case) (*Need, error) {
	rules, err := Candidates(ctx, db, c)
	rules = slices.DeleteFunc(rules, func(r Rule) bool { return r.CostOver != nil && (c.Cost == nil || !c.Cost.GreaterThan(*r.CostOver)) })
	if err != nil || len(rules) == 0 {
		return nil, err
	}
	need, covered := Need{Approver: Lead, Hold: longestHold}, make([]string, len(rules))
	for i, r := range rules {
		if need.Hold, covered[i] = min(need.Hold, r.Hold), r.Covers(c.Currency); r.Approver == Admin {
			need.Approver = Admin
		}
	}
	need.Why = "Approval is needed for " + strings.Join(covered, ", and for ") + "."
	leads, err := otherLeads(ctx, db, c.TeamID, c.Interested...)
	if need.Approver == Admin || len(leads) == 0 {
		need.Approver, need.From = Admin, Admin.Words(c.Team)
		return &need, err
	}
	names := make([]string, len(leads))
	for i, lead := range leads {
		names[i] = lead.Name
	}
	need.From = strings.Join(names, " or ")
	return &need, nil
}

func otherLeads(ctx context.Context, db approvaldb.DBTX, teamID int64, but ...int64) ([]approvaldb.LeadsRow, error) {
	leads, err := approvaldb.New(db).Leads(ctx, teamID, but)
	if err != nil {
		return nil, fmt.Errorf("list the leads: %w", err)
	}
	return leads, nil
}
