package pages

import (
	"slices"
	"strings"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/planning/answer"
	"github.com/berth-gpu/berth/internal/planning/insight"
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
	filter.States = []schedule.State{schedule.PendingApproval}
	if page.Pending, err = p.liveBookings(v, filter); err != nil {
		return err
	}
	if page.Pools, err = p.Fleet.Pools(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Shares, err = p.Insight.Pools(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Unmet, err = p.Insight.RecentUnmetDemand(answer.Accept(v.ctx, &page.UnmetAsOf), v.Actor); err != nil {
		return err
	}
	other := func(pool string) bool { return filter.Pool != "" && !strings.EqualFold(pool, filter.Pool) }
	page.Shares = slices.DeleteFunc(page.Shares, func(pool insight.Pool) bool { return other(pool.Name) })
	page.Unmet = slices.DeleteFunc(page.Unmet, func(demand insight.Demand) bool { return other(demand.Pool) })
	return v.show(views.Queue(v.Frame, page))
}
