package pages

import (
	"cmp"
	"net/url"
	"strconv"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

// noLimit is the duration that an empty field stands for.
var noLimit = period.FormatDuration(period.Open)

func (p *portal) siteSettings(v *visit) error {
	if err := v.Actor.RequireOverseer(); err != nil {
		return err
	}
	settings, err := p.Org.Settings(v.ctx, v.Actor)
	if err != nil {
		return err
	}
	in := settings.Input()
	values := url.Values{
		"currency": {*in.Currency}, "timezone": {*in.Timezone}, "billing_from": {*in.BillingFrom}, "without_rates": tickedIf(settings.WithoutRates),
		"waiting_promises": {strconv.Itoa(settings.WaitingPromises)}, "working_percent": {strconv.Itoa(settings.WorkingPercent)},
		"notice": {*in.Notice}, "fair_share_half_life": {*in.HalfLife}, "keep_readings": {*in.KeepReadings},
	}
	if settings.Horizon > 0 {
		values.Set("horizon", *in.Horizon)
	}
	if settings.BorrowBan > 0 {
		values.Set("borrow_ban", *in.BorrowBan)
	}
	return v.show(views.SiteSettings(v.Frame, ui.Form{Values: values}))
}

func (p *portal) saveSiteSettings(v *visit) error {
	if err := v.Actor.RequireAdmin(); err != nil {
		return err
	}
	promises, badPromises := parseCount("waiting_promises", v.field("waiting_promises"))
	percent, badPercent := parseCount("working_percent", v.field("working_percent"))
	err := cmp.Or(badPromises, badPercent)
	if err == nil {
		err = p.OrgFile.SetSettings(v.ctx, v.Actor, org.SettingsInput{
			Currency: v.given("currency"), Timezone: new(v.field("timezone")), BillingFrom: v.given("billing_from"),
			WaitingPromises: &promises, WorkingPercent: &percent, WithoutRates: v.isTicked("without_rates"),
			Notice: new(v.field("notice")), HalfLife: new(v.field("fair_share_half_life")), KeepReadings: new(v.field("keep_readings")),
			Horizon: new(cmp.Or(v.field("horizon"), noLimit)), BorrowBan: new(cmp.Or(v.field("borrow_ban"), org.NoBan)),
		})
	}
	switch {
	case err == nil:
		return v.redirect(views.SettingsPath, "The settings are saved.")
	case mendable(err):
		return v.render(statusOf(v.rejected(err)), views.SiteSettings(v.Frame, v.rejected(err)))
	default:
		return err
	}
}

func (p *portal) downloadOrgFile(v *visit) error {
	text, err := p.OrgFile.Export(v.ctx, v.Actor)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "application/yaml")
	v.w.Header().Set("Content-Disposition", `attachment; filename="organisation.yaml"`)
	_, _ = v.w.Write(text) // Nothing can be told to a browser that has gone.
	return nil
}

// tickedIf is the value of a checkbox.
func tickedIf(on bool) []string {
	if on {
		return []string{"on"}
	}
	return nil
}

// isTicked is never nil, since a browser says "off" by leaving a checkbox out.
func (v *visit) isTicked(name string) *bool { return new(v.field(name) != "") }
