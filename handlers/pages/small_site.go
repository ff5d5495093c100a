package pages

import "github.com/berth-gpu/berth/internal/site/org"

// onlyTeam is the name of the team of a site that wants no others.
const onlyTeam = "everyone"

// makeOnlyTeam has the admin lead a team that every person is in.
func (p *portal) makeOnlyTeam(v *visit) error {
	team, err := p.Org.CreateTeam(v.ctx, v.Actor, org.TeamInput{Name: onlyTeam, OIDCGroups: &[]string{org.Everyone}})
	if err != nil {
		return err
	}
	if err := p.Org.AddMember(v.ctx, v.Actor, org.MemberInput{Team: team.Name, PrincipalID: v.Actor.ID, Lead: true}); err != nil {
		return err
	}
	return v.redirect("/", "Whoever signs in is now in the team “"+team.Name+"”, and may book.")
}

func (p *portal) doWithoutRates(v *visit) error {
	if err := p.OrgFile.SetSettings(v.ctx, v.Actor, org.SettingsInput{WithoutRates: new(true)}); err != nil {
		return err
	}
	return v.redirect("/", "Hours are counted, and the pages leave money out. Setting a rate brings it back.")
}

// countsHoursOnly reports whether the site has said that it does not charge, and has set no rate in spite of that.
func (p *portal) countsHoursOnly(v *visit) (bool, error) {
	settings, err := p.Org.Settings(v.ctx, v.Actor)
	if err != nil || !settings.WithoutRates {
		return false, err
	}
	pools, err := p.Fleet.Pools(v.ctx, v.Actor)
	if err != nil {
		return false, err
	}
	for _, pool := range pools {
		if rates, err := p.Pricing.Rates(v.ctx, v.Actor, pool.Name); err != nil || len(rates) > 0 {
			return false, err
		}
	}
	return true, nil
}
