package pages

import (
	"net/url"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

// bookingInPath loads the booking that the URL names.
func (p *portal) bookingInPath(v *visit) (booking.Booking, error) {
	id, err := booking.ParseID(v.segment("id"))
	if err != nil {
		return booking.Booking{}, err
	}
	return p.Bookings.Get(v.ctx, v.Actor, id)
}

func (p *portal) booking(v *visit) error {
	b, err := p.bookingInPath(v)
	if err != nil {
		return err
	}
	return p.showBooking(v, b, ui.Form{Values: url.Values{"extend_by": {"1h"}}})
}

func (p *portal) showBooking(v *visit, b booking.Booking, extend ui.Form) (err error) {
	v.standIn(ui.BookingURL(b.ID))
	page := views.BookingPage{Extend: extend}
	if page.Place, err = p.Bookings.PlaceOf(v.ctx, v.Actor, b); err != nil {
		return err
	}
	if page.Held, err = p.Spans.HeldBy(v.ctx, v.Actor, b.ID); err != nil {
		return err
	}
	if page.Seconds, err = p.Spans.OfBooking(v.ctx, v.Actor, b.ID); err != nil {
		return err
	}
	if page.History, err = p.Bookings.History(v.ctx, v.Actor, b.ID); err != nil {
		return err
	}
	if v.Actor.In(b.TeamID) {
		charges, err := p.Chargeback.OfBooking(v.ctx, v.Actor, b.ID)
		if err != nil {
			return err
		}
		page.Charges = &charges
	}
	return v.render(statusOf(extend), views.Booking(v.Frame, page))
}

func (p *portal) extend(v *visit) error {
	b, err := p.bookingInPath(v)
	if err != nil {
		return err
	}
	var longer booking.Booking
	// The form says how long the booking was, so that sending it again does not extend it again.
	if was := v.field("was"); was != "" && was != period.FormatDuration(b.Duration) {
		err = problem.New(problem.Conflict, "It has changed since you saw it, and is now booked for %s. Extend it again if that is not enough.", period.Spoken(b.Duration))
	} else {
		longer, err = p.Bookings.Edit(v.ctx, v.Actor, b.ID, booking.EditInput{ExtendBy: new(v.field("extend_by"))})
	}
	switch {
	case err == nil:
		return v.redirect(ui.BookingURL(b.ID), "Extended to "+period.Spoken(longer.Duration)+" in all.")
	case mendable(err) && !b.State.Over():
		return p.showBooking(v, b, v.rejected(err))
	default:
		return err
	}
}

func (p *portal) release(v *visit) error {
	id, err := booking.ParseID(v.segment("id"))
	if err != nil {
		return err
	}
	b, err := p.Bookings.Release(v.ctx, v.Actor, id)
	switch {
	case err != nil:
		return err
	case b.State == schedule.Ended:
		return v.redirect(ui.BookingURL(id), "Released. Its charges have stopped.")
	default:
		return v.redirect(ui.BookingURL(id), "Cancelled.")
	}
}
