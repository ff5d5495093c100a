package pages

import (
	"crypto/rand"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/policy"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

// bookForm fills itself in from the query, so that any link can propose a booking.
func (p *portal) bookForm(v *visit) error {
	values := v.URL.Query()
	values.Set("key", rand.Text())
	if err := p.proposeColleagues(v, values); err != nil {
		return err
	}
	return p.showBookForm(v, values, nil)
}

func (p *portal) book(v *visit) error {
	values := v.r.PostForm
	target, note, err := p.create(v, values)
	switch {
	case err == nil:
		p.rememberDataNodes(v, values)
		return v.redirect(target, strings.TrimSpace(note))
	case problem.Is(err, problem.Conflict):
		values.Set("key", rand.Text())
		return p.showBookForm(v, values, problem.New(problem.Conflict, "This form has already made a booking. Send it again to make this one as well."))
	case mendable(err):
		return p.showBookForm(v, values, err)
	default:
		return err
	}
}

// create makes the form's booking or series, and returns its page and what to say there.
func (p *portal) create(v *visit, values url.Values) (target, note string, err error) {
	in, note, err := readBooking(values, v.Actor.Zone)
	if err != nil {
		return "", "", err
	}
	if in.Pool == views.AnyPool {
		return "", "", problem.Field("pool", "must be picked from the offers in the quote")
	}
	if repeat, repeats := readRepeat(values); repeats {
		series, _, err := p.Bookings.CreateSeries(v.ctx, v.Actor, in, repeat, values.Get("key"))
		if len(series.Skipped) > 0 {
			note = "Left out: " + ui.Count(len(series.Skipped), "occurrence") + " that did not fit. " + note
		}
		return ui.SeriesURL(series.ID), confirmation(slices.ContainsFunc(series.Bookings, booking.Booking.AwaitsApproval)) + note, err
	}
	made, _, err := p.Bookings.Create(v.ctx, v.Actor, in, values.Get("key"))
	return ui.BookingURL(made.ID), confirmation(made.AwaitsApproval()) + note, err
}

func confirmation(awaitsApproval bool) string {
	if awaitsApproval {
		return "Sent for approval. "
	}
	return "Booked. "
}

// showBookForm shows the form with its quote, and with why sending it failed, if it did.
func (p *portal) showBookForm(v *visit, values url.Values, failure error) error {
	settings, err := p.Org.Settings(v.ctx, v.Actor)
	if err != nil {
		return err
	}
	// Only an offer has this field, so the form that is shown must be quoted without it.
	values.Del("anywhere")
	page := views.BookPage{Form: ui.Form{Values: values}, Settings: settings}
	if page.Teams, err = p.teamsToBookFor(v); err != nil {
		return err
	}
	if page.Defaults, err = p.Bookings.Defaults(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Pools, err = p.Insight.Pools(v.ctx, v.Actor); err != nil {
		return err
	}
	walkUp := func(pool insight.Pool) bool { return pool.WalkUp }
	page.WalkUp = slices.ContainsFunc(page.Pools, walkUp)
	page.Pools = slices.DeleteFunc(page.Pools, walkUp)
	if len(page.Teams) > 0 && len(page.Pools) > 0 {
		propose(v.Frame, page, failure == nil)
		if page.Classes, err = p.classesFor(v, page, failure == nil); err != nil {
			return err
		}
		if err := p.offerTeamsChoices(v, &page, failure == nil); err != nil {
			return err
		}
		if page.Answer, err = p.answer(v, page.Form.Values); err != nil {
			return err
		}
	}
	if failure == nil {
		return v.show(views.Book(v.Frame, page))
	}
	// The quote tells of a refusal, unless room has opened since.
	_, refused := errors.AsType[*booking.Refusal](failure)
	if page.Refused = refused && (page.Answer.Refusal != nil || len(page.Answer.Clashes) > 0); !page.Refused {
		page.Form.Problem = problem.From(failure)
	}
	return v.render(problem.From(failure).Code.Status(), views.Book(v.Frame, page))
}

// classesFor lists the classes that are open to the form's team. A fresh form that names another gets the default.
func (p *portal) classesFor(v *visit, page views.BookPage, fresh bool) ([]policy.Class, error) {
	values := page.Form.Values
	team := slices.IndexFunc(page.Teams, func(t org.Team) bool { return strings.EqualFold(t.Name, values.Get("team")) })
	classes, err := p.Insight.Classes(v.ctx, v.Actor)
	classes = slices.DeleteFunc(classes, func(c policy.Class) bool { return !c.OpenTo(page.Teams[max(team, 0)].ID) })
	if i := slices.IndexFunc(classes, func(c policy.Class) bool { return strings.EqualFold(c.Name, values.Get("class")) }); i >= 0 {
		values.Set("class", classes[i].Name)
	} else if fresh {
		values.Set("class", policy.DefaultClass)
	}
	return classes, err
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
