package org

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/orgdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/task"
)

// Everyone is the group that every person is in, whatever the identity provider says. It may give membership, and no other role.
const Everyone = "*"

// Team is who pays. The tags are its names in the audit log.
type Team struct {
	ID             int64    `json:"-"`
	Name           string   `json:"name"`
	CostCenter     string   `json:"cost_center"`
	OIDCGroups     []string `json:"oidc_groups"`
	OIDCLeadGroups []string `json:"oidc_lead_groups"`
	// MonthlyBudget is nil if there is none, or the actor may not see it.
	MonthlyBudget *decimal.Decimal `json:"monthly_budget"`
	// Weight divides the team's borrowing in fair share.
	Weight decimal.Decimal `json:"weight"`
	// HardBudget has the monthly budget refuse bookings that would pass it.
	HardBudget bool `json:"hard_budget"`
}

// TeamInput names a team, and changes its fields that are not nil.
type TeamInput struct {
	Name                       string
	CostCenter                 *string
	OIDCGroups, OIDCLeadGroups *[]string
	// MonthlyBudget is removed by an empty string.
	MonthlyBudget *string
	Weight        *string
	HardBudget    *bool
}

// Teams lists all teams by name.
func (o *Org) Teams(ctx context.Context, actor access.Actor) ([]Team, error) {
	if err := actor.RequireViewer(); err != nil {
		return nil, err
	}
	return ListTeams(ctx, o.db, actor)
}

// ListTeams is Teams for features that have checked the actor themselves.
func ListTeams(ctx context.Context, q orgdb.DBTX, actor access.Actor) ([]Team, error) {
	rows, err := orgdb.New(q).ListTeams(ctx)
	if err != nil {
		return nil, fmt.Errorf("list teams: %w", err)
	}
	teams := make([]Team, len(rows))
	for i, row := range rows {
		teams[i] = Team(row).seenBy(actor)
	}
	return teams, nil
}

// Team finds a team by its name, in any letter case.
func (o *Org) Team(ctx context.Context, actor access.Actor, name string) (Team, error) {
	team, err := teamFor(ctx, o.db, actor, name)
	return team.seenBy(actor), err
}

// CreateTeam makes a team, for an admin. A name in use is a conflict.
func (o *Org) CreateTeam(ctx context.Context, actor access.Actor, in TeamInput) (Team, error) {
	var team Team
	err := o.db.Do(ctx, actor, "team.create", func(tx *change.Tx) error {
		put, outcome, err := PutTeam(ctx, tx, in)
		if err != nil {
			return err
		}
		if outcome != change.Created {
			return &problem.Error{Code: problem.Conflict, Field: "name", Message: "there is already a team " + put.Name}
		}
		team = put
		return nil
	})
	return team, err
}

// UpdateTeam changes a team that exists, for an admin.
func (o *Org) UpdateTeam(ctx context.Context, actor access.Actor, in TeamInput) (team Team, err error) {
	err = o.db.Do(ctx, actor, "team.update", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		if _, err := teamFor(ctx, tx, actor, in.Name); err != nil {
			return err
		}
		put, outcome, err := PutTeam(ctx, tx, in)
		if team = put; err != nil || outcome == change.Unchanged {
			return err
		}
		// Its weight decides who gets spare GPUs.
		return tx.Enqueue(ctx, task.Replan{}, time.Time{})
	})
	return team, err
}

// LedTeam finds a team that the transaction's actor may manage.
func LedTeam(ctx context.Context, tx *change.Tx, name string) (Team, error) {
	team, err := teamFor(ctx, tx, tx.Actor, name)
	if err != nil {
		return Team{}, err
	}
	return team, tx.Actor.RequireLead(team.ID, team.Name)
}

// FindTeam resolves the input field "team", in any letter case. It hides
// nothing, so the caller decides who sees the budget.
func FindTeam(ctx context.Context, q orgdb.DBTX, name string) (Team, error) {
	team, found, err := lookUpTeam(ctx, q, name)
	if err != nil || found {
		return team, err
	}
	known, err := knownTeams(ctx, q)
	switch {
	case err != nil:
		return Team{}, err
	case strings.TrimSpace(name) == "":
		return Team{}, problem.Field("team", "is required; %s", known)
	}
	return Team{}, problem.Field("team", "there is no team %.70q; %s", name, known)
}

// teamFor finds the team that an operation is about.
func teamFor(ctx context.Context, q orgdb.DBTX, actor access.Actor, name string) (Team, error) {
	if err := actor.RequireViewer(); err != nil {
		return Team{}, err
	}
	team, found, err := lookUpTeam(ctx, q, name)
	if err == nil && !found {
		return Team{}, problem.New(problem.NotFound, "There is no team %.70q.", name)
	}
	return team, err
}

func lookUpTeam(ctx context.Context, q orgdb.DBTX, name string) (team Team, found bool, err error) {
	// Postgres refuses some text, such as a NUL, rather than finding nothing.
	name = strings.TrimSpace(name)
	if valid := problem.CheckName("team", name) == nil; !valid {
		return Team{}, false, nil
	}
	row, err := orgdb.New(q).GetTeam(ctx, name)
	switch {
	case change.IsMissing(err):
		return Team{}, false, nil
	case err != nil:
		return Team{}, false, fmt.Errorf("find the team %s: %w", name, err)
	}
	return Team(row), true, nil
}

