package pages

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-chi/chi/v5"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

func (p *portal) teamRoutes(r chi.Router) {
	r.Post("/teams/{name}/projects", p.private(p.setProject))
	r.Post("/teams/{name}/projects/remove", p.private(p.removeProject))
	r.Post("/teams/{name}/person-cap", p.private(p.setPersonCap))
	r.Get(views.QuotasPath, p.private(p.reviewQuotas))
	r.Get("/admin/teams/{name}", p.private(p.teamSettings))
	r.Post("/admin/teams/{name}", p.private(p.updateTeam))
	r.Get("/admin/teams/{name}/quotas/{pool}", p.private(p.quotaForm))
	r.Post("/admin/teams/{name}/quotas/{pool}", p.private(p.setQuota))
}

func (p *portal) setProject(v *visit) error {
	project, flash := org.Project{Name: v.field("project"), Closed: v.field("closed") != ""}, "The project is open for bookings."
	if project.Closed {
		flash = "The project is closed. Its bookings stand."
	}
	switch err := p.Org.SetProject(v.ctx, v.Actor, v.segment("name"), project); {
	case err == nil:
		return v.redirect(ui.TeamURL(v.segment("name")), flash)
	case mendable(err):
		form := v.rejected(err)
		// The service accounts' form has a field "name" too.
		form.Problem.Field = "project"
		return p.showTeam(v, views.TeamPage{ProjectForm: form})
	default:
		return err
	}
}

func (p *portal) removeProject(v *visit) error {
	if err := p.Org.RemoveProject(v.ctx, v.Actor, v.segment("name"), v.Param("project")); err != nil {
		return err
	}
	return v.redirect(ui.TeamURL(v.segment("name")), "The project is off the list.")
}

func (p *portal) setPersonCap(v *visit) error {
	gpus, err := parseLimit("person_cap", v.field("person_cap"))
	if err == nil {
		err = p.Impact.SetPersonCap(v.ctx, v.Actor, v.segment("name"), v.field("pool"), gpus)
	}
	switch {
	case err == nil && gpus == nil:
		return v.redirect(ui.TeamURL(v.segment("name")), "There is no cap per person in that pool now.")
	case err == nil:
		return v.redirect(ui.TeamURL(v.segment("name")), "The cap is set. Promises already given stand.")
	case mendable(err):
		return p.showTeam(v, views.TeamPage{CapForm: v.rejected(err)})
	default:
		return err
	}
}

// parseLimit reads a count that is left empty for none.
func parseLimit(field, text string) (*int, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	n, err := parseCount(field, text)
	return &n, err
}

// offerTeamsChoices gives the booking form its team's projects, and for a lead its members.
// A fresh form drops a choice that was another team's, or has been closed.
func (p *portal) offerTeamsChoices(v *visit, page *views.BookPage, fresh bool) (err error) {
	values := page.Form.Values
	team := page.Teams[max(0, slices.IndexFunc(page.Teams, func(t org.Team) bool { return strings.EqualFold(t.Name, values.Get("team")) }))]
	if page.Projects, err = p.Org.Projects(v.ctx, v.Actor, team.Name); err != nil {
		return err
	}
	if v.Actor.Leads(team.ID) {
		members, err := p.Org.Members(v.ctx, v.Actor, team.Name)
		if err != nil {
			return err
		}
		page.Owners = slices.DeleteFunc(members, func(m org.Member) bool { return m.Kind != access.Person || m.ID == v.Actor.ID })
	}
	if fresh {
		dropUnoffered(values, *page)
	}
	return nil
}

func dropUnoffered(values url.Values, page views.BookPage) {
	open := func(p org.Project) bool { return !p.Closed && strings.EqualFold(p.Name, values.Get("project")) }
	if len(page.Projects) > 0 && !slices.ContainsFunc(page.Projects, open) {
		values.Del("project")
	}
	if !slices.ContainsFunc(page.Owners, func(m org.Member) bool { return strconv.FormatInt(m.ID, 10) == values.Get("owner") }) {
		values.Del("owner")
	}
}
