package org

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/orgdb"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/task"
)

const maxUnixUsers = 100

// Wider than useradd's rule, since directories give names such as CORP\ada and ada@corp.example.
var unixUserPattern = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN._@\\+$-]{0,127}$`)

// SetUnixUsers replaces those of a principal's Unix names that were not mapped by hand. One that is someone else's is
// a conflict, after which the caller must roll back. The caller checks permission.
func SetUnixUsers(ctx context.Context, tx *change.Tx, principalID int64, names []string) error {
	names = sortedSet(names)
	if len(names) > maxUnixUsers {
		return problem.Field("unix_users", "has more than %d names", maxUnixUsers)
	}
	q := orgdb.New(tx)
	before, err := q.ListUnixUsers(ctx, principalID)
	if err != nil || slices.Equal(sortedSet(before), names) {
		return err
	}
	for _, name := range names {
		if err := claimUnixUser(ctx, q, name, principalID); err != nil {
			return err
		}
	}
	if err := q.DeleteOtherUnixUsers(ctx, principalID, names); err != nil {
		return fmt.Errorf("free Unix names: %w", err)
	}
	after, err := q.ListUnixUsers(ctx, principalID)
	if err != nil {
		return fmt.Errorf("list Unix names: %w", err)
	}
	return unixUsersChanged(ctx, tx, principalID, before, after)
}

// unixUsersChanged audits a change, and has the use under new names attributed
// again. A name that is only given up keeps its past, or else revoking an
// account would take its use off its team's bill.
func unixUsersChanged(ctx context.Context, tx *change.Tx, principalID int64, before, after []string) error {
	if before, after = sortedSet(before), sortedSet(after); slices.Equal(before, after) {
		return nil
	}
	if gained := slices.DeleteFunc(slices.Clone(after), func(name string) bool { return slices.Contains(before, name) }); len(gained) > 0 {
		if err := tx.Enqueue(ctx, task.Reattribute{UnixUsers: gained}, time.Time{}); err != nil {
			return err
		}
	}
	return tx.Audit(ctx, change.Event{Action: "principal.set_unix_users", Subject: PrincipalSubject(principalID), Before: before, After: after})
}

func claimUnixUser(ctx context.Context, q *orgdb.Queries, name string, principalID int64) error {
	if !unixUserPattern.MatchString(name) {
		return problem.Field("unix_users", "%.70q is not a Unix user name", name)
	}
	if name == "root" {
		return problem.Field("unix_users", "root is nobody's: containers of all users run as it")
	}
	ownerID, err := q.ClaimUnixUser(ctx, name, principalID)
	if err != nil || ownerID == principalID {
		return err
	}
	owner, err := q.GetPrincipal(ctx, ownerID)
	if err != nil {
		return fmt.Errorf("load principal %d: %w", ownerID, err)
	}
	return &problem.Error{
		Code: problem.Conflict, Field: "unix_users",
		Message: fmt.Sprintf("the Unix name %q already belongs to %s", name, owner.Name),
	}
}

// Owner is the principal that a Unix name belongs to.
type Owner struct {
	ID   int64
	Name string
	// TeamID is its default team's, or zero.
	TeamID int64
}

// Owners looks up Unix names. Those that are not mapped are absent.
func Owners(ctx context.Context, q orgdb.DBTX, unixUsers []string) (map[string]Owner, error) {
	owners := map[string]Owner{}
	if len(unixUsers) == 0 {
		return owners, nil
	}
	rows, err := orgdb.New(q).UnixOwners(ctx, sortedSet(unixUsers))
	if err != nil {
		return nil, fmt.Errorf("look up Unix names: %w", err)
	}
	for _, row := range rows {
		owners[row.UnixUser] = Owner{ID: row.ID, Name: row.Name, TeamID: row.TeamID}
	}
	return owners, nil
}
