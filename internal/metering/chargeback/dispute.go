package chargeback

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/chargebackdb"
	"github.com/berth-gpu/berth/db/ledgerdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/ledger"
	"github.com/berth-gpu/berth/internal/site/notify"
	"github.com/berth-gpu/berth/internal/site/org"
)

// Dispute is a lead's objection to a line, and an admin's answer.
type Dispute struct {
	ID, TeamID int64
	Team       string
	Month      period.Month
	Currency   money.Currency
	// LineKey, Description and Amount are the line's, as it was.
	LineKey, Description string
	Amount               decimal.Decimal
	Reason, RaisedBy     string
	RaisedAt             time.Time
	// AnsweredAt is nil while it is open.
	AnsweredAt         *time.Time
	AnsweredBy, Answer string
	Credit             decimal.Decimal

	row chargebackdb.ListDisputesRow
}

// Disputes lists, newest first, those of the teams whose money the actor may see.
func (c *Chargeback) Disputes(ctx context.Context, actor access.Actor, openOnly bool) ([]Dispute, error) {
	if err := c.db.Check(ctx, actor, "dispute.list", actor.RequireViewer()); err != nil {
		return nil, err
	}
	return listDisputes(ctx, c.db, actor, chargebackdb.ListDisputesParams{OpenOnly: openOnly, AllTeams: true})
}

func listDisputes(ctx context.Context, q ledgerdb.DBTX, actor access.Actor, which chargebackdb.ListDisputesParams) ([]Dispute, error) {
	if which.AllTeams {
		which.AllTeams, which.TeamIDs = actor.Oversees(), actor.TeamIDs()
	}
	rows, err := chargebackdb.New(q).ListDisputes(ctx, which)
	if err != nil {
		return nil, fmt.Errorf("list disputes: %w", err)
	}
	books, err := loadBooks(ctx, q)
	if err != nil {
		return nil, err
	}
	disputes := make([]Dispute, len(rows))
	for i, row := range rows {
		d, month := row.Dispute, period.MonthOf(row.Dispute.Month, time.UTC)
		disputes[i] = Dispute{
			ID: d.ID, TeamID: d.TeamID, Team: row.Team, Month: month, Currency: books.Currency(month), LineKey: d.LineKey, Description: d.Description,
			Amount: d.Amount, Reason: d.Reason, RaisedBy: row.Raiser, RaisedAt: d.RaisedAt,
			AnsweredAt: d.AnsweredAt, AnsweredBy: d.AnsweredBy, Answer: d.Answer, Credit: d.Credit, row: row,
		}
	}
	return disputes, nil
}

func getDispute(ctx context.Context, tx *change.Tx, id int64) (Dispute, error) {
	found, err := listDisputes(ctx, tx, tx.Actor, chargebackdb.ListDisputesParams{ID: id, AllTeams: true})
	if err != nil || len(found) != 1 || id == 0 {
		return Dispute{}, cmp.Or(err, error(problem.New(problem.NotFound, "There is no dispute %d.", id)))
	}
	return found[0], nil
}

// Dispute objects to a line, of a closed month too, and tells the admins.
func (c *Chargeback) Dispute(ctx context.Context, actor access.Actor, teamName, monthText, lineKey, reason string) (made Dispute, err error) {
	err = c.asLead(ctx, actor, "dispute.raise", teamName, monthText, func(tx *change.Tx, books ledger.Books, team org.Team, month period.Month) error {
		lines, err := books.Lines(ctx, tx, actor, ledger.Selection{First: month, Last: month, TeamID: team.ID})
		reason = strings.TrimSpace(reason)
		if err := cmp.Or(err, problem.CheckText("reason", reason)); err != nil {
			return err
		}
		i := slices.IndexFunc(lines, func(l ledger.Line) bool { return l.Key() == lineKey })
		switch {
		case reason == "":
			return problem.Field("reason", "is required")
		case i < 0:
			return problem.Field("line", "is not on this statement, or no longer")
		case !lines[i].Amount.IsPositive():
			return problem.Field("line", "costs nothing, so there is nothing to dispute")
		}
		l := lines[i]
		id, err := chargebackdb.New(tx).InsertDispute(ctx, chargebackdb.InsertDisputeParams{
			Month: month.First(), TeamID: team.ID, LineKey: lineKey, Description: l.Description(), Project: l.Project, PayerID: change.NullID(l.PayerID),
			UnixUser: l.UnixUser(), BookingID: change.NullID(l.BookingID), PoolID: l.PoolID, Imported: l.Imported,
			Amount: l.Amount, Reason: reason, RaiserID: actor.ID, RaisedAt: tx.Now(),
		})
		if change.IsDuplicate(err) {
			return problem.New(problem.Conflict, "This line is already disputed, and waits for an answer.")
		} else if err != nil {
			return fmt.Errorf("store the dispute: %w", err)
		}
		if made, err = getDispute(ctx, tx, id); err != nil {
			return err
		}
		body := actor.Name + " disputes " + books.Currency(month).Format(l.Amount) + ": " + reason
		if err := notify.SendToAdmins(ctx, tx, made.message(tx, "dispute", body)); err != nil {
			return err
		}
		return tx.Audit(ctx, change.Event{Subject: made.subject(), After: reason})
	})
	return made, err
}

