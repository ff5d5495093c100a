package budget

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/budgetdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

// Status is how a budget stands in one of its periods.
type Status struct {
	Budget
	// First and Last are the period's dates, both included.
	First, Last time.Time
	// During is from the first one's midnight to the end of the last, in the organisation's zone.
	During   period.Interval
	Currency money.Currency
	// Spent has been posted. Committed is what the bookings that exist will add.
	Spent, Committed decimal.Decimal
	// Projected is those two, or if that is more, the spending so far kept up to the period's end.
	Projected decimal.Decimal
}

// Left is what is neither spent nor committed. It may be negative.
func (s Status) Left() decimal.Decimal { return s.Amount.Sub(s.Spent).Sub(s.Committed) }

// UsedUp reports whether all of the budget has been spent.
func (s Status) UsedUp() bool { return s.Spent.IsPositive() && s.Spent.GreaterThanOrEqual(s.Amount) }

// NearlySpent reports whether at least 80% of it has.
func (s Status) NearlySpent() bool {
	return s.Spent.IsPositive() && s.Spent.GreaterThanOrEqual(s.Amount.Mul(decimal.New(8, -1)))
}

// Hold is some GPUs for an interval, which a booking has had or is going to have.
type Hold struct {
	period.Interval
	GPUs     int
	Borrowed bool
}

// Commitment is a booking as a budget sees it.
type Commitment struct {
	BookingID, PoolID int64
	Project           string
	ClassFactor       decimal.Decimal
	Holds             []Hold
}

// account is what is needed to say how one team's budgets stand.
type account struct {
	db          budgetdb.DBTX
	now         time.Time
	settings    org.Settings
	commitments []Commitment
	tariffs     map[int64]pricing.Tariff
}

func openAccount(ctx context.Context, db budgetdb.DBTX, teamID int64, now time.Time) (*account, error) {
	settings, err := org.LoadSettings(ctx, db)
	if err != nil {
		return nil, err
	}
	rows, err := budgetdb.New(db).Commitments(ctx, now, teamID)
	if err != nil {
		return nil, fmt.Errorf("load the team's bookings: %w", err)
	}
	a := &account{db: db, now: now, settings: settings, tariffs: map[int64]pricing.Tariff{}}
	for _, row := range rows {
		if len(a.commitments) == 0 || a.commitments[len(a.commitments)-1].BookingID != row.ID {
			a.commitments = append(a.commitments, Commitment{BookingID: row.ID, PoolID: row.PoolID, Project: row.Project, ClassFactor: row.PriceFactor})
		}
		c := &a.commitments[len(a.commitments)-1]
		c.Holds = append(c.Holds, Hold{period.Interval{From: row.StartsAt, To: row.EndsAt}, row.GPUs, row.Borrowed})
	}
	return a, nil
}

// periodAt is the budget's period that an instant lies in, or for a grant its only one.
func (a *account) periodAt(b Budget, at time.Time) Status {
	s := Status{Budget: b, Currency: a.settings.Currency}
	if b.From != nil {
		s.First, s.Last = *b.From, *b.Until
	} else {
		s.First = period.MonthOf(at, a.settings.Zone).First()
		s.Last = s.First.AddDate(0, 1, -1)
	}
	s.During = period.Interval{From: period.Midnight(s.First, a.settings.Zone), To: period.Day(s.Last, a.settings.Zone).To}
	return s
}

func (a *account) cost(ctx context.Context, c Commitment, during period.Interval) (total decimal.Decimal, err error) {
	if _, loaded := a.tariffs[c.PoolID]; !loaded {
		if a.tariffs[c.PoolID], err = pricing.LoadTariff(ctx, a.db, c.PoolID, a.settings); err != nil {
			return total, err
		}
	}
	for _, hold := range c.Holds {
		if part := hold.Intersect(during); !part.Empty() {
			cost, _ := a.tariffs[c.PoolID].Estimate(part, hold.GPUs, pricing.Use{ClassFactor: &c.ClassFactor, Borrowed: hold.Borrowed})
			total = total.Add(cost)
		}
	}
	return total, nil
}

