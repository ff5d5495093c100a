package pages

import (
	"cmp"
	"slices"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/views"
)

const pageSize = 50

var liveStates = slices.DeleteFunc(slices.Clone(schedule.States), schedule.State.Over)

func (p *portal) bookings(v *visit) error {
	filter := booking.Filter{Team: v.Param("team"), Pool: v.Param("pool")}
	if state := v.Param("state"); state == views.LiveStates {
		filter.States = liveStates
	} else if state != "" {
		filter.States = []schedule.State{schedule.State(state)}
	}
	if owner := v.Param("owner"); owner == "me" {
		filter.OwnerID = v.Actor.ID
	} else if owner != "" {
		id, err := parseCount("owner", owner)
		if err != nil {
			return err
		}
		filter.OwnerID = int64(id)
	}
	before, err := parseCount("before", cmp.Or(v.Param("before"), "0"))
	if err != nil {
		return err
	}
	var page views.BookingsPage
	if page.Bookings, page.Next, err = p.Bookings.List(v.ctx, v.Actor, filter, int64(before), pageSize); err != nil {
		return err
	}
	if page.Teams, err = p.Org.Teams(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Pools, err = p.Fleet.Pools(v.ctx, v.Actor); err != nil {
		return err
	}
	return v.show(views.Bookings(v.Frame, page))
}

// liveBookings is a page of the filter's bookings, by default all that are not over, in the order of their starts.
func (p *portal) liveBookings(v *visit, filter booking.Filter) ([]booking.Booking, error) {
	return p.Bookings.Soonest(v.ctx, v.Actor, filter, pageSize)
}
