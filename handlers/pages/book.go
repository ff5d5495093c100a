package pages

import (
	"cmp"
	"crypto/rand"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

// bookForm fills itself in from the query, so that any link can propose a booking.
func (p *portal) bookForm(v *visit) error {
	values := v.URL.Query()
	values.Set("key", rand.Text())
	return p.showBookForm(v, values, nil)
}

func (p *portal) book(v *visit) error {
	values := v.r.PostForm
	in, note, err := readBooking(values, v.Actor.Zone)
	var made booking.Booking
	if err == nil {
		made, _, err = p.Bookings.Create(v.ctx, v.Actor, in, values.Get("key"))
	}
	switch {
	case err == nil:
		return v.redirect(ui.BookingURL(made.ID), strings.TrimSpace("Booked. "+note))
	case problem.Is(err, problem.Conflict):
		values.Set("key", rand.Text())
		return p.showBookForm(v, values, problem.New(problem.Conflict, "This form has already made a booking. Send it again to make this one as well."))
	case mendable(err):
		return p.showBookForm(v, values, err)
	default:
		return err
	}
}

// showBookForm shows the form with its quote, and with why sending it failed, if it did.
func (p *portal) showBookForm(v *visit, values url.Values, failure error) error {
	settings, err := p.Org.Settings(v.ctx, v.Actor)
	if err != nil {
		return err
	}
	page := views.BookPage{Form: ui.Form{Values: values}, Currency: settings.Currency}
	if page.Teams, err = p.teamsToBookFor(v); err != nil {
		return err
	}
	if page.Pools, err = p.Insight.Pools(v.ctx, v.Actor); err != nil {
		return err
	}
	if len(page.Teams) > 0 && len(page.Pools) > 0 {
		propose(v.Frame, page, failure == nil)
		if page.Answer, err = p.answer(v, page.Form.Values); err != nil {
			return err
		}
	}
	if failure == nil {
		return v.show(views.Book(v.Frame, page))
	}
	// The quote tells of a refusal, unless room has opened since.
	_, refused := errors.AsType[*booking.Refusal](failure)
	if page.Refused = refused && page.Answer.Refusal != nil; !page.Refused {
		page.Form.Problem = problem.From(failure)
	}
	return v.render(problem.From(failure).Code.Status(), views.Book(v.Frame, page))
}

// propose fills in what a form leaves out. A form that was sent keeps its team and pool, right or wrong.
func propose(f ui.Frame, page views.BookPage, fresh bool) {
	values := page.Form.Values
	if i := slices.IndexFunc(page.Pools, func(p insight.Pool) bool { return strings.EqualFold(p.Name, values.Get("pool")) }); i >= 0 {
		values.Set("pool", page.Pools[i].Name)
	} else if fresh {
		values.Set("pool", slices.MaxFunc(page.Pools, func(a, b insight.Pool) int { return a.States[span.Free] - b.States[span.Free] }).Name)
	}
	if fresh && !slices.ContainsFunc(page.Teams, func(t org.Team) bool { return strings.EqualFold(t.Name, values.Get("team")) }) {
		values.Set("team", page.Teams[0].Name)
	}
	defaults := map[string]string{
		"gpus": "1", "duration": "4h", "when": whenOf(values), "start_early": string(schedule.EarlyDaytime),
		"start": f.Now.In(f.Actor.Zone).Add(time.Hour).Format("2006-01-02T15") + ":00",
	}
	for name, value := range defaults {
		if !values.Has(name) {
			values.Set(name, value)
		}
	}
}

// teamsToBookFor has the actor's default team first. An admin may book for any team.
func (p *portal) teamsToBookFor(v *visit) ([]org.Team, error) {
	teams, err := p.Org.Teams(v.ctx, v.Actor)
	place := func(team org.Team) int {
		if i := slices.IndexFunc(v.Actor.Teams, func(m access.Membership) bool { return m.TeamID == team.ID }); i >= 0 {
			return i
		}
		return len(v.Actor.Teams)
	}
	teams = slices.DeleteFunc(teams, func(team org.Team) bool { return !v.Actor.In(team.ID) })
	slices.SortStableFunc(teams, func(a, b org.Team) int { return place(a) - place(b) })
	return teams, err
}

// whenOf is the form's choice of start. Without one, giving a start chooses it.
func whenOf(values url.Values) string {
	if !values.Has("when") && values.Get("start") != "" {
		return "fixed"
	}
	return cmp.Or(values.Get("when"), "asap")
}

// readBooking decodes the booking form. The note is a warning about its start.
func readBooking(values url.Values, zone *time.Location) (in booking.Input, note string, err error) {
	in = booking.Input{
		Team: values.Get("team"), Pool: values.Get("pool"), Duration: values.Get("duration"),
		StartEarly: cmp.Or(schedule.Early(values.Get("start_early")), schedule.EarlyDaytime),
		Name:       values.Get("name"), Project: values.Get("project"),
	}
	if in.GPUs, err = parseCount("gpus", values.Get("gpus")); err != nil {
		return in, "", err
	}
	switch exact, inexact := time.Parse(time.RFC3339, values.Get("instant")); {
	case whenOf(values) == "asap":
	case whenOf(values) != "fixed":
		err = problem.Field("when", "must be as soon as possible, or at a set time")
	case inexact == nil:
		in.Start = &exact
	default:
		in.Start, note, err = parseStart(values.Get("start"), zone)
	}
	return in, note, err
}
