package org

import (
	"context"
	"fmt"
	"slices"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/orgdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// Member is a person or service account in a team.
type Member struct {
	// ID is the principal's.
	ID          int64
	Kind        access.Kind
	Name, Email string
	Role        access.Role
	// ByHand is false for someone who is in the team through a group alone.
	ByHand    bool
	UnixUsers []string
}

// Person is someone who has signed in.
type Person struct {
	ID          int64
	Name, Email string
}

// MemberInput adds a person to a team, or changes the role given by hand.
type MemberInput struct {
	Team string
	// Email names the person, who need not have signed in yet. PrincipalID does instead, if it is set.
	Email       string
	PrincipalID int64
	Lead        bool
}

type auditedMember struct {
	PrincipalID int64       `json:"principal_id"`
	Name        string      `json:"name"`
	Role        access.Role `json:"role"`
}

// People lists everyone who has signed in, by name.
func (o *Org) People(ctx context.Context, actor access.Actor) ([]Person, error) {
	if err := actor.RequireViewer(); err != nil {
		return nil, err
	}
	rows, err := orgdb.New(o.db).ListPeople(ctx)
	if err != nil {
		return nil, fmt.Errorf("list people: %w", err)
	}
	people := make([]Person, len(rows))
	for i, row := range rows {
		people[i] = Person(row)
	}
	return people, nil
}

// Members lists a team's leads, then its other people, then its service accounts.
func (o *Org) Members(ctx context.Context, actor access.Actor, teamName string) ([]Member, error) {
	team, err := teamFor(ctx, o.db, actor, teamName)
	if err != nil {
		return nil, err
	}
	rows, err := orgdb.New(o.db).ListMembers(ctx, team.ID)
	if err != nil {
		return nil, fmt.Errorf("list the members of %s: %w", team.Name, err)
	}
	members := make([]Member, len(rows))
	for i, row := range rows {
		members[i] = Member{
			ID: row.ID, Kind: access.Kind(row.Kind), Name: row.Name, Email: row.Email,
			Role: role(row.Lead), ByHand: row.ByHand, UnixUsers: row.UnixUsers,
		}
	}
	return members, nil
}

// AddMember puts a person in a team by hand, for a lead or an admin.
func (o *Org) AddMember(ctx context.Context, actor access.Actor, in MemberInput) error {
	return o.db.Do(ctx, actor, "team.add_member", func(tx *change.Tx) error {
		_, err := PutMember(ctx, tx, in)
		return err
	})
}

// PutMember is AddMember for features that compose it.
func PutMember(ctx context.Context, tx *change.Tx, in MemberInput) (_ change.Outcome, err error) {
	if in.PrincipalID == 0 && in.Email != "" {
		if _, err := LedTeam(ctx, tx, in.Team); err != nil {
			return change.Unchanged, err
		}
		if in.PrincipalID, err = (Mapping{Email: in.Email}).principal(ctx, tx); err != nil {
			return change.Unchanged, err
		}
	}
	team, person, err := teamAndPerson(ctx, tx, in.Team, in.PrincipalID)
	if err != nil {
		return change.Unchanged, err
	}
	q, outcome := orgdb.New(tx), change.Created
	event := change.Event{Action: "team.add_member", Subject: team.subject(), After: auditedMember{person.ID, person.Name, role(in.Lead)}}
	if lead, err := q.AddedAsLead(ctx, team.ID, person.ID); err == nil {
		event.Before, outcome = auditedMember{person.ID, person.Name, role(lead)}, change.Updated
	} else if !change.IsMissing(err) {
		return change.Unchanged, fmt.Errorf("load the membership: %w", err)
	}
	if changed, err := q.PutAddedMember(ctx, team.ID, person.ID, in.Lead); err != nil || changed == 0 {
		return change.Unchanged, err
	}
	return outcome, tx.Audit(ctx, event)
}

// AddedMembers lists the people who were added to a team by hand, and whom an email names.
func AddedMembers(ctx context.Context, q orgdb.DBTX, team Team) ([]MemberInput, error) {
	rows, err := orgdb.New(q).ListAddedByEmail(ctx, team.ID)
	if err != nil {
		return nil, fmt.Errorf("list the members of %s: %w", team.Name, err)
	}
	members := make([]MemberInput, len(rows))
	for i, row := range rows {
		members[i] = MemberInput{Team: team.Name, Email: row.Email, Lead: row.Lead}
	}
	return members, nil
}

// RemoveMember undoes AddMember. What a person has through a group stays.
func (o *Org) RemoveMember(ctx context.Context, actor access.Actor, teamName string, principalID int64) error {
	return o.db.Do(ctx, actor, "team.remove_member", func(tx *change.Tx) error {
		team, person, err := teamAndPerson(ctx, tx, teamName, principalID)
		if err != nil {
			return err
		}
		lead, err := orgdb.New(tx).DeleteAddedMember(ctx, team.ID, person.ID)
		if change.IsMissing(err) {
			why := "A membership that comes from a group ends at the identity provider."
			if slices.Contains(team.OIDCGroups, Everyone) {
				why = "Everyone is a member until an admin takes " + Everyone + " out of the team's groups."
			}
			return problem.New(problem.Conflict, "%s was not added to %s by hand. %s", person.Name, team.Name, why)
		}
		if err != nil {
			return err
		}
		return tx.Audit(ctx, change.Event{Subject: team.subject(), Before: auditedMember{person.ID, person.Name, role(lead)}})
	})
}

// teamAndPerson finds both sides of a membership that the actor may change.
func teamAndPerson(ctx context.Context, tx *change.Tx, teamName string, principalID int64) (Team, Person, error) {
	team, err := LedTeam(ctx, tx, teamName)
	if err != nil {
		return Team{}, Person{}, err
	}
	row, err := orgdb.New(tx).GetPrincipal(ctx, principalID)
	switch {
	case change.IsMissing(err):
		return Team{}, Person{}, problem.Field("person", "is not someone who has signed in")
	case err != nil:
		return Team{}, Person{}, fmt.Errorf("load principal %d: %w", principalID, err)
	case access.Kind(row.Kind) != access.Person:
		return Team{}, Person{}, problem.Field("person", "%s is not a person; a service account stays in its own team until it is revoked", row.Name)
	}
	return team, Person{ID: row.ID, Name: row.Name}, nil
}