// AnswerInput is a credit, a reason, or both.
type AnswerInput struct {
	Credit string `json:"credit,omitempty"`
	Answer string `json:"answer,omitempty"`
}

// Answer settles a dispute, and tells the one who raised it.
func (c *Chargeback) Answer(ctx context.Context, actor access.Actor, id int64, in AnswerInput) (d Dispute, err error) {
	err = c.locked(ctx, actor, "dispute.answer", func(tx *change.Tx, books ledger.Books) (err error) {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		if d, err = getDispute(ctx, tx, id); err != nil {
			return err
		}
		most, err := d.left(ctx, tx, books)
		if err != nil {
			return err
		}
		currency := books.Currency(d.Month)
		credit, err := in.check(d, most, currency)
		if err != nil {
			return err
		}
		body := "No credit: " + in.Answer
		if credit.IsPositive() {
			body = strings.TrimSpace(currency.Format(credit) + " is credited. " + in.Answer)
			if err := books.Credit(ctx, tx, d.line(), id, credit); err != nil {
				return err
			}
		}
		if err := chargebackdb.New(tx).AnswerDispute(ctx, chargebackdb.AnswerDisputeParams{
			ID: id, AnsweredAt: new(tx.Now()), AnsweredBy: actor.Name, Answer: strings.TrimSpace(in.Answer), Credit: credit,
		}); err != nil {
			return fmt.Errorf("store the answer: %w", err)
		}
		if d, err = getDispute(ctx, tx, id); err != nil {
			return err
		}
		if err := notify.Send(ctx, tx, d.row.Dispute.RaiserID, d.message(tx, "dispute_answered", body)); err != nil {
			return err
		}
		return tx.Audit(ctx, change.Event{Subject: d.subject(), After: in})
	})
	return d, err
}

// line is where a credit goes: the disputed line, in the project that its booking's cost is on by now.
func (d Dispute) line() ledger.Line {
	was := d.row.Dispute
	return ledger.Line{
		Month: d.Month, TeamID: d.TeamID, Project: d.row.PresentProject, PayerID: change.ID(was.PayerID), Payer: was.UnixUser,
		BookingID: change.ID(was.BookingID), PoolID: was.PoolID, Imported: was.Imported,
	}
}

// left is the most that may be credited. A move or a new rate gives the same use another
// line, so what that use costs by now, less all its credits, is a limit too.
func (d Dispute) left(ctx context.Context, tx *change.Tx, books ledger.Books) (decimal.Decimal, error) {
	was := d.line()
	lines, err := books.Lines(ctx, tx, tx.Actor, ledger.Selection{
		First: d.Month, Last: period.MonthOf(tx.Now(), books.Settings.Zone).Add(1), TeamID: d.TeamID, BookingID: was.BookingID,
	})
	var owed decimal.Decimal
	for _, l := range lines {
		sameUse := l.BookingID == was.BookingID && l.PayerID == was.PayerID && l.UnixUser() == was.UnixUser() && l.PoolID == was.PoolID && l.Imported == was.Imported
		// A correction on the dispute's month can be the disputed line, but takes nothing off that month's own use.
		if sameUse && (*cmp.Or(l.Corrects, &l.Month) == d.Month || l.Key() == d.LineKey) {
			owed = owed.Add(l.Amount)
		}
	}
	return decimal.Max(decimal.Zero, decimal.Min(owed, d.Amount.Sub(d.row.Credited))), err
}

func (in AnswerInput) check(d Dispute, most decimal.Decimal, currency money.Currency) (decimal.Decimal, error) {
	credit, err := money.ParseAmount(cmp.Or(strings.TrimSpace(in.Credit), "0"))
	switch {
	case d.AnsweredAt != nil:
		return credit, problem.New(problem.Conflict, "This dispute has been answered by %s.", d.AnsweredBy)
	case err != nil:
		return credit, problem.Field("credit", "%v", err)
	case !currency.Round(credit).Equal(credit):
		return credit, problem.Field("credit", "%s has %d decimal places", currency.Code, currency.Digits)
	case credit.GreaterThan(most):
		return credit, problem.Field("credit", "may be at most %s, which is what is left of the line", currency.Format(most))
	case credit.IsZero() && strings.TrimSpace(in.Answer) == "":
		return credit, problem.Field("answer", "is required if there is no credit")
	}
	return credit, problem.CheckText("answer", in.Answer)
}

func (d Dispute) message(tx *change.Tx, kind, body string) notify.Message {
	return notify.Message{At: tx.Now(), Kind: kind, Title: "Dispute of " + d.Team + ": " + d.Description, Body: body, Link: Link(d.Team, d.Month)}
}

func (d Dispute) subject() string { return fmt.Sprintf("dispute/%d", d.ID) }
