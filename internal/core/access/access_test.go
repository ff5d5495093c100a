package access_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth-gpu/berth/internal/core/access"
)

func TestEachRoleIsAdmittedToWhatItShouldBeAndNoMore(t *testing.T) {
	t.Parallel()
	const own, other = 1, 2
	in := func(role access.Role, teamID int64) access.Actor {
		return access.Actor{Kind: access.Person, Teams: []access.Membership{{TeamID: teamID, Role: role}}}
	}
	for name, c := range map[string]struct {
		actor access.Actor
		want  []string
	}{
		"nobody, whatever they claim": {access.Actor{Admin: true}, nil},
		"a node":                      {access.Actor{Kind: access.Node}, []string{"node"}},
		"an outsider":                 {in(access.Member, other), []string{"viewer"}},
		"another team's lead":         {in(access.Lead, other), []string{"viewer", "planner"}},
		"a member":                    {in(access.Member, own), []string{"viewer", "insider", "member"}},
		"a lead":                      {in(access.Lead, own), []string{"viewer", "insider", "member", "lead", "planner"}},
		"an auditor":                  {access.Actor{Kind: access.Person, Auditor: true}, []string{"viewer", "insider", "planner", "overseer"}},
		"an admin":                    {access.Actor{Kind: access.Person, Admin: true}, []string{"viewer", "insider", "member", "lead", "planner", "overseer", "admin"}},
	} {
		var admitted []string
		for as, err := range map[string]error{
			"viewer": c.actor.RequireViewer(), "insider": c.actor.RequireInsider(own, "vision"), "member": c.actor.RequireMember(own, "vision"),
			"lead": c.actor.RequireLead(own, "vision"), "planner": c.actor.RequirePlanner(), "overseer": c.actor.RequireOverseer(),
			"admin": c.actor.RequireAdmin(), "node": c.actor.RequireKind(access.Node),
		} {
			if err == nil {
				admitted = append(admitted, as)
			}
		}
		assert.ElementsMatch(t, c.want, admitted, name)
	}
}
