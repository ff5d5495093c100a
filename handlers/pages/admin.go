package pages

import (
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

func (p *portal) admin(v *visit) error { return p.showAdmin(v, views.AdminPage{}) }

// showAdmin completes a page that has only its forms. Its first operation refuses all but admins.
func (p *portal) showAdmin(v *visit, page views.AdminPage) (err error) {
	v.standIn("/admin")
	page.PublicURL = p.PublicURL
	if page.Sweeps, err = p.Ops.SweepStatuses(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Nodes, err = p.Fleet.Nodes(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Tokens, err = p.Auth.JoinTokens(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Problems, err = p.Auth.Problems(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Settings, err = p.Org.Settings(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Classes, err = p.Insight.Classes(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Teams, err = p.Org.Teams(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Unmapped, err = p.Findings.Unmapped(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Bans, err = p.Findings.Bans(v.ctx, v.Actor); err != nil {
		return err
	}
	return v.render(statusOf(page.TokenForm, page.TeamForm), views.Admin(v.Frame, page))
}

// createJoinToken answers with the page itself, as the token is kept nowhere.
func (p *portal) createJoinToken(v *visit) error {
	in := auth.JoinTokenInput{ExpiresIn: v.field("expires_in")}
	if v.field("uses") != "" {
		uses, err := parseCount("uses", v.field("uses"))
		if err != nil {
			return p.showAdmin(v, views.AdminPage{TokenForm: v.rejected(err)})
		}
		in.Uses = &uses
	}
	switch token, err := p.Auth.CreateJoinToken(v.ctx, v.Actor, in); {
	case err == nil:
		return p.showAdmin(v, views.AdminPage{NewToken: &token})
	case mendable(err):
		return p.showAdmin(v, views.AdminPage{TokenForm: v.rejected(err)})
	default:
		return err
	}
}

func (p *portal) revokeJoinToken(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	if err := p.Auth.RevokeJoinToken(v.ctx, v.Actor, id); err != nil {
		return err
	}
	return v.redirect("/admin", "The join token is revoked.")
}

func (p *portal) createTeam(v *visit) error {
	in := org.TeamInput{Name: v.field("name"), CostCenter: new(v.field("cost_center"))}
	if group := v.field("oidc_groups"); group != "" {
		in.OIDCGroups = &[]string{group}
	}
	switch team, err := p.Org.CreateTeam(v.ctx, v.Actor, in); {
	case err == nil:
		return v.redirect(ui.TeamURL(team.Name), "The team is made. Add its people below.")
	case mendable(err):
		return p.showAdmin(v, views.AdminPage{TeamForm: v.rejected(err)})
	default:
		return err
	}
}
