package pages

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/policy"
	"github.com/berth-gpu/berth/views"
)

func (p *portal) adminClasses(v *visit) error {
	if err := v.Actor.RequireOverseer(); err != nil {
		return err
	}
	classes, err := p.Insight.Classes(v.ctx, v.Actor)
	if err != nil {
		return err
	}
	teams, err := p.Org.Teams(v.ctx, v.Actor)
	if err != nil {
		return err
	}
	return v.show(views.Classes(v.Frame, classes, teams))
}

func (p *portal) classForm(v *visit) error {
	page, err := p.classPage(v)
	if err != nil {
		return err
	}
	return v.show(views.ClassForm(v.Frame, page))
}

func (p *portal) saveClass(v *visit) error {
	page, err := p.classPage(v)
	if err != nil {
		return err
	}
	rank, err := parseCount("rank", v.field("rank"))
	in := policy.ClassInput{
		Name: cmp.Or(page.Name, v.field("name")), Rank: &rank, PriceFactor: v.given("price_factor"), Longest: new(cmp.Or(v.field("longest_duration"), noLimit)),
		Promise: v.isTicked("promise"), Overtakes: v.isTicked("overtakes"), OpenEnded: v.isTicked("open_ended"),
		Exempt: v.isTicked("exempt_from_reclaim"), Restricted: v.isTicked("restricted"), Teams: new(v.r.PostForm["teams"]),
	}
	if err == nil && page.Name == "" {
		err = p.Impact.CreateClass(v.ctx, v.Actor, in)
	} else if err == nil {
		_, err = p.Impact.PutClass(v.ctx, v.Actor, in)
	}
	switch {
	case err == nil:
		return v.redirect(views.ClassesPath, "The class "+in.Name+" is saved.")
	case mendable(err):
		page.Form = v.rejected(err)
		// A box that is not ticked is not sent, and its problem would be shown twice.
		page.Form.Values.Set("promise", v.field("promise"))
		return v.render(statusOf(page.Form), views.ClassForm(v.Frame, page))
	default:
		return err
	}
}

// classPage has the class in the path as its form. A new class begins as the default one.
func (p *portal) classPage(v *visit) (page views.ClassPage, err error) {
	if err := v.Actor.RequireAdmin(); err != nil {
		return page, err
	}
	classes, err := p.Insight.Classes(v.ctx, v.Actor)
	if err != nil {
		return page, err
	}
	name := v.segment("class")
	i := slices.IndexFunc(classes, func(c policy.Class) bool { return strings.EqualFold(c.Name, cmp.Or(name, policy.DefaultClass)) })
	if i < 0 {
		return page, errNoPage
	}
	c := classes[i]
	if name != "" {
		page.Name = c.Name
	}
	page.Form.Values = url.Values{
		"rank": {strconv.Itoa(c.Rank)}, "price_factor": {c.PriceFactor.String()}, "promise": tickedIf(c.Promise), "overtakes": tickedIf(c.Overtakes),
		"open_ended": tickedIf(c.OpenEnded), "exempt_from_reclaim": tickedIf(c.Exempt), "restricted": tickedIf(c.Restricted),
	}
	if c.Longest > 0 {
		page.Form.Values.Set("longest_duration", period.FormatDuration(c.Longest))
	}
	page.Teams, err = p.Org.Teams(v.ctx, v.Actor)
	for _, team := range page.Teams {
		if slices.Contains(c.TeamIDs, team.ID) {
			page.Form.Values.Add("teams", team.Name)
		}
	}
	return page, err
}
