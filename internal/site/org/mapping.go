package org

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/orgdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/task"
)

const maxMappings = 1000

// Mapping gives a Unix name to a person.
type Mapping struct {
	UnixUser string
	// Email names the person, who need not have signed in yet. PrincipalID does instead, if it is set.
	Email       string
	PrincipalID int64
	// Team, if given, is one that the person is added to. A lead must give it for someone who is new.
	Team string
}

// MapUnixUsers gives Unix names to people, all or none, and has their use
// attributed again. An admin may map any free name. A lead may map one to a
// member of their team, but not to themselves.
func (o *Org) MapUnixUsers(ctx context.Context, actor access.Actor, mappings []Mapping) error {
	return o.db.Do(ctx, actor, "principal.map_unix_users", func(tx *change.Tx) error {
		if err := actor.RequireViewer(); err != nil {
			return err
		}
		if len(mappings) == 0 || len(mappings) > maxMappings {
			return problem.Field("mappings", "must have from 1 to %d entries", maxMappings)
		}
		for i, m := range mappings {
			if err := mapUnixUser(ctx, tx, m); problem.Is(err, problem.Invalid) {
				return problem.Field(fmt.Sprintf("mappings[%d].%s", i, problem.From(err).Field), "%s", problem.From(err).Message)
			} else if err != nil {
				return err
			}
		}
		return nil
	})
}

func mapUnixUser(ctx context.Context, tx *change.Tx, m Mapping) error {
	q := orgdb.New(tx)
	id, err := m.principal(ctx, tx)
	if err != nil {
		return err
	}
	if err := m.addToTeam(ctx, tx, id); err != nil {
		return err
	}
	if err := requireGuardian(ctx, tx, id); err != nil {
		return err
	}
	before, err := q.ListUnixUsers(ctx, id)
	if err != nil {
		return fmt.Errorf("list Unix names: %w", err)
	}
	name := strings.TrimSpace(m.UnixUser)
	if err := claimUnixUser(ctx, q, name, id); err != nil {
		return problem.About("unix_user", err)
	}
	if err := q.PinUnixUser(ctx, name); err != nil {
		return fmt.Errorf("store the Unix name: %w", err)
	}
	return unixUsersChanged(ctx, tx, id, before, append(slices.Clone(before), name))
}

func (m Mapping) principal(ctx context.Context, tx *change.Tx) (int64, error) {
	q := orgdb.New(tx)
	if m.PrincipalID != 0 {
		row, err := q.GetPrincipal(ctx, m.PrincipalID)
		if change.IsMissing(err) || err == nil && access.Kind(row.Kind) != access.Person {
			err = problem.Field("principal_id", "there is no such person")
		}
		return m.PrincipalID, err
	}
	email := strings.TrimSpace(m.Email)
	if local, domain, _ := strings.Cut(email, "@"); local == "" || domain == "" {
		return 0, problem.Field("email", "must be an email address, not %.70q", email)
	}
	id, err := FindPrincipal(ctx, tx, "email", email)
	if id != 0 || err != nil {
		return id, err
	}
	if id, err = q.ExpectPerson(ctx, email, email, tx.Now()); err != nil {
		return 0, fmt.Errorf("store an expected person: %w", err)
	}
	return id, tx.Audit(ctx, change.Event{Action: "principal.create", Subject: PrincipalSubject(id), After: auditedPerson{Name: email, Email: email}})
}

func (m Mapping) addToTeam(ctx context.Context, tx *change.Tx, principalID int64) error {
	if m.Team == "" {
		return nil
	}
	team, err := FindTeam(ctx, tx, m.Team)
	if err != nil {
		return err
	}
	person, err := ActorOf(ctx, tx, principalID)
	if err := cmp.Or(err, tx.Actor.RequireLead(team.ID, team.Name)); err != nil || slices.Contains(person.TeamIDs(), team.ID) {
		return err
	}
	if _, err := orgdb.New(tx).PutAddedMember(ctx, team.ID, principalID, false); err != nil {
		return fmt.Errorf("add a member: %w", err)
	}
	return tx.Audit(ctx, change.Event{Action: "team.add_member", Subject: team.subject(), After: PrincipalSubject(principalID)})
}

// requireGuardian admits those who may say what someone's Unix names are.
func requireGuardian(ctx context.Context, tx *change.Tx, principalID int64) error {
	person, err := ActorOf(ctx, tx, principalID)
	switch {
	case err != nil || tx.Actor.Admin:
		return err
	case principalID == tx.Actor.ID:
		return problem.New(problem.Forbidden, "Nobody may declare their own Unix names. Ask an admin, or another lead.")
	case !slices.ContainsFunc(person.TeamIDs(), tx.Actor.Leads):
		return problem.New(problem.Forbidden, "Only an admin, or a lead of one of their teams, may change the Unix names of %s.", person.Name)
	}
	return nil
}

// UnmapUnixUser takes a Unix name from its owner, and has its use attributed again.
func (o *Org) UnmapUnixUser(ctx context.Context, actor access.Actor, name string) error {
	return o.db.Do(ctx, actor, "principal.unmap_unix_user", func(tx *change.Tx) error {
		if err := cmp.Or(actor.RequireViewer(), problem.CheckText("unix_user", name)); err != nil {
			return err
		}
		id, err := orgdb.New(tx).DeleteUnixUser(ctx, name)
		if change.IsMissing(err) {
			return problem.New(problem.NotFound, "The Unix name %.70q belongs to nobody.", name)
		} else if err != nil {
			return fmt.Errorf("free the Unix name: %w", err)
		}
		if err := requireGuardian(ctx, tx, id); err != nil {
			return err
		}
		if err := tx.Enqueue(ctx, task.Reattribute{UnixUsers: []string{name}}, time.Time{}); err != nil {
			return err
		}
		return tx.Audit(ctx, change.Event{Subject: PrincipalSubject(id), Before: name})
	})
}
