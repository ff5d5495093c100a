// Package people looks after those who have signed in: it lists them, disables
// a leaver, and warns owners of what is about to expire.
package people

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/peopledb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// People has the operations on people.
type People struct {
	db *change.DB
}

// New makes a People.
func New(db *change.DB) *People { return &People{db: db} }

// Person is someone whom the portal knows, with what disabling them would touch.
type Person struct {
	ID          int64
	Name, Email string
	// Admin is as of their last request.
	Admin                  bool
	SignedInAt, DisabledAt *time.Time
	Teams                  []string
	// These count what has not ended.
	Tokens, Bookings, ServiceAccounts int64
}

// Filter picks people.
type Filter struct {
	// Search is a part of a name or an email.
	Search       string
	OnlyDisabled bool
}

// List returns up to limit people by name, after the first skip. If there are more, next is the skip for them.
func (p *People) List(ctx context.Context, actor access.Actor, filter Filter, skip int64, limit int) (page []Person, next int64, err error) {
	if err := p.db.Check(ctx, actor, "person.list", actor.RequireOverseer()); err != nil {
		return nil, 0, err
	}
	if err := problem.CheckText("q", filter.Search); err != nil {
		return nil, 0, err
	}
	rows, err := peopledb.New(p.db).ListPeople(ctx, peopledb.ListPeopleParams{
		Now: p.db.Now(), Search: strings.TrimSpace(filter.Search), OnlyDisabled: filter.OnlyDisabled, Skip: skip, RowLimit: int64(limit) + 1,
	})
	if err != nil {
		return nil, 0, fmt.Errorf("list people: %w", err)
	}
	if len(rows) > limit {
		rows, next = rows[:limit], skip+int64(limit)
	}
	for _, row := range rows {
		page = append(page, Person(row))
	}
	return page, next, nil
}
