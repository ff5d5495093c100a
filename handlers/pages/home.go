package pages

import (
	"slices"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/metering/finding"
	"github.com/berth-gpu/berth/views"
)

// headOfQueue is how much of the queue the home page shows.
const headOfQueue = 5

func (p *portal) home(v *visit) error {
	settings, err := p.Org.Settings(v.ctx, v.Actor)
	if err != nil {
		return err
	}
	teams, err := p.teamsToBookFor(v)
	if err != nil {
		return err
	}
	page := views.HomePage{Currency: settings.Currency, HasTeam: len(teams) > 0}
	if page.Pools, err = p.Insight.Pools(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Mine, err = p.liveBookings(v, booking.Filter{OwnerID: v.Actor.ID}); err != nil {
		return err
	}
	if page.Waiting, err = p.Bookings.Queue(v.ctx, v.Actor, booking.Filter{}, 0, headOfQueue); err != nil {
		return err
	}
	if page.Findings, err = p.openFindings(v, finding.Filter{}); err != nil {
		return err
	}
	page.Findings = slices.DeleteFunc(page.Findings, func(f finding.Finding) bool { return !f.Mine })
	return v.show(views.Home(v.Frame, page))
}
