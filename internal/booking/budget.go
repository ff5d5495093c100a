package booking

import (
	"context"
	"fmt"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/budget"
)

// OverBudget is the one cause of a refusal that the planner does not know.
const OverBudget planner.Cause = "budget"

// guardBudget refuses stored bookings that take a hard budget past its amount.
func guardBudget(ctx context.Context, tx *change.Tx, teamID int64, bookingIDs ...int64) error {
	exceeded, err := budget.Guard(ctx, tx, teamID, bookingIDs...)
	if err != nil || exceeded == nil {
		return err
	}
	return refuseForBudget(*exceeded)
}

func refuseForBudget(s budget.Status) *Refusal {
	text := fmt.Sprintf("This would pass the %s, which is %s, by %s", s.Title(), s.Currency.Format(s.Amount), s.Currency.Format(s.Left().Neg()))
	if s.From == nil {
		text += " in " + s.First.Format("January 2006")
	}
	return &Refusal{Reason: Reason{Cause: OverBudget, Text: text + "."}, problem: problem.New(problem.Budget, "%s.", text)}
}

// overBudget reports whether a hard budget would refuse an alternative to r.
func (b *Bookings) overBudget(ctx context.Context, r request, a Alternative) bool {
	other, err := resolve(ctx, b.db, r.actor, a.Input)
	if err == nil {
		_, err = b.quote(ctx, other)
	}
	return problem.Is(err, problem.Budget)
}
