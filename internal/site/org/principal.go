package org

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/orgdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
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

// FindPrincipal finds someone by one of their Unix names, or by an email that is not
// unverified, for the input field of that name. The id is zero if there is nobody.
func FindPrincipal(ctx context.Context, q orgdb.DBTX, field, who string) (int64, error) {
	who = strings.TrimSpace(who)
	if err := problem.CheckText(field, who); err != nil {
		return 0, err
	}
	switch rows, err := orgdb.New(q).FindPrincipals(ctx, who); {
	case err != nil || len(rows) == 0:
		return 0, err
	case len(rows) > 1:
		return 0, problem.Field(field, "%q fits several people (%s and %s); give a Unix name", who, rows[0].Name, rows[1].Name)
	default:
		return rows[0].ID, nil
	}
}

// PrincipalSubject names a principal in the audit log. Names can change, and repeat.
func PrincipalSubject(id int64) string { return fmt.Sprintf("principal/%d", id) }
