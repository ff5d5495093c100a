package booking

import (
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/budget"
)

// OverBudget is the one cause of a refusal that the planner does not know.
const OverBudget planner.Cause = "budget"

func refuseForBudget(s budget.Status) *Refusal {
	text := fmt.Sprintf("This would pass the %s, which is %s, by %s", s.Title(), s.Currency.Format(s.Amount), s.Currency.Format(s.Left().Neg()))
	if s.From == nil {
		text += " in " + s.First.Format("January 2006")
	}
	reason := Reason{Cause: OverBudget, Text: text + ".", Until: new(s.During.To.UTC()), Budget: &s}
	return &Refusal{Reason: reason, problem: problem.New(problem.Budget, "%s", reason.Text)}
}

// affordableGPUs is the most GPUs, short of those asked for, with which r would be accepted; or zero.
func (b *Bookings) affordableGPUs(ctx context.Context, r request) int {
	return sort.Search(r.GPUs-1, func(i int) bool {
		in := r.Input
		in.GPUs = i + 1
		return b.try(ctx, r, in) != nil
	})
}

// overBudget reports whether a hard budget would refuse an alternative to r.
func (b *Bookings) overBudget(ctx context.Context, r request, a Alternative) bool {
	return problem.Is(b.try(ctx, r, a.Input), problem.Budget)
}

// try quotes another input for r's actor.
func (b *Bookings) try(ctx context.Context, r request, in Input) error {
	other, err := resolve(ctx, b.db, r.actor, in)
	if err == nil {
		_, err = b.quote(ctx, other)
	}
	return err
}

func (b *Bookings) hasHardBudget(ctx context.Context, teamID int64) (bool, error) {
	budgets, err := budget.List(ctx, b.db, teamID)
	return slices.ContainsFunc(budgets, func(b budget.Budget) bool { return b.Hard }), err
}
