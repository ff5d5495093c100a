package chargeback

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/chargebackdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/ledger"
	"github.com/berth-gpu/berth/internal/site/org"
)

// Status is how far a statement has come.
type Status string

// The statuses, in order.
const (
	Running Status = "running"
	Draft   Status = "draft"
	Signed  Status = "signed"
	Closed  Status = "closed"
)

// Standing is a statement without its lines.
type Standing struct {
	Month            period.Month
	TeamID           int64
	Team, CostCenter string
	Currency         money.Currency
	ledger.Total
	Status Status
	// Number is given when the month is closed.
	Number   string
	SignedBy string
	SignedAt *time.Time
	// SignedAmount differs from Amount if something has changed since; it is then a draft again.
	SignedAmount *decimal.Decimal
	OpenDisputes int
}

// Statement is a team's month of charges. Each of its groupings adds up to its total.
type Statement struct {
	Standing
	Lines                                           []ledger.Line
	ByProject, ByPerson, ByPool, ByClass, ByBooking []Group
	// EnergyKWh is what the GPUs used that the team's bookings paid for; nil if no agent has measured any.
	EnergyKWh *decimal.Decimal
	// Previous is the month before. Drivers are the largest changes from it, and add up to the whole change.
	Previous ledger.Total
	Drivers  []Driver
	Disputes []Dispute
}

// Statement returns a team's month, for its own people and admins.
func (c *Chargeback) Statement(ctx context.Context, actor access.Actor, teamName, monthText string) (Statement, error) {
	team, month, err := lookUp(ctx, c.db, actor, teamName, monthText)
	if err := c.db.Check(ctx, actor, "statement.read", cmp.Or(err, actor.RequireInsider(team.ID, team.Name))); err != nil {
		return Statement{}, err
	}
	books, err := loadBooks(ctx, c.db)
	if err != nil {
		return Statement{}, err
	}
	var s Statement
	if err := c.db.Survey(ctx, func(tx pgx.Tx) error { return s.load(ctx, tx, books, actor, month, team.ID) }); err != nil {
		return s, err
	}
	s.group()
	if s.Disputes, err = listDisputes(ctx, c.db, actor, chargebackdb.ListDisputesParams{Month: new(month.First()), TeamIDs: []int64{team.ID}}); err != nil {
		return s, err
	}
	rows, err := chargebackdb.New(c.db).Statements(ctx, month.First())
	if err != nil {
		return s, fmt.Errorf("load the statement: %w", err)
	}
	own := TeamReport{TeamID: team.ID, Team: team.Name, CostCenter: team.CostCenter, Total: sum(s.Lines)}
	if len(s.Lines) > 0 {
		own.Team, own.CostCenter = s.Lines[0].Team, s.Lines[0].CostCenter
	}
	s.Standing = standing(books, month, c.db.Now(), own, rows, s.Disputes)
	s.EnergyKWh, err = c.energy(ctx, s.Standing, rows)
	return s, err
}

// load reads the lines, and sets them against the month before.
func (s *Statement) load(ctx context.Context, tx pgx.Tx, books ledger.Books, actor access.Actor, month period.Month, teamID int64) (err error) {
	if s.Lines, err = books.Lines(ctx, tx, actor, ledger.Selection{First: month, Last: month, TeamID: teamID}); err != nil {
		return err
	}
	before := month.Add(-1)
	subtotals, err := books.Subtotals(ctx, tx, actor, ledger.Selection{First: before, Last: before, TeamID: teamID})
	if err != nil {
		return err
	}
	s.Previous = sumOf(subtotals, everything)
	previous, err := books.Spendings(ctx, tx, actor, before, teamID)
	s.Drivers = drivers(previous, s.Lines)
	return err
}

func lookUp(ctx context.Context, q chargebackdb.DBTX, actor access.Actor, teamName, monthText string) (team org.Team, month period.Month, err error) {
	if err := actor.RequireViewer(); err != nil {
		return team, month, err
	}
	if month, err = parseMonth(monthText); err != nil {
		return team, month, err
	}
	if team, err = org.FindTeam(ctx, q, teamName); problem.Is(err, problem.Invalid) {
		err = problem.New(problem.NotFound, "There is no team %.70q.", teamName)
	}
	return team, month, err
}

func parseMonth(text string) (period.Month, error) {
	month, err := period.ParseMonth(text)
	if err != nil {
		return month, problem.Field("month", "%v", err)
	}
	return month, nil
}

func standing(books ledger.Books, month period.Month, now time.Time, team TeamReport, rows []chargebackdb.Statement, disputes []Dispute) Standing {
	s := Standing{Month: month, TeamID: team.TeamID, Team: team.Team, CostCenter: team.CostCenter, Currency: books.Currency(month), Total: team.Total}
	if i := slices.IndexFunc(rows, func(row chargebackdb.Statement) bool { return row.TeamID == team.TeamID }); i >= 0 {
		row := rows[i]
		s.Number, s.SignedBy, s.SignedAt, s.SignedAmount = *cmp.Or(row.Number, new("")), row.SignedBy, row.SignedAt, row.SignedAmount
	}
	for _, d := range disputes {
		if d.TeamID == team.TeamID && d.AnsweredAt == nil {
			s.OpenDisputes++
		}
	}
	switch {
	case books.Closed(month) != nil:
		s.Status = Closed
	case now.Before(books.Month(month).To):
		s.Status = Running
	case s.SignedAmount != nil && s.SignedAmount.Equal(s.Amount):
		s.Status = Signed
	default:
		s.Status = Draft
	}
	return s
}

func (c *Chargeback) energy(ctx context.Context, s Standing, rows []chargebackdb.Statement) (*decimal.Decimal, error) {
	var joules []float64
	if s.Status != Closed {
		var err error
		if joules, err = chargebackdb.New(c.db).TeamEnergy(ctx, s.TeamID, s.Month.First(), s.Month.Add(1).First()); err != nil {
			return nil, fmt.Errorf("add up energy: %w", err)
		}
	}
	for _, row := range rows {
		if row.TeamID == s.TeamID && row.EnergyJ != nil {
			joules = []float64{*row.EnergyJ}
		}
	}
	if len(joules) == 0 {
		return nil, nil
	}
	var total float64
	for _, day := range joules {
		total += day
	}
	const joulesPerKWh = 3.6e6
	return new(decimal.NewFromFloat(total / joulesPerKWh).Round(1)), nil
}

func sum(lines []ledger.Line) (total ledger.Total) {
	for _, line := range lines {
		total.Add(line)
	}
	return total
}
