package chargeback

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/chargebackdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/ledger"
	"github.com/berth-gpu/berth/internal/site/notify"
)

// Period is a month as the one who closes it sees it.
type Period struct {
	Month    period.Month
	Currency money.Currency
	ledger.Total
	// Status is Running, Draft or Closed.
	Status Status
	// Closed is nil until it is.
	Closed *ledger.Closed
	// Statements has the largest amount first, unattributed use included.
	Statements []Standing
}

// Period says, for an admin, how a month's statements stand.
func (c *Chargeback) Period(ctx context.Context, actor access.Actor, monthText string) (Period, error) {
	month, err := parseMonth(monthText)
	if err := cmp.Or(c.db.Check(ctx, actor, "period.read", actor.RequireOverseer()), err); err != nil {
		return Period{}, err
	}
	books, err := loadBooks(ctx, c.db)
	if err != nil {
		return Period{}, err
	}
	subtotals, err := books.Subtotals(ctx, c.db, actor, ledger.Selection{First: month, Last: month})
	if err != nil {
		return Period{}, err
	}
	rows, err := chargebackdb.New(c.db).Statements(ctx, month.First())
	if err != nil {
		return Period{}, fmt.Errorf("load the statements: %w", err)
	}
	disputes, err := listDisputes(ctx, c.db, actor, chargebackdb.ListDisputesParams{Month: new(month.First()), AllTeams: true, OpenOnly: true})
	p := Period{Month: month, Currency: books.Currency(month), Total: sumOf(subtotals, everything), Closed: books.Closed(month)}
	p.Status = standing(books, month, c.db.Now(), TeamReport{}, nil, nil).Status
	for _, team := range byTeam(subtotals) {
		p.Statements = append(p.Statements, standing(books, month, c.db.Now(), team, rows, disputes))
	}
	return p, err
}

// byTeam gives reports without lines.
func byTeam(subtotals []ledger.Subtotal) (teams []TeamReport) {
	places := map[int64]int{}
	for _, s := range subtotals {
		if _, seen := places[s.TeamID]; !seen {
			places[s.TeamID], teams = len(teams), append(teams, TeamReport{TeamID: s.TeamID, Team: s.Team, CostCenter: s.CostCenter})
		}
		teams[places[s.TeamID]].AddTotal(s.Total)
	}
	slices.SortFunc(teams, compareTeams)
	return teams
}

// Close posts all of a month's time, freezes its lines, and numbers its
// statements. Whatever comes later for it goes on the present month. Closing
// a closed month changes nothing.
func (c *Chargeback) Close(ctx context.Context, actor access.Actor, monthText string) (Period, error) {
	month, err := parseMonth(monthText)
	if err := cmp.Or(c.db.Check(ctx, actor, "period.close", actor.RequireAdmin()), err); err != nil {
		return Period{}, err
	}
	// The month must have been over when the spans were brought up to date.
	asOf := c.db.Now()
	if err := c.spans.Rebuild(ctx, actor); err != nil {
		return Period{}, err
	}
	if err := c.spans.SumHours(ctx, actor); err != nil {
		return Period{}, err
	}
	if err := c.locked(ctx, actor, "period.close", func(tx *change.Tx, books ledger.Books) error {
		if books.Closed(month) != nil {
			return nil
		}
		if asOf.Before(books.Month(month).To) {
			return problem.New(problem.Conflict, "%s is not over yet, so it cannot be closed.", month.Label())
		}
		return closeMonth(ctx, tx, books, month)
	}); err != nil {
		return Period{}, err
	}
	return c.Period(ctx, actor, monthText)
}

func closeMonth(ctx context.Context, tx *change.Tx, books ledger.Books, month period.Month) error {
	if err := postUpTo(ctx, tx, books, month); err != nil {
		return err
	}
	if err := books.Close(ctx, tx, month); err != nil {
		return err
	}
	numbered, err := chargebackdb.New(tx).NumberStatements(ctx, month.First(), month.Add(1).First())
	if err != nil {
		return fmt.Errorf("number the statements: %w", err)
	}
	for _, row := range numbered {
		if err := tellLeads(ctx, tx, row.TeamID, month, "statement_closed", "The month is closed. Its statement has the number "+*row.Number+", and will not change."); err != nil {
			return err
		}
	}
	return tx.Audit(ctx, change.Event{Subject: "period/" + month.String(), Before: "open", After: "closed"})
}

func tellLeads(ctx context.Context, tx *change.Tx, teamID int64, month period.Month, kind, body string) error {
	team, err := chargebackdb.New(tx).TeamName(ctx, teamID)
	if err != nil {
		return fmt.Errorf("load team %d: %w", teamID, err)
	}
	return notify.SendToLeads(ctx, tx, teamID, notify.Message{
		At: tx.Now(), Kind: kind, Title: "Statement of " + team + " for " + month.Label(), Body: body, Link: Link(team, month),
	})
}

// Link is a statement's page.
func Link(team string, month period.Month) string {
	return "/chargeback/" + month.String() + "/" + url.PathEscape(team)
}
