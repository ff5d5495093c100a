package pages

import (
	"net/url"
	"strings"

	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

func (p *portal) teamSettings(v *visit) error { return p.showTeamSettings(v, ui.Form{}) }

// showTeamSettings fills the form in from the team, unless it was sent.
func (p *portal) showTeamSettings(v *visit, form ui.Form) (err error) {
	page := views.TeamSettingsPage{Form: form}
	if page.Team, page.Pools, err = p.Insight.TeamSettings(v.ctx, v.Actor, v.segment("name")); err != nil {
		return err
	}
	if form.Values == nil {
		page.Form.Values = teamValues(page.Team)
	}
	return v.render(statusOf(form), views.TeamSettings(v.Frame, page))
}

func teamValues(t org.Team) url.Values {
	values := url.Values{
		"cost_center": {t.CostCenter}, "weight": {t.Weight.String()},
		"oidc_groups": {strings.Join(t.OIDCGroups, "\n")}, "oidc_lead_groups": {strings.Join(t.OIDCLeadGroups, "\n")},
	}
	if t.MonthlyBudget != nil {
		values.Set("monthly_budget", t.MonthlyBudget.String())
	}
	if t.HardBudget {
		values.Set("hard_budget", "on")
	}
	return values
}

func (p *portal) updateTeam(v *visit) error {
	in := org.TeamInput{
		Name: v.segment("name"), CostCenter: v.given("cost_center"), Weight: new(v.field("weight")), MonthlyBudget: v.given("monthly_budget"),
		OIDCGroups: new(groupLines(v.field("oidc_groups"))), OIDCLeadGroups: new(groupLines(v.field("oidc_lead_groups"))),
	}
	if in.MonthlyBudget != nil {
		in.HardBudget = v.isTicked("hard_budget")
	}
	team, err := p.Org.UpdateTeam(v.ctx, v.Actor, in)
	switch {
	case err == nil:
		return v.redirect(views.TeamSettingsURL(team.Name), "Saved.")
	case mendable(err):
		return p.showTeamSettings(v, v.rejected(err))
	default:
		return err
	}
}

// groupLines splits at line breaks alone, since a group's name may have commas and spaces.
func groupLines(text string) (groups []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			groups = append(groups, line)
		}
	}
	return groups
}
