package policy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-gpu/berth/db/policydb"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// DefaultClass is the class of a request that names none.
const DefaultClass = "standard"

// Class is a priority.
type Class struct {
	ID   int64
	Name string
	// Rank orders classes; higher goes first.
	Rank int
	// Promise is false for a class that only borrows.
	Promise, Overtakes, OpenEnded bool
	// Restricted classes are only for TeamIDs.
	Restricted bool
	TeamIDs    []int64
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
