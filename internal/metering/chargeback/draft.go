package chargeback

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/chargebackdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/ledger"
	"github.com/berth-gpu/berth/internal/site/org"
)

// asLead runs fn for a lead of a team, or an admin, on one of its months.
func (c *Chargeback) asLead(ctx context.Context, actor access.Actor, action, teamName, monthText string,
	fn func(*change.Tx, ledger.Books, org.Team, period.Month) error,
) error {
	return c.locked(ctx, actor, action, func(tx *change.Tx, books ledger.Books) error {
		team, month, err := lookUp(ctx, tx, actor, teamName, monthText)
		if err := cmp.Or(err, actor.RequireLead(team.ID, team.Name)); err != nil {
			return err
		}
		return fn(tx, books, team, month)
	})
}

func statementSubject(team string, month period.Month) string {
	return "statement/" + team + "/" + month.String()
}

func requireOpen(books ledger.Books, month period.Month) error {
	if books.Closed(month) != nil {
		return problem.New(problem.Conflict, "%s is closed. If a line is wrong, dispute it: a credit then goes on the present month.", month.Label())
	}
	return nil
}

// Sign records that a lead accepts a draft. If seen is not empty, it is the amount
// that they saw, and a draft that has changed since is not signed.
func (c *Chargeback) Sign(ctx context.Context, actor access.Actor, teamName, monthText, seen string) error {
	return c.asLead(ctx, actor, "statement.sign", teamName, monthText, func(tx *change.Tx, books ledger.Books, team org.Team, month period.Month) error {
		if tx.Now().Before(books.Month(month).To) {
			return problem.New(problem.Conflict, "%s is not over yet, so there is no draft to sign.", month.Label())
		}
		if err := requireOpen(books, month); err != nil {
			return err
		}
		if err := postUpTo(ctx, tx, books, month); err != nil {
			return err
		}
		subtotals, err := books.Subtotals(ctx, tx, actor, ledger.Selection{First: month, Last: month, TeamID: team.ID})
		if err != nil {
			return err
		}
		amount := sumOf(subtotals, everything).Amount
		if err := checkSeen(seen, amount, books.Currency(month)); err != nil {
			return err
		}
		event := change.Event{Subject: statementSubject(team.Name, month), After: amount}
		if event.Before, err = chargebackdb.New(tx).SignedAmount(ctx, month.First(), team.ID); err != nil && !change.IsMissing(err) {
			return fmt.Errorf("load the last signature: %w", err)
		}
		if err := chargebackdb.New(tx).SignStatement(ctx, chargebackdb.SignStatementParams{
			Month: month.First(), TeamID: team.ID, SignedAt: new(tx.Now()), SignedBy: actor.Name, SignedAmount: &amount,
		}); err != nil {
			return fmt.Errorf("sign the statement: %w", err)
		}
		return tx.Audit(ctx, event)
	})
}

func checkSeen(text string, amount decimal.Decimal, currency money.Currency) error {
	if text = strings.TrimSpace(text); text == "" {
		return nil
	}
	// Credits and corrections can take a statement below zero.
	digits, negative := strings.CutPrefix(text, "-")
	seen, err := money.ParseAmount(digits)
	if err != nil {
		return problem.Field("amount", "%v", err)
	}
	if negative {
		seen = seen.Neg()
	}
	if !seen.Equal(amount) {
		return problem.New(problem.Conflict, "The draft has changed, and now comes to %s. Look at it again.", currency.Format(amount))
	}
	return nil
}

// Move puts a booking's cost of one open month on another project of its team, by correcting entries.
func (c *Chargeback) Move(ctx context.Context, actor access.Actor, teamName, monthText string, bookingID int64, project string) error {
	return c.asLead(ctx, actor, "statement.move", teamName, monthText, func(tx *change.Tx, books ledger.Books, team org.Team, month period.Month) error {
		project = strings.TrimSpace(project)
		if err := cmp.Or(requireOpen(books, month), problem.CheckText("project", project)); err != nil {
			return err
		}
		q := chargebackdb.New(tx)
		days, err := q.BookingCharges(ctx, bookingID, month.First())
		if err != nil {
			return fmt.Errorf("find the booking's charges: %w", err)
		}
		if len(days) == 0 || days[0].TeamID != team.ID {
			return problem.Field("booking_id", "booking %d has no time on this statement", bookingID)
		}
		was, err := q.ProjectInMonth(ctx, month.First(), bookingID)
		if err != nil {
			return fmt.Errorf("find the booking's project: %w", err)
		}
		if err := q.MoveProject(ctx, bookingID, month.First(), project); err != nil {
			return fmt.Errorf("store the move: %w", err)
		}
		for _, day := range days {
			if err := post(ctx, tx, books, ledger.Day{PoolID: day.PoolID, Date: day.Day}); err != nil {
				return err
			}
		}
		if err := ledger.MoveCredits(ctx, tx, bookingID, month, project); err != nil {
			return err
		}
		type move struct {
			BookingID int64  `json:"booking_id"`
			Project   string `json:"project"`
		}
		return tx.Audit(ctx, change.Event{Subject: statementSubject(team.Name, month), Before: move{bookingID, was}, After: move{bookingID, project}})
	})
}

// draftAfter gives the sweeps time to post a month's last minutes before its leads are asked to look.
const draftAfter = 30 * time.Minute

// SendDrafts tells each team's leads, once, that last month's statement is ready to be looked at.
func (c *Chargeback) SendDrafts(ctx context.Context, actor access.Actor) error {
	return c.locked(ctx, actor, "statement.draft", func(tx *change.Tx, books ledger.Books) error {
		month := period.MonthOf(tx.Now().Add(-draftAfter), books.Settings.Zone).Add(-1)
		if err := actor.RequireAdmin(); err != nil || books.Closed(month) != nil {
			return err
		}
		q := chargebackdb.New(tx)
		teams, err := q.UndraftedTeams(ctx, month.First())
		for i := 0; i < len(teams) && err == nil; i++ {
			if _, err = q.DraftStatement(ctx, month.First(), teams[i]); err == nil {
				err = tellLeads(ctx, tx, teams[i], month, "statement_draft", "The draft is ready. Sign it off, move a booking's cost to another project, or dispute a line.")
			}
		}
		return err
	})
}
