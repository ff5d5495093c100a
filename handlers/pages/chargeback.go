package pages

import (
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/metering/chargeback"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

func (p *portal) chargeback(v *visit) (err error) {
	var page views.ChargebackPage
	if page.Overview, err = p.Chargeback.Overview(v.ctx, v.Actor, v.Param("month"), ""); err != nil {
		return err
	}
	// A list of one team would say nothing, so it opens by itself.
	if !v.Actor.Oversees() && len(v.Actor.Teams) == 1 {
		return v.redirect(chargeback.Link(v.Actor.Teams[0].Team, page.Month), "")
	}
	report, err := p.Chargeback.Totals(v.ctx, v.Actor, chargeback.Query{From: page.Month.String()})
	if err != nil {
		return err
	}
	page.Teams = report.Teams
	if page.Disputes, err = p.Chargeback.Disputes(v.ctx, v.Actor, true); err != nil {
		return err
	}
	if page.Calendar, err = p.calendar(v); err != nil {
		return err
	}
	if v.HoursOnly {
		return v.show(views.Usage(v.Frame, page))
	}
	return v.show(views.Chargeback(v.Frame, page))
}

func (p *portal) calendar(v *visit) (views.Calendar, error) {
	settings, err := p.Org.Settings(v.ctx, v.Actor)
	if err != nil {
		return views.Calendar{}, err
	}
	return views.Calendar{Present: period.MonthOf(v.Now, settings.Zone), Zone: settings.Zone.String()}, nil
}

func (p *portal) period(v *visit) error { return p.showPeriod(v, ui.Form{}) }

func (p *portal) showPeriod(v *visit, form ui.Form) (err error) {
	page := views.PeriodPage{Form: form}
	if page.Period, err = p.Chargeback.Period(v.ctx, v.Actor, v.segment("month")); err != nil {
		return err
	}
	if page.Calendar, err = p.calendar(v); err != nil {
		return err
	}
	v.standIn(views.PeriodURL(page.Month))
	return v.render(statusOf(form), views.Period(v.Frame, page))
}

func (p *portal) closePeriod(v *visit) error {
	closed, err := p.Chargeback.Close(v.ctx, v.Actor, v.segment("month"))
	if mendable(err) {
		return p.showPeriod(v, v.rejected(err))
	} else if err != nil {
		return err
	}
	return v.redirect(views.PeriodURL(closed.Month), closed.Month.Label()+" is closed.")
}
