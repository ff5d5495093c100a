package policy

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/policydb"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
)

// Access is whom a pool is kept for. An empty list keeps it for nobody in particular.
type Access struct {
	TeamIDs  []int64 `json:"team_ids"`
	ClassIDs []int64 `json:"class_ids"`
}

// AdmitsTeam reports whether the pool is open to a team.
func (a Access) AdmitsTeam(id int64) bool {
	return len(a.TeamIDs) == 0 || slices.Contains(a.TeamIDs, id)
}

// AdmitsClass reports whether the pool is open to a class.
func (a Access) AdmitsClass(id int64) bool {
	return len(a.ClassIDs) == 0 || slices.Contains(a.ClassIDs, id)
}

// LoadAccess says whom a pool is kept for.
func LoadAccess(ctx context.Context, q policydb.DBTX, poolID int64) (Access, error) {
	row, err := policydb.New(q).PoolAccess(ctx, poolID)
	if err != nil {
		return Access{}, fmt.Errorf("load who may use the pool: %w", err)
	}
	return Access(row), nil
}

// RequireAccess denies a team or a class that a pool is not for, and a class that the team has not been granted.
func RequireAccess(ctx context.Context, q policydb.DBTX, pool fleet.Pool, team org.Team, class Class) error {
	switch kept, err := LoadAccess(ctx, q, pool.ID); {
	case err != nil:
		return err
	case !class.OpenTo(team.ID):
		return problem.New(problem.Forbidden, "The class %s has not been granted to the team %s.", class.Name, team.Name)
	case !kept.AdmitsTeam(team.ID):
		return problem.New(problem.Forbidden, "The pool %s is kept for other teams than %s.", pool.Name, team.Name)
	case !kept.AdmitsClass(class.ID):
		return problem.New(problem.Forbidden, "The pool %s is kept for other classes than %s.", pool.Name, class.Name)
	}
	return nil
}

// PutAccess keeps a pool for some teams or classes. Nil leaves a list alone. Bookings that exist stand.
func PutAccess(ctx context.Context, tx *change.Tx, pool fleet.Pool, teams, classes *[]string) (change.Outcome, error) {
	if err := tx.Actor.RequireAdmin(); err != nil {
		return change.Unchanged, err
	}
	before, err := LoadAccess(ctx, tx, pool.ID)
	after := before
	if teams != nil && err == nil {
		after.TeamIDs, err = teamIDs(ctx, tx, *teams)
	}
	if classes != nil && err == nil {
		after.ClassIDs, err = classIDs(ctx, tx, *classes)
	}
	if err != nil || reflect.DeepEqual(after, before) {
		return change.Unchanged, err
	}
	q := policydb.New(tx)
	if err := q.SetPoolTeams(ctx, pool.ID, after.TeamIDs); err != nil {
		return change.Unchanged, fmt.Errorf("store the pool's teams: %w", err)
	}
	if err := q.SetPoolClasses(ctx, pool.ID, after.ClassIDs); err != nil {
		return change.Unchanged, fmt.Errorf("store the pool's classes: %w", err)
	}
	return change.Updated, tx.Audit(ctx, change.Event{Action: "pool.keep", Subject: "pool/" + pool.Name, Before: before, After: after})
}

func teamIDs(ctx context.Context, tx *change.Tx, names []string) ([]int64, error) {
	return idsOf("teams", names, func(name string) (int64, error) {
		team, err := org.FindTeam(ctx, tx, name)
		return team.ID, err
	})
}

func classIDs(ctx context.Context, tx *change.Tx, names []string) ([]int64, error) {
	return idsOf("classes", names, func(name string) (int64, error) {
		class, err := FindClass(ctx, tx, name)
		return class.ID, err
	})
}

// idsOf looks up the names in an input field. The result is sorted, and never nil.
func idsOf(field string, names []string, find func(name string) (int64, error)) ([]int64, error) {
	ids := []int64{}
	for _, name := range names {
		id, err := find(name)
		if err != nil {
			return nil, problem.About(field, err)
		}
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}
