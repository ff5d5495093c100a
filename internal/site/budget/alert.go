package budget

import (
	"context"
	"fmt"
	"net/url"

	"github.com/berth-gpu/berth/db/budgetdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/site/notify"
)

// Alert tells a team's leads when a budget is 80% spent, when it is all spent,
// and when its projection passes it: each once for a period and an amount.
func (bs *Budgets) Alert(ctx context.Context, actor access.Actor) error {
	if err := bs.db.Check(ctx, actor, "budget.alert", actor.RequireAdmin()); err != nil {
		return err
	}
	statuses, err := bs.Statuses(ctx, actor, "")
	for i := 0; i < len(statuses) && err == nil; i++ {
		err = bs.db.Do(ctx, actor, "budget.alert", func(tx *change.Tx) error { return alert(ctx, tx, statuses[i]) })
	}
	return err
}

// alert notes all that apply. A budget that is used up at one stroke makes one message.
func alert(ctx context.Context, tx *change.Tx, s Status) error {
	figures := fmt.Sprintf(" %s of %s are spent, and %s committed.", s.Currency.Format(s.Spent), s.Currency.Format(s.Amount), s.Currency.Format(s.Committed))
	told := false
	for _, level := range []struct {
		kind    string
		reached bool
		text    string
	}{
		{"spent", s.UsedUp(), "is used up."},
		{"nearly_spent", s.NearlySpent(), "is 80% spent."},
		{"projected", s.Projected.GreaterThan(s.Amount), "will not last: it is heading for " + s.Currency.Format(s.Projected) + "."},
	} {
		if !level.reached {
			continue
		}
		fresh, err := budgetdb.New(tx).NoteAlert(ctx, budgetdb.NoteAlertParams{
			TeamID: s.TeamID, Project: s.Project, FromDate: s.First, UntilDate: s.Last, Amount: s.Amount, Kind: level.kind,
		})
		if err != nil {
			return fmt.Errorf("note a budget alert: %w", err)
		}
		// A forecast of passing the budget is no news once it has been passed.
		if fresh == 0 || told || level.kind == "projected" && s.UsedUp() {
			continue
		}
		told = level.kind == "spent"
		if err := notify.SendToLeads(ctx, tx, s.TeamID, notify.Message{
			At: tx.Now(), Kind: "budget_" + level.kind, Title: "Budget of " + s.Team, Link: "/teams/" + url.PathEscape(s.Team) + "#budgets",
			Body: "The " + s.Title() + " " + level.text + figures,
		}); err != nil {
			return err
		}
	}
	return nil
}
