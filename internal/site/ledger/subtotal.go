package ledger

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/ledgerdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
)

// Subtotal is the sum of one team's lines in one month and pool.
type Subtotal struct {
	Month            period.Month
	TeamID, PoolID   int64
	Team, CostCenter string
	Total
}

// Subtotals are the sums of what Lines would return, in no order. They are kept ahead.
// It is for whole months, so the selection's booking does not count.
func (b Books) Subtotals(ctx context.Context, db ledgerdb.DBTX, actor access.Actor, which Selection) ([]Subtotal, error) {
	q := ledgerdb.New(db)
	which.BookingID = 0
	in, err := b.scopeOf(ctx, q, actor, which)
	if err != nil {
		return nil, err
	}
	rows, err := q.ClosedSubtotals(ctx, in.closed, in.allTeams, in.teamIDs)
	if err != nil {
		return nil, fmt.Errorf("load closed sums: %w", err)
	}
	live, err := q.LiveSubtotals(ctx, in.open, in.allTeams, in.teamIDs)
	if err != nil {
		return nil, fmt.Errorf("add up lines: %w", err)
	}
	for _, row := range live {
		rows = append(rows, ledgerdb.ClosedSubtotal(row))
	}
	subtotals := make([]Subtotal, len(rows))
	for i, row := range rows {
		month := period.MonthOf(row.Month, time.UTC)
		// The sums are whole minor units already; this only drops trailing zeros.
		round := b.Currency(month).Round
		subtotals[i] = Subtotal{
			Month: month, TeamID: row.TeamID, PoolID: row.PoolID, Team: cmp.Or(row.Team, Unattributed), CostCenter: row.CostCenter,
			Total: Total{
				GPUSeconds: row.GPUSeconds, UnpricedSeconds: row.UnpricedSeconds, BusySeconds: row.BusySeconds, IdleSeconds: row.IdleSeconds,
				Amount: round(row.Amount), BusyAmount: round(row.BusyAmount), IdleAmount: round(row.IdleAmount),
			},
		}
	}
	return subtotals, nil
}

// Spending is the sum of one payer's lines in one project and pool.
type Spending = ledgerdb.SpendingsRow

// Spendings add up a team's month without loading its lines. There are none for an actor who may not see its money.
func (b Books) Spendings(ctx context.Context, db ledgerdb.DBTX, actor access.Actor, month period.Month, teamID int64) ([]Spending, error) {
	if !actor.Sees(teamID) {
		return nil, nil
	}
	spendings, err := ledgerdb.New(db).Spendings(ctx, ledgerdb.SpendingsParams{
		Month: month.First(), Closed: b.Closed(month) != nil, TeamID: teamID, Digits: int(b.Currency(month).Digits),
	})
	if err != nil {
		return nil, fmt.Errorf("add up what each payer spent: %w", err)
	}
	return spendings, nil
}

func freezeSubtotals(ctx context.Context, q *ledgerdb.Queries, month period.Month) error {
	live, err := q.LiveSubtotals(ctx, []time.Time{month.First()}, true, nil)
	if err != nil {
		return fmt.Errorf("add up the month's lines: %w", err)
	}
	rows := make([]ledgerdb.FreezeSubtotalsParams, len(live))
	for i, row := range live {
		rows[i] = ledgerdb.FreezeSubtotalsParams(row)
	}
	if _, err := q.FreezeSubtotals(ctx, rows); err != nil {
		return fmt.Errorf("freeze the month's sums: %w", err)
	}
	return nil
}
