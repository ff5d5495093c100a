package orgfile

import (
	"context"
	"slices"

	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/policy"
)

type member struct {
	place `yaml:"-"`
	Email string `yaml:"email"`
	Lead  bool   `yaml:"lead,omitempty"`
}

type project struct {
	place  `yaml:"-"`
	Name   string `yaml:"name"`
	Closed bool   `yaml:"closed,omitempty"`
}

func (q quota) onlyCaps() bool { return q.GPUs == nil && q.BorrowLimit == nil && len(q.Boosts) == 0 }

// leadsPart applies a team's members and projects, which its leads manage too.
func (a *applying) leadsPart(ctx context.Context, t team) error {
	for _, m := range t.Members {
		if m.Email == "" {
			return m.locate(problem.Field("email", "is required"))
		}
		outcome, err := org.PutMember(ctx, a.tx, org.MemberInput{Team: t.Name, Email: m.Email, Lead: m.Lead})
		if err := a.note(m.place, "member "+m.Email+" of "+t.Name, outcome, err); err != nil {
			return err
		}
	}
	for _, p := range t.Projects {
		outcome, err := org.PutProject(ctx, a.tx, t.Name, org.Project{Name: p.Name, Closed: p.Closed})
		if err := a.note(p.place, "project "+p.Name+" of "+t.Name, outcome, err); err != nil {
			return err
		}
	}
	return nil
}

// exportLeadsParts adds members, projects and caps to entries, which are in the order of e.teams.
func (o *OrgFile) exportLeadsParts(ctx context.Context, e exporting, entries []team) error {
	caps, err := policy.ListPersonCaps(ctx, o.db, 0)
	if err != nil {
		return err
	}
	for i, stored := range e.teams {
		t := &entries[i]
		members, err := org.AddedMembers(ctx, o.db, stored)
		if err != nil {
			return err
		}
		for _, m := range members {
			t.Members = append(t.Members, member{Email: m.Email, Lead: m.Lead})
		}
		projects, err := org.ListProjects(ctx, o.db, stored.ID)
		if err != nil {
			return err
		}
		for _, p := range projects {
			t.Projects = append(t.Projects, project{Name: p.Name, Closed: p.Closed})
		}
		for _, p := range e.pools {
			gpus := caps.Of(stored.ID, p.ID)
			if j := slices.IndexFunc(t.Quotas, func(q quota) bool { return q.Pool == p.Name }); j >= 0 {
				t.Quotas[j].PersonCap = gpus
			} else if gpus != nil {
				t.Quotas = append(t.Quotas, quota{Pool: p.Name, PersonCap: gpus})
			}
		}
	}
	return nil
}
