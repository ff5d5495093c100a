package ledger

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/ledgerdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
)

// Unattributed stands in for the team of use that no team can be found for. Only admins see it.
const Unattributed = "unattributed"

// Line is the charges of one month, team, project, payer, booking, pool and
// unit price. It is the only thing that is rounded; every view adds lines.
type Line struct {
	Month                     period.Month
	TeamID                    int64
	Team, CostCenter, Project string
	// Payer is a Unix user, or empty, if the owner is not known.
	Payer string
	// BookingID is zero for use without a booking.
	BookingID         int64
	BookingName, Pool string
	// UnitPrice is per GPU-hour; nil for unpriced time, whose Amount is zero.
	UnitPrice  *decimal.Decimal
	GPUSeconds int64
	Amount     decimal.Decimal
}

// Selection picks lines. A zero id picks all.
type Selection struct {
	// First and Last are both included.
	First, Last       period.Month
	TeamID, BookingID int64
}

// Lines returns the selected lines of the teams whose money the actor may see.
func Lines(ctx context.Context, q ledgerdb.DBTX, actor access.Actor, currency money.Currency, which Selection) ([]Line, error) {
	params := ledgerdb.LinesParams{
		FirstMonth: which.First.First(), LastMonth: which.Last.First(),
		AllTeams: actor.Admin, TeamIDs: actor.TeamIDs(), BookingID: which.BookingID,
	}
	if which.TeamID != 0 {
		if !actor.In(which.TeamID) {
			return nil, nil
		}
		params.AllTeams, params.TeamIDs = false, []int64{which.TeamID}
	}
	rows, err := ledgerdb.New(q).Lines(ctx, params)
	if err != nil {
		return nil, fmt.Errorf("load lines: %w", err)
	}
	lines := make([]Line, len(rows))
	for i, row := range rows {
		lines[i] = Line{
			Month: period.MonthOf(row.Month, time.UTC), TeamID: row.TeamID, Team: cmp.Or(row.Team, Unattributed), CostCenter: row.CostCenter,
			Project: row.Project, Payer: row.Payer, BookingID: row.BookingID, BookingName: row.BookingName,
			Pool: row.Pool, UnitPrice: row.UnitPrice, GPUSeconds: row.GPUSeconds,
		}
		if row.UnitPrice != nil {
			lines[i].Amount = currency.Cost(row.GPUSeconds, *row.UnitPrice)
		}
	}
	return lines, nil
}

// Total is a sum of lines.
type Total struct {
	// GPUSeconds includes UnpricedSeconds.
	GPUSeconds, UnpricedSeconds int64
	Amount                      decimal.Decimal
}

// Add adds a line.
func (t *Total) Add(line Line) {
	t.GPUSeconds += line.GPUSeconds
	t.Amount = t.Amount.Add(line.Amount)
	if line.UnitPrice == nil {
		t.UnpricedSeconds += line.GPUSeconds
	}
}

// GPUHours is the time, rounded to four places.
func (t Total) GPUHours() decimal.Decimal { return money.GPUHours(t.GPUSeconds) }
