// Package access says who is acting and what they may do.
package access

import (
	"slices"
	"time"

	"github.com/berth-gpu/berth/internal/core/problem"
)

// Kind is the sort of actor.
type Kind string

// The zero Kind is nobody, who may do nothing.
const (
	Person         Kind = "person"
	ServiceAccount Kind = "service_account"
	Bootstrap      Kind = "bootstrap"
	Node           Kind = "node"
	JoinToken      Kind = "join_token"
	System         Kind = "system"
)

// Role is a principal's standing in a team.
type Role string

// A lead may do all that a member may.
const (
	Member Role = "member"
	Lead   Role = "lead"
)

// Membership is one team of an actor.
type Membership struct {
	TeamID int64
	Team   string
	Role   Role
}

// Actor is whoever calls an operation.
type Actor struct {
	Kind Kind
	// ID is that of the principal, the node or the join token, as Kind says.
	ID    int64
	Name  string
	Admin bool
	// Auditor may read every team's records, and change no more than any other person.
	Auditor bool
	// Scope narrows what a token may change. It is empty where there is no token.
	Scope Scope
	// Teams has the default team first.
	Teams []Membership
	// Zone is the actor's own time zone, or else the organisation's.
	Zone *time.Location
}

// AsSystem is the actor of background jobs.
func AsSystem() Actor {
	return Actor{Kind: System, Name: "Berth", Admin: true, Zone: time.UTC}
}

// IsPrincipal reports whether a can own bookings.
func (a Actor) IsPrincipal() bool {
	return a.Kind == Person || a.Kind == ServiceAccount || a.Kind == Bootstrap
}

// Oversees reports whether a may read everything.
func (a Actor) Oversees() bool { return a.Admin || a.Auditor }

// Plans reports whether a may read capacity planning, as those may who oversee or who lead any team.
func (a Actor) Plans() bool {
	return a.Oversees() || slices.ContainsFunc(a.Teams, func(m Membership) bool { return m.Role == Lead })
}

// Sees reports whether a may see a team's money and processes.
func (a Actor) Sees(teamID int64) bool { return a.Auditor || a.In(teamID) }

// In reports whether a may act for a team.
func (a Actor) In(teamID int64) bool {
	return a.Admin || a.role(teamID) != ""
}

// Leads reports whether a may manage a team.
func (a Actor) Leads(teamID int64) bool {
	return a.Admin || a.role(teamID) == Lead
}

// TeamIDs lists a's own teams, for filtering queries. It is never nil.
func (a Actor) TeamIDs() []int64 {
	ids := make([]int64, len(a.Teams))
	for i, m := range a.Teams {
		ids[i] = m.TeamID
	}
	return ids
}

func (a Actor) role(teamID int64) Role {
	for _, m := range a.Teams {
		if m.TeamID == teamID {
			return m.Role
		}
	}
	return ""
}

// RequireViewer admits everyone who is signed in: all may see who holds what.
func (a Actor) RequireViewer() error {
	return a.require(a.IsPrincipal() || a.Kind == System, "This token is only for a node's agent.")
}

// RequireAdmin admits admins.
func (a Actor) RequireAdmin() error {
	return a.require(a.Admin, "Only an admin may do this.")
}

// RequireOverseer admits admins and auditors, for reading.
func (a Actor) RequireOverseer() error {
	return a.require(a.Oversees(), "Only an admin or an auditor may see this.")
}

// RequirePlanner admits leads, admins and auditors, for reading.
func (a Actor) RequirePlanner() error {
	return a.require(a.Plans(), "Only a lead, an admin or an auditor may see this.")
}

// RequireInsider admits a team's own people, admins and auditors, for reading.
func (a Actor) RequireInsider(teamID int64, team string) error {
	return a.require(a.Sees(teamID), "Only members of the team "+team+" may see this.")
}

// RequireMember admits a team's own people, and admins.
func (a Actor) RequireMember(teamID int64, team string) error {
	return a.require(a.In(teamID), "Only members of the team "+team+" may do this.")
}

// RequireLead admits a team's leads, and admins.
func (a Actor) RequireLead(teamID int64, team string) error {
	return a.require(a.Leads(teamID), "Only a lead of the team "+team+" may do this.")
}

// RequireKind admits one kind of actor, and no admin in its place.
func (a Actor) RequireKind(kind Kind) error {
	return a.require(a.Kind == kind, "This takes a token of another kind: "+string(kind)+".")
}

func (a Actor) require(allowed bool, denial string) error {
	switch {
	case a.Kind == "":
		return problem.New(problem.Unauthenticated, "Sign in, or send a bearer token.")
	case !allowed:
		return problem.New(problem.Forbidden, "%s", denial)
	}
	return nil
}
