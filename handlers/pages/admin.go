package pages

import (
	"github.com/go-chi/chi/v5"

	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

func (p *portal) adminRoutes(r chi.Router) {
	r.Get("/admin", p.private(p.admin))
	r.Get(views.SignInProblemsPath, p.private(p.signInProblems))
	r.Get(views.NewTeamPath, p.private(p.newTeam))
	r.Post(views.NewTeamPath, p.private(p.createTeam))
	r.Post(views.OnlyTeamPath, p.private(p.makeOnlyTeam))
	r.Post(views.WithoutRatesPath, p.private(p.doWithoutRates))
	r.Get(views.SettingsPath, p.private(p.siteSettings))
	r.Post(views.SettingsPath, p.private(p.saveSiteSettings))
	r.Get(views.OrgFilePath, p.private(p.downloadOrgFile))
	r.Get(views.AdminNodesPath, p.private(p.adminNodes))
	r.Get(views.AdminNodesPath+"/{node}", p.private(p.labelsForm))
	r.Post(views.AdminNodesPath+"/{node}", p.private(p.setLabels))
	r.Post("/admin/join-tokens", p.private(p.createJoinToken))
	r.Post("/admin/join-tokens/{id}/revoke", p.private(p.revokeJoinToken))
	r.Get(views.PoolsPath, p.private(p.adminPools))
	r.Get(views.NewPoolPath, p.private(p.poolForm))
	r.Post(views.NewPoolPath, p.private(p.savePool))
	r.Get(views.PoolsPath+"/{pool}", p.private(p.poolForm))
	r.Post(views.PoolsPath+"/{pool}", p.private(p.savePool))
	r.Get(views.ClassesPath, p.private(p.adminClasses))
	r.Get(views.NewClassPath, p.private(p.classForm))
	r.Post(views.NewClassPath, p.private(p.saveClass))
	r.Get(views.ClassesPath+"/{class}", p.private(p.classForm))
	r.Post(views.ClassesPath+"/{class}", p.private(p.saveClass))
}

// admin's first operation refuses all but admins and auditors.
func (p *portal) admin(v *visit) (err error) {
	var page views.AdminPage
	if page.Sweeps, err = p.Ops.SweepStatuses(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.FirstStart, err = p.Ops.FirstStart(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Nodes, err = p.Fleet.Nodes(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Pools, err = p.Impact.Pools(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Problems, err = p.Auth.Problems(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Unmapped, err = p.Findings.Unmapped(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Bans, err = p.Findings.Bans(v.ctx, v.Actor); err != nil {
		return err
	}
	return v.show(views.Admin(v.Frame, page))
}

func (p *portal) signInProblems(v *visit) error {
	problems, err := p.Auth.Problems(v.ctx, v.Actor)
	if err != nil {
		return err
	}
	return v.show(views.SignInProblems(v.Frame, problems))
}

func (p *portal) newTeam(v *visit) error {
	if err := v.Actor.RequireAdmin(); err != nil {
		return err
	}
	return v.show(views.NewTeam(v.Frame, ui.Form{}))
}

func oneGroup(name string) *[]string {
	if name == "" {
		return nil
	}
	return &[]string{name}
}

func (p *portal) createTeam(v *visit) error {
	in := org.TeamInput{
		Name: v.field("name"), CostCenter: new(v.field("cost_center")),
		OIDCGroups: oneGroup(v.field("oidc_groups")), OIDCLeadGroups: oneGroup(v.field("oidc_lead_groups")),
	}
	switch team, err := p.Org.CreateTeam(v.ctx, v.Actor, in); {
	case err == nil && len(team.OIDCGroups) > 0:
		return v.redirect(ui.TeamURL(team.Name), "The team is made. The people of its group show here once they have signed in.")
	case err == nil:
		return v.redirect(ui.TeamURL(team.Name), "The team is made. Add its people below.")
	case mendable(err):
		return v.render(statusOf(v.rejected(err)), views.NewTeam(v.Frame, v.rejected(err)))
	default:
		return err
	}
}
