package chargeback

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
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

// mostDrivers is how many causes of a change a statement names.
const mostDrivers = 5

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

// Group is the lines that have something in common. Groups have the largest amount first.
type Group struct {
	// Name is empty for the lines that have no project, no known payer or no class.
	Name string
	// BookingID is set in a group of one booking.
	BookingID int64
	ledger.Total
}

// Driver is how the cost of one person's use of one pool for one project has changed.
type Driver struct {
	Project, Person, Pool string
	// Rest marks the one that stands for all smaller changes.
	Rest       bool
	Amount     decimal.Decimal
	GPUSeconds int64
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
	for _, subtotal := range subtotals {
		s.Previous.AddTotal(subtotal.Total)
	}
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

// kind is all that lines are grouped by, but for their booking.
type kind struct{ project, payer, pool, class string }

func (s *Statement) group() {
	// Adding decimals is slow, and there are far fewer kinds than lines.
	kinds := byKind(s.Lines)
	s.ByProject = regroup(kinds, func(k kind) string { return k.project })
	s.ByPerson = regroup(kinds, func(k kind) string { return k.payer })
	s.ByPool = regroup(kinds, func(k kind) string { return k.pool })
	s.ByClass = regroup(kinds, func(k kind) string { return k.class })
	s.ByBooking = byBooking(s.Lines)
}

func byKind(lines []ledger.Line) map[kind]ledger.Total {
	totals := map[kind]ledger.Total{}
	for _, line := range lines {
		k := kind{line.Project, line.Payer, line.Pool, line.Class}
		total := totals[k]
		total.Add(line)
		totals[k] = total
	}
	return totals
}

func regroup(totals map[kind]ledger.Total, nameOf func(kind) string) []Group {
	groups := map[string]Group{}
	for k, total := range totals {
		group := groups[nameOf(k)]
		group.Name = nameOf(k)
		group.AddTotal(total)
		groups[group.Name] = group
	}
	return slices.SortedFunc(maps.Values(groups), compareGroups)
}

func byBooking(lines []ledger.Line) []Group {
	groups, places := make([]Group, 0, len(lines)), make(map[string]int, len(lines))
	for _, line := range lines {
		line.DisputeID, line.Corrects = 0, nil
		name := line.Description()
		if _, seen := places[name]; !seen {
			places[name], groups = len(groups), append(groups, Group{Name: name, BookingID: line.BookingID})
		}
		groups[places[name]].Add(line)
	}
	slices.SortFunc(groups, compareGroups)
	return groups
}

func compareGroups(a, b Group) int {
	return cmp.Or(b.Amount.Cmp(a.Amount), cmp.Compare(b.GPUSeconds, a.GPUSeconds), strings.Compare(a.Name, b.Name))
}

func drivers(previous []ledger.Spending, present []ledger.Line) []Driver {
	var all []Driver
	places := map[[3]string]int{}
	add := func(project, payer, pool string, amount decimal.Decimal, gpuSeconds int64) {
		key := [3]string{project, payer, pool}
		if _, seen := places[key]; !seen {
			places[key], all = len(all), append(all, Driver{Project: project, Person: payer, Pool: pool})
		}
		d := &all[places[key]]
		d.Amount, d.GPUSeconds = d.Amount.Add(amount), d.GPUSeconds+gpuSeconds
	}
	for _, spent := range previous {
		add(spent.Project, spent.Payer, spent.Pool, spent.Amount.Neg(), -spent.GPUSeconds)
	}
	for _, line := range present {
		add(line.Project, line.Payer, line.Pool, line.Amount, line.GPUSeconds)
	}
	all = slices.DeleteFunc(all, func(d Driver) bool { return d.Amount.IsZero() })
	slices.SortStableFunc(all, func(a, b Driver) int { return b.Amount.Abs().Cmp(a.Amount.Abs()) })
	if len(all) <= mostDrivers+1 {
		return all
	}
	rest := Driver{Rest: true}
	for _, d := range all[mostDrivers:] {
		rest.Amount, rest.GPUSeconds = rest.Amount.Add(d.Amount), rest.GPUSeconds+d.GPUSeconds
	}
	return append(all[:mostDrivers], rest)
}
