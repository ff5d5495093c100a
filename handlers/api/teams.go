package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/org"
)

func (a *api) teamRoutes() {
	handle(a, route{method: http.MethodGet, path: "/teams", id: "list-teams", summary: "List teams"}, onList(a.Org.Teams, teamOut))
	handle(a, route{method: http.MethodPost, path: "/teams", id: "create-team", summary: "Make a team", status: http.StatusCreated}, a.createTeam)
	handle(a, route{method: http.MethodGet, path: "/teams/{team}", id: "get-team", summary: "Get a team"}, a.getTeam)
	handle(a, route{method: http.MethodPatch, path: "/teams/{team}", id: "edit-team", summary: "Change a team's cost centre, groups, weight or budget"}, a.editTeam)
	handle(a, route{method: http.MethodGet, path: "/teams/{team}/members", id: "list-members", summary: "List a team's members, leads first"}, a.listMembers)
	handle(a, route{method: http.MethodPut, path: "/teams/{team}/members", id: "set-member", summary: "Add a member by hand, or change their role"}, a.putMember)
	handle(a, route{method: http.MethodDelete, path: "/teams/{team}/members/{id}", id: "remove-member", summary: "Remove a member who was added by hand"}, a.removeMember)
	handle(a, route{method: http.MethodGet, path: "/teams/{team}/projects", id: "list-projects", summary: "List a team's projects, open ones first"}, a.listProjects)
	handle(a, route{method: http.MethodPut, path: "/teams/{team}/projects", id: "set-project", summary: "List, close or reopen a project"}, a.putProject)
	handle(a, route{method: http.MethodDelete, path: "/teams/{team}/projects", id: "remove-project", summary: "Take a project off the list"}, a.removeProject)
}

// ByTeam is the part of a path that names a team.
type ByTeam struct {
	Team string `path:"team"`
}

func (a *api) createTeam(ctx context.Context, actor access.Actor, in *struct{ Body wire.TeamRequest }) (wire.Team, error) {
	team, err := a.Org.CreateTeam(ctx, actor, teamIn(in.Body.Name, in.Body.TeamEdit))
	return teamOut(team), err
}

func (a *api) getTeam(ctx context.Context, actor access.Actor, in *ByTeam) (wire.Team, error) {
	team, err := a.Org.Team(ctx, actor, in.Team)
	return teamOut(team), err
}

func (a *api) editTeam(ctx context.Context, actor access.Actor, in *struct {
	ByTeam
	Body wire.TeamEdit
},
) (wire.Team, error) {
	team, err := a.Org.UpdateTeam(ctx, actor, teamIn(in.Team, in.Body))
	return teamOut(team), err
}

func teamIn(name string, e wire.TeamEdit) org.TeamInput {
	return org.TeamInput{
		Name: strings.TrimSpace(name), CostCenter: e.CostCenter, OIDCGroups: e.OIDCGroups, OIDCLeadGroups: e.OIDCLeadGroups,
		Weight: e.Weight, MonthlyBudget: e.MonthlyBudget, HardBudget: e.HardBudget,
	}
}

func teamOut(t org.Team) wire.Team {
	out := wire.Team{
		Name: t.Name, CostCenter: t.CostCenter, OIDCGroups: t.OIDCGroups, OIDCLeadGroups: t.OIDCLeadGroups,
		Weight: t.Weight.String(), HardBudget: t.HardBudget,
	}
	if t.MonthlyBudget != nil {
		out.MonthlyBudget = new(t.MonthlyBudget.String())
	}
	return out
}

func (a *api) listMembers(ctx context.Context, actor access.Actor, in *struct {
	ByTeam
	Paging
},
) (wire.List[wire.Member], error) {
	members, err := a.Org.Members(ctx, actor, in.Team)
	if err != nil {
		return wire.List[wire.Member]{}, err
	}
	return pageOf(members, in.Paging, func(m org.Member) wire.Member {
		return wire.Member{ID: idOut(m.ID), Kind: string(m.Kind), Name: m.Name, Email: m.Email, Role: string(m.Role), ByHand: m.ByHand, UnixUsers: m.UnixUsers}
	})
}

func (a *api) putMember(ctx context.Context, actor access.Actor, in *struct {
	ByTeam
	Body wire.MemberRequest
},
) (Done, error) {
	return Done{}, a.Org.AddMember(ctx, actor, org.MemberInput{Team: in.Team, Email: in.Body.Email, Lead: in.Body.Lead})
}

func (a *api) removeMember(ctx context.Context, actor access.Actor, in *struct {
	ByTeam
	ByID
},
) (Done, error) {
	id, err := in.parse("member")
	if err != nil {
		return Done{}, err
	}
	return Done{}, a.Org.RemoveMember(ctx, actor, in.Team, id)
}

func (a *api) listProjects(ctx context.Context, actor access.Actor, in *struct {
	ByTeam
	Paging
},
) (wire.List[wire.Project], error) {
	projects, err := a.Org.Projects(ctx, actor, in.Team)
	if err != nil {
		return wire.List[wire.Project]{}, err
	}
	return pageOf(projects, in.Paging, func(p org.Project) wire.Project { return wire.Project(p) })
}

func (a *api) putProject(ctx context.Context, actor access.Actor, in *struct {
	ByTeam
	Body wire.Project
},
) (Done, error) {
	return Done{}, a.Org.SetProject(ctx, actor, in.Team, org.Project(in.Body))
}

func (a *api) removeProject(ctx context.Context, actor access.Actor, in *struct {
	ByTeam
	Name string `query:"name" required:"true"`
},
) (Done, error) {
	return Done{}, a.Org.RemoveProject(ctx, actor, in.Team, in.Name)
}
