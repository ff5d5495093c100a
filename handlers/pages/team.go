package pages

import (
	"strings"
	"unicode"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/chargeback"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

func (p *portal) teams(v *visit) error {
	teams, err := p.Org.Teams(v.ctx, v.Actor)
	if err != nil {
		return err
	}
	pools, err := p.Insight.Pools(v.ctx, v.Actor)
	if err != nil {
		return err
	}
	return v.show(views.Teams(v.Frame, teams, pools))
}

func (p *portal) team(v *visit) error { return p.showTeam(v, views.TeamPage{}) }

// showTeam completes a page that has only its forms.
func (p *portal) showTeam(v *visit, page views.TeamPage) (err error) {
	if page.Team, err = p.Org.Team(v.ctx, v.Actor, v.segment("name")); err != nil {
		return err
	}
	v.standIn("/teams/" + page.Name)
	if page.Pools, err = p.Insight.Pools(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Bookings, err = p.liveBookings(v, booking.Filter{Team: page.Name}); err != nil {
		return err
	}
	if page.Members, err = p.Org.Members(v.ctx, v.Actor, page.Name); err != nil {
		return err
	}
	if page.Projects, err = p.Org.Projects(v.ctx, v.Actor, page.Name); err != nil {
		return err
	}
	if v.Actor.Sees(page.ID) {
		month, err := p.Chargeback.Totals(v.ctx, v.Actor, chargeback.Query{Team: page.Name})
		if err != nil {
			return err
		}
		page.Month = &month
		if page.Budgets, err = p.Budgets.Statuses(v.ctx, v.Actor, page.Name); err != nil {
			return err
		}
		if page.Accounts, err = p.Auth.ServiceAccounts(v.ctx, v.Actor, page.Name); err != nil {
			return err
		}
	}
	if v.Actor.Leads(page.ID) {
		if page.People, err = p.Org.People(v.ctx, v.Actor); err != nil {
			return err
		}
	}
	return v.render(statusOf(page.ProjectForm, page.CapForm, page.MemberForm, page.UnixForm, page.AccountForm), views.Team(v.Frame, page))
}

func (p *portal) addMember(v *visit) error {
	// Whatever is not a number is nobody, which AddMember says once it has checked who asks.
	id, _ := parseCount("person", v.field("person"))
	in := org.MemberInput{Team: v.segment("name"), PrincipalID: int64(id), Email: v.field("email"), Lead: v.field("role") == string(access.Lead)}
	err := p.Org.AddMember(v.ctx, v.Actor, in)
	switch {
	case err == nil:
		return v.redirect(ui.TeamURL(in.Team), "Added to the team.")
	case mendable(err) && id == 0 && in.Email == "":
		return p.showTeam(v, views.TeamPage{MemberForm: v.rejected(problem.Field("person", "is required"))})
	case mendable(err):
		return p.showTeam(v, views.TeamPage{MemberForm: v.rejected(err)})
	default:
		return err
	}
}

func (p *portal) removeMember(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	if err := p.Org.RemoveMember(v.ctx, v.Actor, v.segment("name"), id); err != nil {
		return err
	}
	return v.redirect(ui.TeamURL(v.segment("name")), "Removed from the team.")
}

// createServiceAccount answers with the page itself, as the token is kept nowhere.
func (p *portal) createServiceAccount(v *visit) error {
	account, err := p.Auth.CreateServiceAccount(v.ctx, v.Actor, auth.ServiceAccountInput{
		Name: v.field("name"), Team: v.segment("name"),
		UnixUsers: strings.FieldsFunc(v.field("unix_users"), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }),
	})
	switch {
	case err == nil:
		return p.showTeam(v, views.TeamPage{NewAccount: &account})
	case mendable(err):
		return p.showTeam(v, views.TeamPage{AccountForm: v.rejected(err)})
	default:
		return err
	}
}

func (p *portal) revokeServiceAccount(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	if err := p.Auth.RevokeServiceAccount(v.ctx, v.Actor, id); err != nil {
		return err
	}
	return v.redirect(ui.TeamURL(v.segment("name")), "Revoked. Its token no longer works.")
}