// fill works out a period's figures. A booking counts with what has been posted
// for it or with all that it will cost, whichever is more, so that time which
// the ledger has not caught up with is neither missed nor counted twice.
func (a *account) fill(ctx context.Context, s Status) (Status, error) {
	read := a.readLines
	if s.From == nil && s.Project == "" {
		read = a.readSubtotals
	}
	posted, err := read(ctx, &s)
	if err != nil {
		return s, fmt.Errorf("add up what has been spent: %w", err)
	}
	during := s.During
	for _, c := range a.commitments {
		if !s.covers(c.Project) {
			continue
		}
		cost, err := a.cost(ctx, c, during)
		if err != nil {
			return s, err
		}
		s.Committed = s.Committed.Add(decimal.Max(decimal.Zero, cost.Sub(posted[c.BookingID])))
	}
	s.Projected = s.Spent.Add(s.Committed)
	// A pace means little before a tenth of the period has gone.
	if elapsed := int64(a.now.Sub(during.From) / time.Second); 10*elapsed >= during.Seconds() && elapsed < during.Seconds() {
		paced := s.Spent.Mul(decimal.NewFromInt(during.Seconds())).Div(decimal.NewFromInt(elapsed))
		s.Projected = decimal.Max(s.Projected, s.Currency.Round(paced))
	}
	return s, nil
}

// readLines sets what has been spent, and returns what has been posted for each booking.
func (a *account) readLines(ctx context.Context, s *Status) (map[int64]decimal.Decimal, error) {
	rows, err := budgetdb.New(a.db).Spent(ctx, budgetdb.SpentParams{TeamID: s.TeamID, FirstDate: s.First, LastDate: s.Last, Monthly: s.From == nil})
	posted := map[int64]decimal.Decimal{}
	for _, row := range rows {
		var amount decimal.Decimal
		if row.UnitPrice != nil {
			amount = s.Currency.Cost(row.GPUSeconds, *row.UnitPrice)
		}
		if posted[row.BookingID] = posted[row.BookingID].Add(amount); s.covers(row.Project) {
			s.Spent = s.Spent.Add(amount).Sub(row.Credit)
		}
	}
	return posted, err
}

// readSubtotals is readLines for a whole team's month, whose sum is kept ahead.
func (a *account) readSubtotals(ctx context.Context, s *Status) (map[int64]decimal.Decimal, error) {
	params := budgetdb.SpentByTeamParams{Month: s.First, TeamID: s.TeamID, Digits: int(s.Currency.Digits)}
	for _, c := range a.commitments {
		if slices.ContainsFunc(c.Holds, func(h Hold) bool { return h.From.Before(a.now) }) {
			params.BookingIDs = append(params.BookingIDs, c.BookingID)
		}
	}
	rows, err := budgetdb.New(a.db).SpentByTeam(ctx, params)
	posted := make(map[int64]decimal.Decimal, len(rows))
	for _, row := range rows {
		posted[row.BookingID] = row.Amount
	}
	s.Spent = posted[0]
	return posted, err
}

// Statuses says how the budgets of a team, or with no name of all teams whose
// money the actor may see, stand now.
func (bs *Budgets) Statuses(ctx context.Context, actor access.Actor, teamName string) ([]Status, error) {
	var team org.Team
	err := actor.RequireViewer()
	if teamName != "" && err == nil {
		if team, err = org.FindTeam(ctx, bs.db, teamName); err == nil {
			err = actor.RequireInsider(team.ID, team.Name)
		}
	}
	if err != nil {
		return nil, bs.db.Check(ctx, actor, "budget.read", err)
	}
	budgets, err := List(ctx, bs.db, team.ID)
	if err != nil {
		return nil, err
	}
	var statuses []Status
	var a *account
	for i, b := range slices.DeleteFunc(budgets, func(b Budget) bool { return !actor.Sees(b.TeamID) }) {
		if i == 0 || statuses[i-1].TeamID != b.TeamID {
			if a, err = openAccount(ctx, bs.db, b.TeamID, bs.db.Now()); err != nil {
				return nil, err
			}
		}
		s, err := a.fill(ctx, a.periodAt(b, a.now))
		if err != nil {
			return nil, err
		}
		statuses = append(statuses, s)
	}
	return statuses, nil
}
