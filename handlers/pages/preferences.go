package pages

import (
	"cmp"
	"net/url"

	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

const preferencesPath = "/preferences"

func (p *portal) preferences(v *visit) error {
	return p.showPreferences(v, ui.Form{Values: url.Values{"timezone": {v.Actor.Zone.String()}}})
}

func (p *portal) showPreferences(v *visit, zoneForm ui.Form) error {
	v.standIn(preferencesPath)
	settings, err := p.Org.Settings(v.ctx, v.Actor)
	if err != nil {
		return err
	}
	return v.render(statusOf(zoneForm), views.Preferences(v.Frame, zoneForm, settings.Zone.String()))
}

func (p *portal) setZone(v *visit) error {
	switch err := p.Org.SetZone(v.ctx, v.Actor, v.field("timezone")); {
	case err == nil:
		back := auth.LocalPath(cmp.Or(v.field("return"), preferencesPath))
		return v.redirect(back, "Times are now shown in "+cmp.Or(v.field("timezone"), "the organisation’s zone")+".")
	case mendable(err):
		return p.showPreferences(v, v.rejected(err))
	default:
		return err
	}
}

func (p *portal) setTheme(v *visit) error {
	switch theme := ui.Theme(v.field("theme")); theme {
	case ui.SystemTheme:
		p.cookies.clear(v.w, themeCookie)
	case ui.LightTheme, ui.DarkTheme:
		p.cookies.set(v.w, themeCookie, string(theme), themeLifetime)
	default:
		return problem.Field("theme", "must be light, dark or empty, not %.40q", theme)
	}
	return v.redirect(preferencesPath, "The theme is saved.")
}
