package budget

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/budgetdb"
	"github.com/berth-gpu/berth/db/change"
)

// monthsAhead is for how many months a booking is held to a monthly budget. One without an end has no last.
const monthsAhead = 12

// Exceeded reports whether the budget refuses what has been counted in.
func (s Status) Exceeded() bool { return s.Hard && s.Left().IsNegative() }

// Guard returns a hard budget that the stored bookings with these ids have taken
// past its amount, or nil. It locks the team until the transaction ends, so of
// two requests in different pools the second sees the first.
func Guard(ctx context.Context, tx *change.Tx, teamID int64, bookingIDs ...int64) (*Status, error) {
	budgets, err := List(ctx, tx, teamID)
	if err != nil || !slices.ContainsFunc(budgets, func(b Budget) bool { return b.Hard }) {
		return nil, err
	}
	if err := budgetdb.New(tx).LockTeam(ctx, teamID); err != nil {
		return nil, fmt.Errorf("lock the team: %w", err)
	}
	s, err := With(ctx, tx, teamID, bookingIDs...)
	if s == nil || !s.Exceeded() {
		return nil, err
	}
	return s, err
}

// With says how the tightest of the budgets that stored bookings draw on stands; nil if they draw on none.
func With(ctx context.Context, tx *change.Tx, teamID int64, bookingIDs ...int64) (*Status, error) {
	budgets, err := List(ctx, tx, teamID)
	if err != nil || len(budgets) == 0 {
		return nil, err
	}
	a, err := openAccount(ctx, tx, teamID, tx.Now())
	if err != nil {
		return nil, err
	}
	own := slices.DeleteFunc(slices.Clone(a.commitments), func(c Commitment) bool { return !slices.Contains(bookingIDs, c.BookingID) })
	return a.tightest(ctx, budgets, own, func(s Status) (Status, error) { return a.fill(ctx, s) })
}

// Standing is a team's budgets at one instant, against which several requests can be tried.
type Standing struct {
	budgets []Budget
	account *account
}

// LoadStanding reads no bookings if the team has no budget.
func LoadStanding(ctx context.Context, db budgetdb.DBTX, teamID int64, now time.Time) (s *Standing, err error) {
	s = &Standing{}
	if s.budgets, err = List(ctx, db, teamID); err == nil && len(s.budgets) > 0 {
		s.account, err = openAccount(ctx, db, teamID, now)
	}
	return s, err
}

// After says how the tightest of the budgets that a request would draw on would
// stand after it; nil if it draws on none.
func (s *Standing) After(ctx context.Context, request Commitment) (*Status, error) {
	if len(s.budgets) == 0 {
		return nil, nil
	}
	return s.account.tightest(ctx, s.budgets, []Commitment{request}, func(period Status) (Status, error) {
		period, err := s.account.fill(ctx, period)
		if err != nil {
			return period, err
		}
		cost, err := s.account.cost(ctx, request, period.During)
		period.Committed = period.Committed.Add(cost)
		period.Projected = decimal.Max(period.Projected, period.Spent.Add(period.Committed))
		return period, err
	})
}

// tightest picks, among the periods in which some of own has a cost still to
// come, one that refuses it, or else the one with least left.
func (a *account) tightest(ctx context.Context, budgets []Budget, own []Commitment, fill func(Status) (Status, error)) (tightest *Status, err error) {
	for _, b := range budgets {
		periods, err := a.drawnOn(ctx, b, own)
		if err != nil {
			return nil, err
		}
		for _, s := range periods {
			if s, err = fill(s); err != nil || s.Exceeded() {
				return &s, err
			}
			if tightest == nil || s.Left().LessThan(tightest.Left()) {
				tightest = &s
			}
		}
	}
	return tightest, nil
}

func (a *account) drawnOn(ctx context.Context, b Budget, own []Commitment) (periods []Status, err error) {
	for _, c := range own {
		for _, hold := range c.Holds {
			at := hold.From
			if at.Before(a.now) {
				at = a.now
			}
			for i := 0; b.covers(c.Project) && at.Before(hold.To) && i < monthsAhead && (i == 0 || b.From == nil); i++ {
				s := a.periodAt(b, at)
				cost, err := a.cost(ctx, c, s.During)
				if err != nil {
					return nil, err
				}
				if cost.IsPositive() && !slices.ContainsFunc(periods, func(other Status) bool { return other.First.Equal(s.First) }) {
					periods = append(periods, s)
				}
				at = s.During.To
			}
		}
	}
	return periods, nil
}
