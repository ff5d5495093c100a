package org

import (
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/orgdb"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// NoteSignIn records that the provider has just vouched for a person, and refuses one who is disabled.
func NoteSignIn(ctx context.Context, tx *change.Tx, personID int64) error {
	switch noted, err := orgdb.New(tx).NoteSignIn(ctx, tx.Now(), personID); {
	case err != nil:
		return fmt.Errorf("note a sign-in: %w", err)
	case noted == 0:
		return problem.New(problem.Forbidden, "An admin has disabled the account of person %d in this portal. Ask an admin to enable it.", personID)
	}
	return nil
}

// IsDisabled reports whether an admin has disabled a person.
func IsDisabled(ctx context.Context, q orgdb.DBTX, personID int64) (bool, error) {
	disabled, err := orgdb.New(q).IsDisabled(ctx, personID)
	if err != nil {
		return false, fmt.Errorf("load person %d: %w", personID, err)
	}
	return disabled, nil
}

// SetDisabled disables or enables a person, and reports whether that changed anything.
// The caller checks permission, and audits.
func SetDisabled(ctx context.Context, tx *change.Tx, personID int64, disabled bool) (name string, changed bool, err error) {
	q := orgdb.New(tx)
	row, err := q.LockStanding(ctx, personID)
	switch {
	case change.IsMissing(err):
		return "", false, problem.New(problem.NotFound, "There is no person %d.", personID)
	case err != nil:
		return "", false, fmt.Errorf("lock person %d: %w", personID, err)
	case disabled == (row.DisabledAt != nil):
		return row.Name, false, nil
	}
	var at *time.Time
	if disabled {
		at = new(tx.Now())
	}
	return row.Name, true, q.SetDisabled(ctx, personID, at)
}

// FirstLead is the lead of a team whom the portal has known longest, and who is not disabled. Its id is zero if there is none.
func FirstLead(ctx context.Context, q orgdb.DBTX, teamID int64) (Person, error) {
	row, err := orgdb.New(q).FirstLead(ctx, teamID)
	if err != nil && !change.IsMissing(err) {
		return Person{}, fmt.Errorf("find a lead of team %d: %w", teamID, err)
	}
	return Person{ID: row.ID, Name: row.Name}, nil
}
