// Package budget compares what teams and projects spend with what they may.
package budget

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/budgetdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/org"
)

// Budgets has the operations on budgets.
type Budgets struct {
	db *change.DB
}

// New makes a Budgets.
func New(db *change.DB) *Budgets { return &Budgets{db: db} }

// Budget is what a team, or one of its projects, may spend.
type Budget struct {
	TeamID int64  `json:"-"`
	Team   string `json:"team"`
	// Project is empty for the whole team.
	Project string `json:"project"`
	// From and Until are a grant's dates, both included. Without them it is for each month.
	From   *time.Time      `json:"from"`
	Until  *time.Time      `json:"until"`
	Amount decimal.Decimal `json:"amount"`
	// Hard has it refuse the bookings that would pass it.
	Hard bool `json:"hard"`
}

// Title is such as "monthly budget of vision".
func (b Budget) Title() string {
	whose := b.Team
	if b.Project != "" {
		whose = "the project " + b.Project + " of " + b.Team
	}
	if b.From == nil {
		return "monthly budget of " + whose
	}
	return fmt.Sprintf("budget of %s for %s to %s", whose, b.From.Format("2 Jan 2006"), b.Until.Format("2 Jan 2006"))
}

// TeamsOwn reports whether b is the team's monthly budget, which is kept with the team.
func (b Budget) TeamsOwn() bool { return b.Project == "" && b.From == nil }

// OpenTo reports whether the actor may change or remove b. A hard budget of the
// whole team would bind nobody if the team's own lead could lift it.
func (b Budget) OpenTo(actor access.Actor) bool {
	return actor.RequireAdmin() == nil || actor.Leads(b.TeamID) && (!b.Hard || b.Project != "")
}

func (b Budget) covers(project string) bool {
	return b.Project == "" || strings.EqualFold(b.Project, project)
}

// List lists a team's budgets, or with zero all teams'.
func List(ctx context.Context, q budgetdb.DBTX, teamID int64) ([]Budget, error) {
	rows, err := budgetdb.New(q).Budgets(ctx, teamID)
	if err != nil {
		return nil, fmt.Errorf("list budgets: %w", err)
	}
	budgets := make([]Budget, len(rows))
	for i, row := range rows {
		budgets[i] = Budget{row.TeamID, row.Team, row.Project, row.FromDate, row.UntilDate, row.Amount, row.Hard}
	}
	return budgets, nil
}

// Input names a budget by its team, project and first date, and sets it as a whole.
type Input struct {
	Team, Project string
	// From and Until are dates, or both empty for each month.
	From, Until string
	// Amount is empty to remove the budget.
	Amount string
	Hard   bool
}

func (in Input) parse(team org.Team) (b Budget, err error) {
	b = Budget{TeamID: team.ID, Team: team.Name, Project: strings.TrimSpace(in.Project), Hard: in.Hard}
	if in.Amount != "" {
		if b.Amount, err = money.ParseAmount(in.Amount); err != nil {
			return b, problem.Field("amount", "%v", err)
		}
	}
	if in.Amount == "" {
		// The first date is enough to name a grant that is to go.
		in.Until = cmp.Or(in.Until, in.From)
	}
	if in.From+in.Until != "" {
		from, badFrom := period.ParseDate(in.From)
		until, badUntil := period.ParseDate(in.Until)
		switch {
		case badFrom != nil:
			return b, problem.Field("from", "%v", badFrom)
		case badUntil != nil:
			return b, problem.Field("until", "%v", badUntil)
		case until.Before(from):
			return b, problem.Field("until", "must not be before the first day")
		case until.After(from.AddDate(10, 0, 0)):
			return b, problem.Field("until", "must be within ten years of the first day")
		}
		b.From, b.Until = &from, &until
	}
	return b, problem.CheckText("project", b.Project)
}

// Set is Put as an operation of its own.
func (bs *Budgets) Set(ctx context.Context, actor access.Actor, in Input) error {
	return bs.db.Do(ctx, actor, "budget.put", func(tx *change.Tx) error {
		_, err := Put(ctx, tx, in)
		return err
	})
}

// Put sets or removes a budget, and stops no booking that exists. A lead may,
// but a hard budget of the whole team, once set, is an admin's to change.
func Put(ctx context.Context, tx *change.Tx, in Input) (change.Outcome, error) {
	team, err := org.FindTeam(ctx, tx, in.Team)
	if err := cmp.Or(tx.Actor.RequireViewer(), err, tx.Actor.RequireLead(team.ID, team.Name)); err != nil {
		return change.Unchanged, err
	}
	b, err := in.parse(team)
	if err != nil {
		return change.Unchanged, err
	}
	if err := budgetdb.New(tx).LockTeam(ctx, team.ID); err != nil {
		return change.Unchanged, fmt.Errorf("lock the team: %w", err)
	}
	all, err := List(ctx, tx, team.ID)
	if err != nil {
		return change.Unchanged, err
	}
	event, outcome := change.Event{Action: "budget.put", Subject: "team/" + team.Name}, change.Created
	if i := slices.IndexFunc(all, func(old Budget) bool { return strings.EqualFold(old.Project, b.Project) && sameDate(old.From, b.From) }); i >= 0 {
		old := all[i]
		if in.Amount != "" && old.Amount.Equal(b.Amount) && old.Hard == b.Hard && sameDate(old.Until, b.Until) {
			return change.Unchanged, nil
		}
		if !old.OpenTo(tx.Actor) {
			return change.Unchanged, problem.New(problem.Forbidden, "Only an admin may change a hard budget of the whole team.")
		}
		b.Project, event.Before, outcome = old.Project, old, change.Updated
	} else if in.Amount == "" {
		return change.Unchanged, nil
	}
	if in.Amount != "" {
		event.After = b
	}
	if err := store(ctx, tx, b, in.Amount == ""); err != nil {
		return change.Unchanged, fmt.Errorf("store the budget: %w", err)
	}
	return outcome, tx.Audit(ctx, event)
}

func store(ctx context.Context, tx *change.Tx, b Budget, remove bool) error {
	switch q := budgetdb.New(tx); {
	case b.TeamsOwn() && remove:
		return org.SetMonthlyBudget(ctx, tx, b.TeamID, nil, false)
	case b.TeamsOwn():
		return org.SetMonthlyBudget(ctx, tx, b.TeamID, &b.Amount, b.Hard)
	case remove:
		return q.DeleteBudget(ctx, b.TeamID, b.Project, b.From)
	default:
		return q.PutBudget(ctx, budgetdb.PutBudgetParams{TeamID: b.TeamID, Project: b.Project, FromDate: b.From, UntilDate: b.Until, Amount: b.Amount, Hard: b.Hard})
	}
}

func sameDate(a, b *time.Time) bool { return a == b || a != nil && b != nil && a.Equal(*b) }
