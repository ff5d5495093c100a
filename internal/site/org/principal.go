package org

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/orgdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/task"
)

// Identity is what an identity provider says of a person.
type Identity struct {
	Issuer, Subject string
	Name, Email     string
	EmailUnverified bool
	// Groups is nil if the provider did not say: then the known ones stay.
	Groups *[]string
}

type auditedPerson struct {
	Name            string   `json:"name"`
	Email           string   `json:"email"`
	EmailUnverified bool     `json:"email_unverified"`
	Groups          []string `json:"groups"`
}

func (p auditedPerson) equal(other auditedPerson) bool {
	return p.Name == other.Name && p.Email == other.Email &&
		p.EmailUnverified == other.EmailUnverified && slices.Equal(p.Groups, other.Groups)
}

// PutPerson creates or updates the person with an issuer and subject, for an
// admin or the system. An email never links two identities; it only lets an
// expected person, who has none yet, arrive.
func PutPerson(ctx context.Context, tx *change.Tx, who Identity) (principalID int64, err error) {
	if err := tx.Actor.RequireAdmin(); err != nil {
		return 0, err
	}
	q := orgdb.New(tx)
	var inserted int64
	row, err := q.LockPerson(ctx, who.Issuer, who.Subject)
	if change.IsMissing(err) {
		if !who.EmailUnverified && who.Email != "" {
			if _, err := q.Arrive(ctx, who.Issuer, who.Subject, who.Email); err != nil {
				return 0, fmt.Errorf("look for an expected person: %w", err)
			}
		}
		if inserted, err = q.InsertPerson(ctx, who.Subject, who.Issuer, tx.Now()); err == nil {
			row, err = q.LockPerson(ctx, who.Issuer, who.Subject)
		}
	}
	if err != nil {
		return 0, fmt.Errorf("lock a person: %w", err)
	}
	before := auditedPerson{row.Name, row.Email, row.EmailUnverified, row.Groups}
	after := auditedPerson{cmp.Or(who.Name, row.Name), who.Email, who.EmailUnverified, row.Groups}
	if who.Groups != nil {
		after.Groups = sortedSet(*who.Groups)
	}
	event := change.Event{Action: "principal.create", Subject: PrincipalSubject(row.ID), After: after}
	if inserted == 0 {
		if after.equal(before) {
			return row.ID, nil
		}
		event.Action, event.Before = "principal.update", before
	}
	err = q.UpdatePerson(ctx, orgdb.UpdatePersonParams{
		ID: row.ID, Name: after.Name, Email: after.Email, EmailUnverified: after.EmailUnverified, Groups: after.Groups,
	})
	if err != nil {
		return 0, fmt.Errorf("store a person: %w", err)
	}
	return row.ID, tx.Audit(ctx, event)
}

// SetAdmin records that the portal's settings make a person an admin, or no longer do.
func SetAdmin(ctx context.Context, tx *change.Tx, principalID int64, admin bool) error {
	if err := tx.Actor.RequireKind(access.System); err != nil {
		return err
	}
	changed, err := orgdb.New(tx).SetAdmin(ctx, admin, principalID)
	if err != nil || changed == 0 {
		return err
	}
	return tx.Audit(ctx, change.Event{Action: "principal.set_admin", Subject: PrincipalSubject(principalID), Before: !admin, After: admin})
}

// BootstrapActor is the one principal that the bootstrap token acts as. The
// first call makes it.
func BootstrapActor(ctx context.Context, db *change.DB) (access.Actor, error) {
	id, err := orgdb.New(db).GetBootstrap(ctx)
	if change.IsMissing(err) {
		err = db.Do(ctx, access.AsSystem(), "principal.create", func(tx *change.Tx) error {
			q := orgdb.New(tx)
			inserted, err := q.InsertBootstrap(ctx, tx.Now())
			if err != nil {
				return err
			}
			if id, err = q.GetBootstrap(ctx); err != nil || inserted == 0 {
				return err
			}
			return tx.Audit(ctx, change.Event{Subject: PrincipalSubject(id), After: access.Bootstrap})
		})
	}
	if err != nil {
		return access.Actor{}, fmt.Errorf("load the bootstrap principal: %w", err)
	}
	return ActorOf(ctx, db, id)
}

// AddServiceAccount makes a principal that is a member of one team. The caller
// checks permission, and audits.
func AddServiceAccount(ctx context.Context, tx *change.Tx, name string, teamID int64) (principalID int64, err error) {
	q := orgdb.New(tx)
	id, err := q.InsertServiceAccount(ctx, name, tx.Now())
	if err == nil {
		_, err = q.PutAddedMember(ctx, teamID, id, false)
	}
	if err != nil {
		return 0, fmt.Errorf("store the service account %s: %w", name, err)
	}
	return id, nil
}

// RetireServiceAccount takes a service account out of its team and frees its
// Unix names. The principal stays, as the owner of its bookings. The caller
// checks permission, and audits.
func RetireServiceAccount(ctx context.Context, tx *change.Tx, principalID int64) error {
	if err := orgdb.New(tx).DeleteAddedMemberships(ctx, principalID); err != nil {
		return fmt.Errorf("remove principal %d from its team: %w", principalID, err)
	}
	return SetUnixUsers(ctx, tx, principalID, nil)
}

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
