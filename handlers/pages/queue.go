package pages

import (
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/views"
)

func (p *portal) queue(v *visit) error {
	number, err := v.pageNumber()
	if err != nil {
		return err
	}
	filter := booking.Filter{Pool: v.Param("pool")}
	places, err := p.Bookings.Queue(v.ctx, v.Actor, filter, (number-1)*pageSize, pageSize+1)
	if err != nil {
		return err
	}
	page := views.QueuePage{Places: places[:min(len(places), pageSize)], Paging: views.Paging{Page: number, More: len(places) > pageSize}}
	filter.States = []schedule.State{schedule.Scheduled}
	if page.Scheduled, err = p.liveBookings(v, filter); err != nil {
		return err
	}
	if page.Pools, err = p.Fleet.Pools(v.ctx, v.Actor); err != nil {
		return err
	}
	return v.show(views.Queue(v.Frame, page))
}
