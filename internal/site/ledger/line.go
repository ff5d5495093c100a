package ledger

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"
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
	Month period.Month
	// Corrects is the closed month that the line comes too late for, if it does.
	Corrects                  *period.Month
	TeamID, PayerID, PoolID   int64
	Team, CostCenter, Project string
	// Payer is a Unix user, or empty, if the owner is not known.
	Payer string
	// BookingID is zero for use that was unbooked, or is Imported.
	BookingID                int64
	BookingName, Class, Pool string
	Imported                 bool
	// DisputeID is set for a credit, which has no time, no price and a negative amount.
	DisputeID int64
	// UnitPrice is per GPU-hour; nil for unpriced time, whose Amount is zero.
	UnitPrice *decimal.Decimal
	// Busy and idle are parts of the whole. The rest was unknown, unbooked or imported.
	GPUSeconds, BusySeconds, IdleSeconds int64
	Amount, BusyAmount, IdleAmount       decimal.Decimal
}

// Key names the line. It stays the same while the line grows, and when its month is closed.
func (l Line) Key() string {
	identity := fmt.Sprintf("%s %s %d %q %d %q %d %d %t %s %d", l.Month, cmp.Or(l.Corrects, &l.Month), l.TeamID, l.Project, l.PayerID, l.UnixUser(),
		l.BookingID, l.PoolID, l.Imported, priceKey(l.UnitPrice), l.DisputeID)
	digest := sha256.Sum256([]byte(identity))
	return fmt.Sprintf("%x", digest[:10])
}

// UnixUser is the name that stands in for a payer who is not known, or else empty.
func (l Line) UnixUser() string {
	if l.PayerID != 0 {
		return ""
	}
	return l.Payer
}

// Description says in a few words what the line is for.
func (l Line) Description() string {
	text := "Unbooked use"
	switch {
	case l.BookingID != 0:
		text = strings.TrimSuffix(fmt.Sprintf("Booking %d: %s", l.BookingID, l.BookingName), ": ")
	case l.Imported:
		text = "Imported use"
	}
	if l.DisputeID != 0 {
		text = "Credit: " + text
	}
	if l.Corrects != nil {
		text += " (correction of " + l.Corrects.Label() + ")"
	}
	return text
}

// Lines returns the selected lines of the teams whose money the actor may see.
// Their order depends on nothing but the lines, so a closed month's is always the same.
func (b Books) Lines(ctx context.Context, db ledgerdb.DBTX, actor access.Actor, which Selection) ([]Line, error) {
	q := ledgerdb.New(db)
	in, err := b.scopeOf(ctx, q, actor, which)
	if err != nil {
		return nil, err
	}
	if in.allTeams {
		if in.teamIDs, err = q.TeamIDs(ctx); err != nil {
			return nil, fmt.Errorf("list teams: %w", err)
		}
		in.teamIDs = append(in.teamIDs, 0)
	}
	return b.linesIn(ctx, q, in, which.BookingID)
}

// LinesOf returns the lines of a subtotal's team and month, in every pool. Whoever has the subtotal may see them.
func (b Books) LinesOf(ctx context.Context, db ledgerdb.DBTX, s Subtotal) ([]Line, error) {
	in := scope{teamIDs: []int64{s.TeamID}}
	in.add(b, s.Month)
	return b.linesIn(ctx, ledgerdb.New(db), in, 0)
}

func (b Books) linesIn(ctx context.Context, q *ledgerdb.Queries, in scope, bookingID int64) ([]Line, error) {
	picked := ledgerdb.ClosedLinesParams{Months: in.closed, TeamIDs: in.teamIDs, FirstBooking: bookingID, LastBooking: cmp.Or(bookingID, math.MaxInt64)}
	rows, err := q.ClosedLines(ctx, picked)
	if err != nil {
		return nil, fmt.Errorf("load closed lines: %w", err)
	}
	picked.Months = in.open
	live, err := q.LiveLines(ctx, ledgerdb.LiveLinesParams(picked))
	if err != nil {
		return nil, fmt.Errorf("load lines: %w", err)
	}
	for _, row := range live {
		rows = append(rows, ledgerdb.ClosedLine(row))
	}
	lines := make([]Line, len(rows))
	for i, row := range rows {
		lines[i] = b.lineFrom(row)
	}
	slices.SortFunc(lines, compareLines)
	return lines, nil
}

// Currency is a month's: for a closed one, as it was.
func (b Books) Currency(month period.Month) money.Currency {
	if c := b.Closed(month); c != nil {
		return c.Currency
	}
	return b.Settings.Currency
}

func (b Books) lineFrom(row ledgerdb.ClosedLine) Line {
	l := Line{
		Month: period.MonthOf(row.Month, time.UTC), TeamID: row.TeamID, PayerID: row.PayerID, PoolID: row.PoolID,
		Team: cmp.Or(row.Team, Unattributed), CostCenter: row.CostCenter, Project: row.Project, Payer: row.Payer,
		BookingID: row.BookingID, BookingName: row.BookingName, Class: row.Class, Pool: row.Pool, Imported: row.Imported, DisputeID: row.DisputeID,
		UnitPrice: row.UnitPrice, GPUSeconds: row.GPUSeconds, BusySeconds: row.BusySeconds, IdleSeconds: row.IdleSeconds, Amount: row.Credit.Neg(),
	}
	if row.Corrects != nil {
		l.Corrects = new(period.MonthOf(*row.Corrects, time.UTC))
	}
	if price, currency := l.UnitPrice, b.Currency(l.Month); price != nil {
		// Idle is what busy and idle together add to busy, so that the parts never exceed the whole.
		l.Amount = currency.Cost(l.GPUSeconds, *price)
		part := func(seconds int64) decimal.Decimal {
			if seconds == l.GPUSeconds {
				return l.Amount
			}
			return currency.Cost(seconds, *price)
		}
		l.BusyAmount = part(l.BusySeconds)
		l.IdleAmount = part(l.BusySeconds + l.IdleSeconds).Sub(l.BusyAmount)
	}
	return l
}

func compareLines(a, b Line) int {
	if order := cmp.Or(a.Month.Compare(b.Month), strings.Compare(a.Team, b.Team), cmp.Compare(a.BookingID, b.BookingID)); order != 0 {
		return order
	}
	if order := cmp.Or(cmp.Compare(a.DisputeID, b.DisputeID), strings.Compare(a.Project, b.Project), strings.Compare(a.Payer, b.Payer),
		strings.Compare(a.Pool, b.Pool), cmp.Or(a.UnitPrice, &decimal.Zero).Cmp(*cmp.Or(b.UnitPrice, &decimal.Zero))); order != 0 {
		return order
	}
	return strings.Compare(a.Key(), b.Key())
}