func knownTeams(ctx context.Context, q orgdb.DBTX) (string, error) {
	const shown = 5
	rows, err := orgdb.New(q).ListTeams(ctx)
	if err != nil {
		return "", fmt.Errorf("list teams: %w", err)
	}
	if len(rows) == 0 {
		return "no team exists yet, and an admin can create one", nil
	}
	var names []string
	for _, row := range rows[:min(shown, len(rows))] {
		names = append(names, row.Name)
	}
	known := "known teams: " + strings.Join(names, ", ")
	if len(rows) > shown {
		known += fmt.Sprintf(" and %d more", len(rows)-shown)
	}
	return known, nil
}

// PutTeam creates or updates a team, for an admin. A team keeps the letter
// case that its name first had.
func PutTeam(ctx context.Context, tx *change.Tx, in TeamInput) (Team, change.Outcome, error) {
	if err := tx.Actor.RequireAdmin(); err != nil {
		return Team{}, change.Unchanged, err
	}
	if err := problem.CheckName("name", in.Name); err != nil {
		return Team{}, change.Unchanged, err
	}
	q := orgdb.New(tx)
	before, outcome, err := lockOrInsertTeam(ctx, q, in.Name)
	if err != nil {
		return Team{}, change.Unchanged, fmt.Errorf("lock the team %s: %w", in.Name, err)
	}
	after, err := in.applyTo(before)
	if err != nil {
		return Team{}, change.Unchanged, err
	}
	event := change.Event{Action: "team.create", Subject: after.subject(), After: after}
	if outcome != change.Created {
		if after.equal(before) {
			return before, change.Unchanged, nil
		}
		event.Action, event.Before = "team.update", before
	}
	err = q.UpdateTeam(ctx, orgdb.UpdateTeamParams{
		ID: after.ID, CostCenter: after.CostCenter, MonthlyBudget: after.MonthlyBudget, Weight: after.Weight, HardBudget: after.HardBudget,
		OIDCGroups: after.OIDCGroups, OIDCLeadGroups: after.OIDCLeadGroups,
	})
	if err != nil {
		return Team{}, change.Unchanged, fmt.Errorf("store the team %s: %w", in.Name, err)
	}
	return after, outcome, tx.Audit(ctx, event)
}

func lockOrInsertTeam(ctx context.Context, q *orgdb.Queries, name string) (Team, change.Outcome, error) {
	row, err := q.LockTeam(ctx, name)
	if !change.IsMissing(err) {
		return Team(row), change.Updated, err
	}
	if row, err = q.InsertTeam(ctx, name); !change.IsMissing(err) {
		return Team(row), change.Created, err
	}
	// Another transaction has just created it.
	row, err = q.LockTeam(ctx, name)
	return Team(row), change.Updated, err
}

func (in TeamInput) applyTo(t Team) (Team, error) {
	var err error
	if in.CostCenter != nil {
		t.CostCenter = strings.TrimSpace(*in.CostCenter)
		if err := problem.CheckText("cost_center", t.CostCenter); err != nil {
			return t, err
		}
	}
	if in.OIDCGroups != nil {
		if t.OIDCGroups, err = checkGroups("oidc_groups", *in.OIDCGroups); err != nil {
			return t, err
		}
	}
	if in.OIDCLeadGroups != nil {
		if slices.Contains(*in.OIDCLeadGroups, Everyone) {
			return t, problem.Field("oidc_lead_groups", "may not have %s, which would make everyone a lead; name a group, or add leads by hand", Everyone)
		}
		if t.OIDCLeadGroups, err = checkGroups("oidc_lead_groups", *in.OIDCLeadGroups); err != nil {
			return t, err
		}
	}
	if in.HardBudget != nil {
		t.HardBudget = *in.HardBudget
	}
	if in.Weight != nil {
		if t.Weight, err = money.ParseAmount(*in.Weight); err != nil || !t.Weight.IsPositive() {
			return t, problem.Field("weight", "must be a number above zero, such as 1.5, not %q", *in.Weight)
		}
	}
	if in.MonthlyBudget != nil {
		t.MonthlyBudget = nil
		if *in.MonthlyBudget != "" {
			budget, err := money.ParseAmount(*in.MonthlyBudget)
			if err != nil {
				return t, problem.Field("monthly_budget", "%v", err)
			}
			t.MonthlyBudget = &budget
		}
	}
	return t, nil
}

func checkGroups(field string, groups []string) ([]string, error) {
	for _, group := range groups {
		if strings.TrimSpace(group) == "" {
			return nil, problem.Field(field, "has an empty group name")
		}
		if err := problem.CheckText(field, group); err != nil {
			return nil, err
		}
	}
	return sortedSet(groups), nil
}

// sortedSet is never nil, which Postgres would take for null.
func sortedSet(values []string) []string {
	set := append([]string{}, values...)
	slices.Sort(set)
	return slices.Compact(set)
}

func (t Team) equal(other Team) bool {
	a, b := t.MonthlyBudget, other.MonthlyBudget
	sameBudget := a == b || a != nil && b != nil && a.Equal(*b)
	return sameBudget && t.HardBudget == other.HardBudget && t.Weight.Equal(other.Weight) && t.CostCenter == other.CostCenter &&
		slices.Equal(t.OIDCGroups, other.OIDCGroups) && slices.Equal(t.OIDCLeadGroups, other.OIDCLeadGroups)
}

func (t Team) seenBy(actor access.Actor) Team {
	if !actor.Sees(t.ID) {
		t.MonthlyBudget = nil
	}
	return t
}

func (t Team) subject() string { return "team/" + t.Name }

// SetMonthlyBudget sets, or with nil removes, a team's. The caller checks permission, and audits.
func SetMonthlyBudget(ctx context.Context, tx *change.Tx, teamID int64, amount *decimal.Decimal, hard bool) error {
	return orgdb.New(tx).SetMonthlyBudget(ctx, teamID, amount, hard)
}
