package chargeback

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/berth-gpu/berth/db/chargebackdb"
	"github.com/berth-gpu/berth/db/ledgerdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/ledger"
	"github.com/berth-gpu/berth/internal/site/org"
)

// Query picks charges.
type Query struct {
	// From and To are months such as 2026-03, both included. They default to
	// each other, or else to the present month.
	From, To string
	// Team is empty for all teams whose money the actor may see.
	Team string
}

// Report is what teams owe for some months.
type Report struct {
	From, To period.Month
	Currency money.Currency
	ledger.Total
	// Books say which of its months are closed, and where each begins and ends.
	Books ledger.Books
	// Teams has the largest amount first.
	Teams []TeamReport
}

// TeamReport is one team's part of a Report.
type TeamReport struct {
	TeamID           int64
	Team, CostCenter string
	ledger.Total
	Lines []ledger.Line
}

// maxMonths bounds one report.
const maxMonths = 1200

// Totals is Report without the lines, which it does not read.
func (c *Chargeback) Totals(ctx context.Context, actor access.Actor, query Query) (Report, error) {
	report, subtotals, err := c.subtotals(ctx, actor, query)
	report.Total, report.Teams = sumOf(subtotals, everything), byTeam(subtotals)
	return report, err
}

// subtotals come in order of month and team, with a report that has no sums yet.
func (c *Chargeback) subtotals(ctx context.Context, actor access.Actor, query Query) (Report, []ledger.Subtotal, error) {
	books, which, err := c.open(ctx, actor, query)
	if err != nil {
		return Report{}, nil, err
	}
	subtotals, err := books.Subtotals(ctx, c.db, actor, which)
	slices.SortFunc(subtotals, func(a, b ledger.Subtotal) int {
		return cmp.Or(a.Month.Compare(b.Month), cmp.Compare(a.Team, b.Team), cmp.Compare(a.TeamID, b.TeamID))
	})
	return Report{From: which.First, To: which.Last, Currency: books.Currency(which.Last), Books: books}, subtotals, err
}

// Report adds up the lines that the actor may see.
func (c *Chargeback) Report(ctx context.Context, actor access.Actor, query Query) (Report, error) {
	books, which, err := c.open(ctx, actor, query)
	if err != nil {
		return Report{}, err
	}
	return report(ctx, c.db, actor, books, which)
}

// OfBooking is the report of one booking's charges in all months. It is empty
// for an actor who may not see them.
func (c *Chargeback) OfBooking(ctx context.Context, actor access.Actor, bookingID int64) (Report, error) {
	if err := c.db.Check(ctx, actor, "chargeback.read", actor.RequireViewer()); err != nil {
		return Report{}, err
	}
	books, err := loadBooks(ctx, c.db)
	if err != nil {
		return Report{}, err
	}
	present := period.MonthOf(c.db.Now(), books.Settings.Zone)
	return report(ctx, c.db, actor, books, ledger.Selection{First: present, Last: present, BookingID: bookingID})
}

func report(ctx context.Context, q ledgerdb.DBTX, actor access.Actor, books ledger.Books, which ledger.Selection) (Report, error) {
	lines, err := books.Lines(ctx, q, actor, which)
	if err != nil {
		return Report{}, err
	}
	report := Report{From: which.First, To: which.Last, Currency: books.Currency(which.Last), Books: books}
	places := map[int64]int{}
	for _, line := range lines {
		if _, seen := places[line.TeamID]; !seen {
			places[line.TeamID] = len(report.Teams)
			report.Teams = append(report.Teams, TeamReport{TeamID: line.TeamID, Team: line.Team, CostCenter: line.CostCenter})
		}
		team := &report.Teams[places[line.TeamID]]
		team.Lines = append(team.Lines, line)
		team.Add(line)
		report.Add(line)
	}
	slices.SortFunc(report.Teams, compareTeams)
	return report, nil
}

func compareTeams(a, b TeamReport) int {
	return cmp.Or(b.Amount.Cmp(a.Amount), cmp.Compare(b.GPUSeconds, a.GPUSeconds), strings.Compare(a.Team, b.Team))
}

// open loads the books, and checks a query against them and the actor.
func (c *Chargeback) open(ctx context.Context, actor access.Actor, query Query) (ledger.Books, ledger.Selection, error) {
	books, err := loadBooks(ctx, c.db)
	if err != nil {
		return books, ledger.Selection{}, err
	}
	which, err := c.selection(ctx, actor, query, period.MonthOf(c.db.Now(), books.Settings.Zone))
	return books, which, c.db.Check(ctx, actor, "chargeback.read", err)
}

func (c *Chargeback) selection(ctx context.Context, actor access.Actor, query Query, present period.Month) (which ledger.Selection, err error) {
	if err := actor.RequireViewer(); err != nil {
		return which, err
	}
	if which.First, err = period.ParseMonth(cmp.Or(query.From, query.To, present.String())); err != nil && query.From != "" {
		return which, problem.Field("from", "%v", err)
	}
	if which.Last, err = period.ParseMonth(cmp.Or(query.To, query.From, present.String())); err != nil {
		return which, problem.Field("to", "%v", err)
	}
	if which.Last.Compare(which.First) < 0 {
		return which, problem.Field("to", "must not be before from")
	}
	if which.Last.Compare(which.First.Add(maxMonths)) >= 0 {
		return which, problem.Field("to", "may lie at most %d months after from", maxMonths)
	}
	if query.Team == "" {
		return which, nil
	}
	team, err := org.FindTeam(ctx, c.db, query.Team)
	if err != nil {
		return which, err
	}
	which.TeamID = team.ID
	return which, actor.RequireInsider(team.ID, team.Name)
}

// StatementNumbers returns the numbers of a closed month's statements that the actor may see, by team id.
func (c *Chargeback) StatementNumbers(ctx context.Context, actor access.Actor, month period.Month) (map[int64]string, error) {
	rows, err := chargebackdb.New(c.db).Statements(ctx, month.First())
	numbers := map[int64]string{}
	for _, row := range rows {
		if row.Number != nil && actor.Sees(row.TeamID) {
			numbers[row.TeamID] = *row.Number
		}
	}
	return numbers, err
}
