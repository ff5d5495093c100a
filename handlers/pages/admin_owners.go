package pages

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

func (p *portal) unmapped(v *visit) error { return p.showUnmapped(v, ui.Form{}) }

// showUnmapped's first operation refuses all but admins.
func (p *portal) showUnmapped(v *visit, form ui.Form) (err error) {
	page := views.UnmappedPage{Form: form}
	if page.Users, err = p.Findings.Unmapped(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.People, err = p.Org.People(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Teams, err = p.Org.Teams(v.ctx, v.Actor); err != nil {
		return err
	}
	return v.render(statusOf(form), views.Unmapped(v.Frame, page))
}

func (p *portal) mapUnixUsers(v *visit) error {
	if err := v.Actor.RequireAdmin(); err != nil {
		return err
	}
	var mappings []org.Mapping
	for _, field := range slices.Sorted(maps.Keys(v.r.PostForm)) {
		if name, is := strings.CutPrefix(field, views.EmailOf); is && v.field(field)+v.field(views.TeamOf+name) != "" {
			mappings = append(mappings, org.Mapping{UnixUser: name, Email: v.field(field), Team: v.field(views.TeamOf + name)})
		}
	}
	if len(mappings) == 0 {
		return p.showUnmapped(v, v.rejected(problem.New(problem.Invalid, "Give an email for at least one Unix user.")))
	}
	switch err := p.Org.MapUnixUsers(v.ctx, v.Actor, mappings); {
	case err == nil:
		return v.redirect(views.UnmappedPath, "Mapped "+ui.Count(len(mappings), "Unix user")+". Their use is being attributed again.")
	case mendable(err):
		if at, inner := mappingProblem(err); at >= 0 {
			err = problem.New(inner.Code, "Nobody was mapped, because of %s. %s", mappings[at].UnixUser, ui.Describe(inner))
		}
		return p.showUnmapped(v, v.rejected(err))
	default:
		return err
	}
}

// mappingProblem says which mapping a problem is about, or -1, and gives it that mapping's own field.
func mappingProblem(err error) (at int, inner *problem.Error) {
	whole := problem.From(err)
	inner = new(*whole)
	if _, err := fmt.Sscanf(whole.Field, "mappings[%d].%s", &at, &inner.Field); err != nil {
		return -1, whole
	}
	return at, inner
}

func (p *portal) addUnixName(v *visit) error {
	// Whatever is not a number is nobody.
	id, _ := parseCount("principal_id", v.field("principal_id"))
	var err error = problem.Field("principal_id", "is required")
	if id > 0 {
		err = p.Org.MapUnixUsers(v.ctx, v.Actor, []org.Mapping{{UnixUser: v.field("unix_user"), PrincipalID: int64(id)}})
	}
	switch {
	case err == nil:
		return v.redirect(ui.TeamURL(v.segment("name")), "The Unix name is added. Its use is being attributed again.")
	case mendable(err):
		_, inner := mappingProblem(err)
		return p.showTeam(v, views.TeamPage{UnixForm: v.rejected(inner)})
	default:
		return err
	}
}

func (p *portal) removeUnixName(v *visit) error {
	if err := p.Org.UnmapUnixUser(v.ctx, v.Actor, v.Param("unix_user")); err != nil {
		return err
	}
	return v.redirect(ui.TeamURL(v.segment("name")), "The Unix name is removed. Its use is being attributed again.")
}

func (p *portal) liftBan(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	if err := p.Findings.LiftBan(v.ctx, v.Actor, id); err != nil {
		return err
	}
	return v.redirect("/admin", "The ban is lifted.")
}
