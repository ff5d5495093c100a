package pages

import (
	"errors"
	"net/url"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/finding"
	"github.com/berth-gpu/berth/internal/planning/insight"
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
	return p.showBooking(v, b, views.BookingPage{Extend: ui.Form{Values: url.Values{"extend_by": {"1h"}}}})
}

// showBooking completes a page that has only its form.
func (p *portal) showBooking(v *visit, b booking.Booking, page views.BookingPage) (err error) {
	v.standIn(ui.BookingURL(b.ID))
	if page.Settings, err = p.Org.Settings(v.ctx, v.Actor); err != nil {
		return err
	}
	if page.Place, err = p.Bookings.PlaceOf(v.ctx, v.Actor, b); err != nil {
		return err
	}
	if page.Held, err = p.Spans.HeldBy(v.ctx, v.Actor, b.ID); err != nil {
		return err
	}
	if err := p.addUse(v, b, &page); err != nil {
		return err
	}
	if page.History, err = p.Bookings.History(v.ctx, v.Actor, b.ID); err != nil {
		return err
	}
	if b.MayChange(v.Actor) {
		if err := p.addOptions(v, b, &page); err != nil {
			return err
		}
	}
	if v.Actor.Sees(b.TeamID) {
		charges, err := p.Chargeback.OfBooking(v.ctx, v.Actor, b.ID)
		if err != nil {
			return err
		}
		page.Charges = &charges
	}
	return v.render(statusOf(page.Extend), views.Booking(v.Frame, page))
}

// addUse adds what the agents have seen of a booking. A refresh leaves the charts as they are.
func (p *portal) addUse(v *visit, b booking.Booking, page *views.BookingPage) (err error) {
	if page.Findings, err = p.openFindings(v, finding.Filter{BookingID: b.ID}); err != nil {
		return err
	}
	if page.Work, err = p.Output.OfBooking(v.ctx, v.Actor, b.ID); err != nil {
		return err
	}
	if page.Verdict, err = p.Insight.Verdict(v.ctx, v.Actor, b.ID); err != nil || v.fromHTMX() {
		return err
	}
	page.Charts, err = p.Insight.History(v.ctx, v.Actor, insight.Subject{BookingID: b.ID}, period.Interval{})
	return err
}

// addOptions adds what is open to those who may change a booking.
func (p *portal) addOptions(v *visit, b booking.Booking, page *views.BookingPage) (err error) {
	if b.State == schedule.Queued {
		page.Holders, err = p.Bookings.Holders(v.ctx, v.Actor, b.ID)
		return err
	}
	if page.Asks, err = p.Bookings.Asks(v.ctx, v.Actor, b); err != nil {
		return err
	}
	page.Headroom, err = p.Bookings.Headroom(v.ctx, v.Actor, b.ID)
	return err
}

func (p *portal) ask(v *visit) error {
	id, err := booking.ParseID(v.segment("id"))
	if err != nil {
		return err
	}
	holder, err := booking.ParseID(v.field("holder"))
	if err != nil {
		return err
	}
	if err := p.Bookings.Ask(v.ctx, v.Actor, id, holder, v.field("note")); err != nil {
		return err
	}
	return v.redirect(ui.BookingURL(id), "They have been asked.")
}

func (p *portal) extend(v *visit) error {
	b, err := p.bookingInPath(v)
	if err != nil {
		return err
	}
	in := booking.EditInput{ExtendBy: new(v.field("extend_by"))}
	if v.r.PostForm.Has("duration") {
		in = booking.EditInput{Duration: new(v.field("duration")), Overtime: v.field("overtime") != ""}
	}
	var longer booking.Booking
	// The form says how long the booking was, so that sending it again does not extend it again.
	if was := v.field("was"); was != "" && was != period.FormatDuration(b.Duration) {
		err = problem.New(problem.Conflict, "It has changed since you saw it, and is now booked for %s. Extend it again if that is not enough.", period.Spoken(b.Duration))
	} else {
		longer, err = p.Bookings.Edit(v.ctx, v.Actor, b.ID, in)
	}
	switch {
	case err == nil:
		return v.redirect(ui.BookingURL(b.ID), savedUnlessAsked(b.Approval, longer.Approval, "Extended to "+period.Spoken(longer.Duration)+" in all."))
	case mendable(err) && !b.State.Over():
		page := views.BookingPage{Extend: v.rejected(err)}
		if refusal, refused := errors.AsType[*booking.Refusal](err); refused {
			page.Edits = refusal.Edits
		}
		return p.showBooking(v, b, page)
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
	case b.SeriesID != 0 && v.Param("from") == "series":
		return v.redirect(ui.SeriesURL(b.SeriesID), "That occurrence is cancelled.")
	case b.State == schedule.Ended:
		return v.redirect(ui.BookingURL(id), v.IfCharging("Released. Its charges have stopped.", "Released."))
	default:
		return v.redirect(ui.BookingURL(id), "Cancelled.")
	}
}

func (p *portal) replace(v *visit) error {
	id, err := booking.ParseID(v.segment("id"))
	if err != nil {
		return err
	}
	if _, err := p.Bookings.Replace(v.ctx, v.Actor, id); err != nil {
		return err
	}
	return v.redirect(ui.BookingURL(id), "It has given up those GPUs, and has the rest of its time on others.")
}
