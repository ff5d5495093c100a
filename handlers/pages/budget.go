package pages

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/budget"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

func (p *portal) budgetForm(v *visit) error { return p.showBudget(v, ui.Form{}) }

// showBudget shows the form for the budget that the query names, or else for a new one.
func (p *portal) showBudget(v *visit, form ui.Form) (err error) {
	page := views.BudgetPage{Form: form}
	if page.Team, err = p.Org.Team(v.ctx, v.Actor, v.segment("name")); err != nil {
		return err
	}
	if err := v.Actor.RequireLead(page.Team.ID, page.Team.Name); err != nil {
		return err
	}
	settings, err := p.Org.Settings(v.ctx, v.Actor)
	if err != nil {
		return err
	}
	page.Currency = settings.Currency
	if v.Param("change") != "" {
		if page.Changing, err = p.namedBudget(v); err != nil {
			return err
		}
	}
	if form.Values == nil {
		page.Form.Values = budgetValues(page.Changing)
	}
	return v.render(statusOf(form), views.Budget(v.Frame, page))
}

func (p *portal) namedBudget(v *visit) (*budget.Status, error) {
	all, err := p.Budgets.Statuses(v.ctx, v.Actor, v.segment("name"))
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(all, func(s budget.Status) bool {
		return strings.EqualFold(s.Project, v.Param("project")) && budgetValues(&s).Get("from") == v.Param("from")
	})
	if i < 0 {
		return nil, problem.New(problem.NotFound, "There is no such budget. It may have been removed.")
	}
	return &all[i], nil
}

func budgetValues(s *budget.Status) url.Values {
	values := url.Values{"period": {"month"}}
	if s == nil {
		return values
	}
	values.Set("project", s.Project)
	values.Set("amount", s.Amount.String())
	if s.Hard {
		values.Set("hard", "on")
	}
	if s.From != nil {
		values.Set("period", "grant")
		values.Set("from", s.From.Format(time.DateOnly))
		values.Set("until", s.Until.Format(time.DateOnly))
	}
	return values
}

func (p *portal) setBudget(v *visit) error {
	in, err := readBudget(v)
	if err == nil {
		err = p.Budgets.Set(v.ctx, v.Actor, in)
	}
	switch {
	case err == nil:
		return v.redirect(ui.TeamURL(in.Team), "The budget is set.")
	case mendable(err):
		return p.showBudget(v, v.rejected(err))
	default:
		return err
	}
}

// readBudget ignores the dates that the form hides. An empty field must not remove a budget, or make a grant monthly.
func readBudget(v *visit) (budget.Input, error) {
	in := budget.Input{Team: v.segment("name"), Project: v.field("project"), Amount: v.field("amount"), Hard: v.field("hard") != ""}
	required := []string{"amount"}
	if v.field("period") == "grant" {
		in.From, in.Until, required = v.field("from"), v.field("until"), []string{"from", "until", "amount"}
	}
	for _, name := range required {
		if v.field(name) == "" {
			return in, problem.Field(name, "is required")
		}
	}
	return in, nil
}

func (p *portal) removeBudget(v *visit) error {
	in := budget.Input{Team: v.segment("name"), Project: v.Param("project"), From: v.Param("from")}
	if err := p.Budgets.Set(v.ctx, v.Actor, in); err != nil {
		return err
	}
	return v.redirect(ui.TeamURL(in.Team), "The budget is removed.")
}
