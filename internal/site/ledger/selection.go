package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/ledgerdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
)

// Selection picks lines. A zero id picks all.
type Selection struct {
	// First and Last are both included. With a booking they do not count.
	First, Last       period.Month
	TeamID, BookingID int64
}

// scope is a Selection as the queries take it, cut to what an actor may see.
type scope struct {
	open, closed []time.Time
	allTeams     bool
	teamIDs      []int64
}

func (b Books) scopeOf(ctx context.Context, q *ledgerdb.Queries, actor access.Actor, which Selection) (scope, error) {
	months, err := which.months(ctx, q)
	if err != nil || which.TeamID != 0 && !actor.Sees(which.TeamID) {
		return scope{}, err
	}
	in := scope{allTeams: actor.Oversees(), teamIDs: actor.TeamIDs()}
	if which.TeamID != 0 {
		in = scope{teamIDs: []int64{which.TeamID}}
	}
	for _, month := range months {
		in.add(b, month)
	}
	return in, nil
}

func (s *scope) add(b Books, month period.Month) {
	if b.Closed(month) != nil {
		s.closed = append(s.closed, month.First())
	} else {
		s.open = append(s.open, month.First())
	}
}

// months also narrows a booking's selection to its team.
func (s *Selection) months(ctx context.Context, q *ledgerdb.Queries) (months []period.Month, err error) {
	if s.BookingID == 0 {
		for month := s.First; month.Compare(s.Last) <= 0; month = month.Add(1) {
			months = append(months, month)
		}
		return months, nil
	}
	rows, err := q.BookingMonths(ctx, s.BookingID)
	if err != nil {
		return nil, fmt.Errorf("find the booking's months: %w", err)
	}
	for _, row := range rows {
		months, s.TeamID = append(months, period.MonthOf(row.Month, time.UTC)), row.TeamID
	}
	return months, nil
}
