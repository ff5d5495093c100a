package pages

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/policy"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

// propose fills in what a form leaves out. A form that was sent keeps its team and pool, right or wrong.
func propose(f ui.Frame, page views.BookPage, fresh bool) {
	values := page.Form.Values
	if i := slices.IndexFunc(page.Pools, func(p insight.Pool) bool { return strings.EqualFold(p.Name, values.Get("pool")) }); i >= 0 {
		values.Set("pool", page.Pools[i].Name)
	} else if fresh && (values.Get("pool") != views.AnyPool || len(page.Pools) == 1) {
		values.Set("pool", slices.MaxFunc(page.Pools, func(a, b insight.Pool) int { return a.States[span.Free] - b.States[span.Free] }).Name)
	}
	defaults := map[string]string{
		"gpus": "1", "duration": page.Defaults.Duration, "when": whenOf(values), "start_early": string(schedule.EarlyDaytime),
		"start": f.Now.In(f.Actor.Zone).Add(time.Hour).Format("2006-01-02T15") + ":00",
		"class": policy.DefaultClass, "repeat.until": f.Now.In(f.Actor.Zone).AddDate(0, 0, 28).Format(time.DateOnly),
		"data_nodes": strings.Join(page.Defaults.DataNodes, ", "),
	}
	// A project belongs to its team, so a link that names a team gets none.
	if fresh && !slices.ContainsFunc(page.Teams, func(t org.Team) bool { return strings.EqualFold(t.Name, values.Get("team")) }) {
		values.Set("team", page.Teams[0].Name)
		if page.Defaults.Team != "" {
			values.Set("team", page.Defaults.Team)
			defaults["project"] = page.Defaults.Project
		}
	}
	for name, value := range defaults {
		if !values.Has(name) {
			values.Set(name, value)
		}
	}
}

// proposeColleagues fills in those of the booking that is made again. Only
// someone who may change it sees their addresses, so no link can carry them.
func (p *portal) proposeColleagues(v *visit, values url.Values) error {
	if !values.Has("again") {
		return nil
	}
	id, err := booking.ParseID(values.Get("again"))
	if err != nil {
		return err
	}
	b, err := p.Bookings.Get(v.ctx, v.Actor, id)
	if err != nil || !b.MayChange(v.Actor) {
		return err
	}
	colleagues, err := p.Insight.ColleagueHandles(v.ctx, v.Actor, b)
	values.Set("colleagues", strings.Join(colleagues, ", "))
	return err
}

// forgetDataNodes leads back to the booking form, with all else that was typed.
func (p *portal) forgetDataNodes(v *visit) error {
	if _, err := p.Bookings.SetDataNodes(v.ctx, v.Actor, nil); err != nil {
		return err
	}
	values := v.r.PostForm
	values.Del("data_nodes")
	values.Del("key")
	return v.redirect(ui.Link("/book", values), "Forgotten. Your bookings may run on any node.")
}

// rememberDataNodes keeps those of a form that has booked. The booking stands even if this fails.
func (p *portal) rememberDataNodes(v *visit, values url.Values) {
	if !values.Has("data_nodes") {
		return
	}
	if _, err := p.Bookings.SetDataNodes(v.ctx, v.Actor, splitNames(values.Get("data_nodes"))); err != nil {
		p.Log.WarnContext(v.ctx, "data nodes not remembered", "error", err)
	}
}
