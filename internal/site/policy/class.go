package policy

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/policydb"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/task"
	"github.com/berth-gpu/berth/internal/site/org"
)

// DefaultClass is the class of a request that names none.
const DefaultClass = "standard"

// Class is a priority. The tags are its names in the audit log.
type Class struct {
	ID   int64  `json:"-"`
	Name string `json:"name"`
	// Rank orders classes; higher goes first.
	Rank        int             `json:"rank"`
	PriceFactor decimal.Decimal `json:"price_factor"`
	// Longest is the longest duration; zero for any.
	Longest time.Duration `json:"longest_duration"`
	// Promise is false for a class that only borrows.
	Promise   bool `json:"promise"`
	Overtakes bool `json:"overtakes"`
	// OpenEnded classes are for services that are always on.
	OpenEnded bool `json:"open_ended"`
	// Exempt classes are never reclaimed for being idle.
	Exempt bool `json:"exempt_from_reclaim"`
	// Restricted classes are only for TeamIDs.
	Restricted bool    `json:"restricted"`
	TeamIDs    []int64 `json:"team_ids"`
}

// ToPlanner is the class as the planner knows it.
func (c Class) ToPlanner() planner.Class {
	return planner.Class{Rank: c.Rank, NoPromise: !c.Promise, Overtakes: c.Overtakes, AlwaysOn: c.OpenEnded}
}

// OpenTo reports whether a team may book in the class.
func (c Class) OpenTo(teamID int64) bool {
	return !c.Restricted || slices.Contains(c.TeamIDs, teamID)
}

// ListClasses lists the classes, highest rank first.
func ListClasses(ctx context.Context, q policydb.DBTX) ([]Class, error) {
	rows, err := policydb.New(q).ListClasses(ctx)
	if err != nil {
		return nil, fmt.Errorf("list classes: %w", err)
	}
	classes := make([]Class, len(rows))
	for i, row := range rows {
		c := row.Class
		classes[i] = Class{
			ID: c.ID, Name: c.Name, Rank: c.Rank, Promise: c.Promise, Overtakes: c.Overtakes,
			OpenEnded: c.OpenEnded, Restricted: c.Restricted, TeamIDs: row.TeamIDs,
			PriceFactor: c.PriceFactor, Longest: time.Duration(c.LongestS) * time.Second, Exempt: c.Exempt,
		}
	}
	return classes, nil
}

// FindClass finds a class by its name, in any letter case. The empty name is the default class.
func FindClass(ctx context.Context, q policydb.DBTX, name string) (Class, error) {
	classes, err := ListClasses(ctx, q)
	if err != nil {
		return Class{}, err
	}
	name = cmp.Or(strings.TrimSpace(name), DefaultClass)
	var names []string
	for _, class := range classes {
		if strings.EqualFold(class.Name, name) {
			return class, nil
		}
		names = append(names, class.Name)
	}
	return Class{}, problem.Field("class", "there is no class %q; try %s", name, strings.Join(names, ", "))
}

// ClassInput names a class and what shall change in it. Nil leaves a value
// alone, or in a new class as it is in the default class.
type ClassInput struct {
	Name string
	Rank *int
	// A Longest of "open" is none.
	PriceFactor, Longest                              *string
	Promise, Overtakes, OpenEnded, Exempt, Restricted *bool
	// Teams restricts the class to those named, unless Restricted says otherwise.
	Teams *[]string
}

// PutClass creates or updates a class. Bookings that it would now refuse stand.
func PutClass(ctx context.Context, tx *change.Tx, in ClassInput) (change.Outcome, error) {
	if err := cmp.Or(tx.Actor.RequireAdmin(), problem.CheckName("name", in.Name)); err != nil {
		return change.Unchanged, err
	}
	outcome := change.Updated
	before, err := FindClass(ctx, tx, in.Name)
	if problem.Is(err, problem.Invalid) {
		before, err = FindClass(ctx, tx, DefaultClass)
		before.ID, before.Name, outcome = 0, in.Name, change.Created
	}
	if err != nil {
		return change.Unchanged, err
	}
	after, err := in.applyTo(ctx, tx, before)
	if err != nil || outcome == change.Updated && reflect.DeepEqual(after, before) {
		return change.Unchanged, err
	}
	if err := storeClass(ctx, tx, before, after); err != nil {
		return change.Unchanged, err
	}
	event := change.Event{Action: "class.put", Subject: "class/" + after.Name, After: after}
	if outcome == change.Updated {
		event.Before = before
	}
	return outcome, tx.Audit(ctx, event)
}

func (in ClassInput) applyTo(ctx context.Context, tx *change.Tx, c Class) (_ Class, err error) {
	c.Rank, c.Promise, c.Overtakes = *cmp.Or(in.Rank, &c.Rank), *cmp.Or(in.Promise, &c.Promise), *cmp.Or(in.Overtakes, &c.Overtakes)
	c.OpenEnded, c.Exempt = *cmp.Or(in.OpenEnded, &c.OpenEnded), *cmp.Or(in.Exempt, &c.Exempt)
	c.Restricted = *cmp.Or(in.Restricted, new(c.Restricted || in.Teams != nil))
	if in.Teams != nil {
		if c.TeamIDs, err = teamIDs(ctx, tx, *in.Teams); err != nil {
			return c, err
		}
	}
	if in.PriceFactor != nil {
		factor, err := money.ParseAmount(*in.PriceFactor)
		if err != nil {
			return c, problem.Field("price_factor", "%v", err)
		}
		if !factor.Equal(c.PriceFactor) {
			c.PriceFactor = factor
		}
	}
	longest := int64(c.Longest / time.Second)
	if err := org.SetSeconds(&longest, "longest_duration", in.Longest, period.Open); err != nil {
		return c, err
	}
	c.Longest = time.Duration(longest) * time.Second
	if !c.Promise && (c.Overtakes || c.OpenEnded) {
		return c, problem.Field("promise", "a class that gets no promise cannot overtake or be open-ended")
	}
	return c, problem.CheckCount("rank", c.Rank, 0)
}

func storeClass(ctx context.Context, tx *change.Tx, before, c Class) error {
	q := policydb.New(tx)
	if before.Promise != c.Promise {
		if inUse, err := q.ClassInUse(ctx, c.ID); err != nil {
			return fmt.Errorf("look for the class's bookings: %w", err)
		} else if inUse {
			return problem.Field("promise", "cannot change while bookings of the class %s wait or run; make a new class instead", c.Name)
		}
	}
	id, err := q.PutClass(ctx, policydb.PutClassParams{
		Name: c.Name, Rank: c.Rank, PriceFactor: c.PriceFactor, LongestS: int64(c.Longest / time.Second), Promise: c.Promise,
		Overtakes: c.Overtakes, OpenEnded: c.OpenEnded, Exempt: c.Exempt, Restricted: c.Restricted,
	})
	if err != nil {
		return fmt.Errorf("store the class: %w", err)
	}
	if err := q.SetGrants(ctx, id, c.TeamIDs); err != nil {
		return fmt.Errorf("store the class's teams: %w", err)
	}
	return tx.Enqueue(ctx, task.Replan{}, time.Time{})
}
