package pages

import (
	"fmt"

	"github.com/go-chi/chi/v5"

	"github.com/berth-gpu/berth/internal/site/notify"
	"github.com/berth-gpu/berth/views"
)

func (p *portal) calendarRoutes(r chi.Router) {
	r.Get(notify.FeedPath, p.public(p.calendarFeed))
	r.Get(views.CalendarsPath, p.private(func(v *visit) error { return p.showCalendars(v, nil) }))
	r.Post(views.CalendarsPath, p.private(p.createFeed))
	r.Post(views.CalendarsPath+"/{id}/revoke", p.private(p.revokeFeed))
}

func (p *portal) calendarFeed(v *visit) error {
	text, err := p.Calendars.Read(v.ctx, v.Param("token"))
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/calendar; charset=utf-8")
	fmt.Fprint(v.w, text)
	return nil
}

func (p *portal) showCalendars(v *visit, made *notify.Feed) error {
	feeds, err := p.Calendars.List(v.ctx, v.Actor)
	if err != nil {
		return err
	}
	return v.show(views.Calendars(v.Frame, feeds, made))
}

func (p *portal) createFeed(v *visit) error {
	made, err := p.Calendars.Create(v.ctx, v.Actor, v.field("team"))
	if err != nil {
		return err
	}
	return p.showCalendars(v, &made)
}

func (p *portal) revokeFeed(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	if err := p.Calendars.Revoke(v.ctx, v.Actor, id); err != nil {
		return err
	}
	return v.redirect(views.CalendarsPath, "The feed is revoked.")
}
