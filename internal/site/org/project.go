package org

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/orgdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
)

const maxProjects = 1000

// Project is a cost code that a team lists. The tags are its names in the audit log.
type Project struct {
	Name string `json:"name"`
	// Closed projects take no new bookings.
	Closed bool `json:"closed"`
}

// Projects lists a team's projects, the open ones first.
func (o *Org) Projects(ctx context.Context, actor access.Actor, teamName string) ([]Project, error) {
	team, err := teamFor(ctx, o.db, actor, teamName)
	if err != nil {
		return nil, err
	}
	return ListProjects(ctx, o.db, team.ID)
}

// ListProjects is Projects for features that have checked the actor themselves.
func ListProjects(ctx context.Context, q orgdb.DBTX, teamID int64) ([]Project, error) {
	rows, err := orgdb.New(q).ListProjects(ctx, teamID)
	if err != nil {
		return nil, fmt.Errorf("list projects: %w", err)
	}
	projects := make([]Project, len(rows))
	for i, row := range rows {
		projects[i] = Project(row)
	}
	return projects, nil
}

// SetProject lists, closes or reopens a project, for a lead.
func (o *Org) SetProject(ctx context.Context, actor access.Actor, teamName string, project Project) error {
	return o.db.Do(ctx, actor, "team.put_project", func(tx *change.Tx) error {
		_, err := PutProject(ctx, tx, teamName, project)
		return err
	})
}

// PutProject is SetProject for features that compose it. A project keeps the letter case that its name first had.
func PutProject(ctx context.Context, tx *change.Tx, teamName string, project Project) (change.Outcome, error) {
	team, err := LedTeam(ctx, tx, teamName)
	if err != nil {
		return change.Unchanged, err
	}
	if project.Name = strings.TrimSpace(project.Name); project.Name == "" {
		return change.Unchanged, problem.Field("name", "is required")
	}
	if err := problem.CheckText("name", project.Name); err != nil {
		return change.Unchanged, err
	}
	projects, err := ListProjects(ctx, tx, team.ID)
	if err != nil {
		return change.Unchanged, err
	}
	event, outcome := change.Event{Action: "team.put_project", Subject: team.subject()}, change.Created
	switch before, listed := projectNamed(projects, project.Name); {
	case listed && before.Closed == project.Closed:
		return change.Unchanged, nil
	case listed:
		project.Name, event.Before, outcome = before.Name, before, change.Updated
	case len(projects) >= maxProjects:
		return change.Unchanged, problem.Field("name", "cannot be added: a team lists at most %d projects", maxProjects)
	}
	if err := orgdb.New(tx).PutProject(ctx, team.ID, project.Name, project.Closed); err != nil {
		return change.Unchanged, fmt.Errorf("store the project: %w", err)
	}
	event.After = project
	return outcome, tx.Audit(ctx, event)
}

// RemoveProject takes a project off the list, for a lead. Its bookings, charges and budgets keep its name.
func (o *Org) RemoveProject(ctx context.Context, actor access.Actor, teamName, name string) error {
	return o.db.Do(ctx, actor, "team.remove_project", func(tx *change.Tx) error {
		team, err := LedTeam(ctx, tx, teamName)
		if err != nil {
			return err
		}
		projects, err := ListProjects(ctx, tx, team.ID)
		if err != nil {
			return err
		}
		project, listed := projectNamed(projects, name)
		if !listed {
			return problem.New(problem.NotFound, "The team %s lists no project %.70q.", team.Name, name)
		}
		if err := orgdb.New(tx).DeleteProject(ctx, team.ID, project.Name); err != nil {
			return fmt.Errorf("remove the project: %w", err)
		}
		return tx.Audit(ctx, change.Event{Subject: team.subject(), Before: project})
	})
}

// BookableProject resolves the input field "project" to the name as it is listed. A team that lists none may give any.
func BookableProject(ctx context.Context, q orgdb.DBTX, team Team, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	projects, err := ListProjects(ctx, q, team.ID)
	if err != nil || len(projects) == 0 {
		return name, err
	}
	project, listed := projectNamed(projects, name)
	switch {
	case project.Closed:
		return "", problem.Field("project", "is closed: %s takes no new bookings, unless a lead of %s reopens it", project.Name, team.Name)
	case listed:
		return project.Name, nil
	}
	const shown = 5
	var open []string
	for _, p := range projects {
		if !p.Closed && len(open) < shown {
			open = append(open, p.Name)
		}
	}
	if len(open) == 0 {
		return "", problem.Field("project", "the team %s has no open project; leave it out, or ask a lead to list %.70q", team.Name, name)
	}
	return "", problem.Field("project", "the team %s lists no project %.70q; try %s", team.Name, name, strings.Join(open, ", "))
}

func projectNamed(projects []Project, name string) (Project, bool) {
	if i := slices.IndexFunc(projects, func(p Project) bool { return strings.EqualFold(p.Name, name) }); i >= 0 {
		return projects[i], true
	}
	return Project{}, false
}
