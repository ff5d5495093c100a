package pages

import (
	"slices"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/metering/finding"
	"github.com/berth-gpu/berth/views"
)

const (
	// headOfQueue is how much of the queue the home page shows.
	headOfQueue = 5
	// mostAgain of the reader's lastBegun bookings are offered again.
	mostAgain, lastBegun = 3, 30
)

func (p *portal) home(v *visit) error {
	settings, err := p.Org.Settings(v.ctx, v.Actor)
	if err != nil {
		return err
	}
	teams, err := p.teamsToBookFor(v)
	if err != nil {
		return err
	}
	page := views.HomePage{Currency: settings.Currency, Teams: teams}
	if page.Availability, err = p.Insight.Availability(v.ctx, v.Actor, v.Param("team"), v.Param("duration")); err != nil {
		return err
	}
	if page.Mine, err = p.liveBookings(v, booking.Filter{OwnerID: v.Actor.ID}); err != nil {
		return err
	}
	if page.Again, err = p.toBookAgain(v); err != nil {
		return err
	}
	if page.Waiting, err = p.Bookings.Queue(v.ctx, v.Actor, booking.Filter{}, 0, headOfQueue); err != nil {
		return err
	}
	if page.Findings, err = p.openFindings(v, finding.Filter{}); err != nil {
		return err
	}
	if v.Actor.Admin {
		if page.FirstStart, err = p.Ops.FirstStart(v.ctx, v.Actor); err != nil {
			return err
		}
	}
	page.Findings = slices.DeleteFunc(page.Findings, func(f finding.Finding) bool { return !f.Mine })
	return v.show(views.Home(v.Frame, page))
}

// toBookAgain is the reader's last few bookings that no longer wait, each kind once.
func (p *portal) toBookAgain(v *visit) (again []booking.Booking, err error) {
	filter := booking.Filter{OwnerID: v.Actor.ID, States: []schedule.State{schedule.Active, schedule.Ended, schedule.Cancelled}}
	last, _, err := p.Bookings.List(v.ctx, v.Actor, filter, 0, lastBegun)
	for _, b := range last {
		alike := func(other booking.Booking) bool {
			return other.Name == b.Name && other.PoolID == b.PoolID && other.GPUs == b.GPUs
		}
		if len(again) < mostAgain && v.Actor.In(b.TeamID) && !slices.ContainsFunc(again, alike) {
			again = append(again, b)
		}
	}
	return again, err
}
