package pages

import (
	"errors"
	"net/url"
	"strconv"
	"strings"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

func (p *portal) editForm(v *visit) error {
	b, err := p.bookingInPath(v)
	if err != nil {
		return err
	}
	colleagues, err := p.Insight.ColleagueHandles(v.ctx, v.Actor, b)
	if err != nil {
		return err
	}
	fields := map[string]string{"name": b.Name, "gpus": strconv.Itoa(b.GPUs), "duration": period.FormatDuration(b.Duration)}
	fields["workload"] = string(b.Workload)
	fields["colleagues"] = strings.Join(colleagues, ", ")
	if b.FixedStart != nil {
		fields["start"] = v.Local(*b.FixedStart)
	}
	values := url.Values{}
	for name, value := range fields {
		values.Set(name, value)
		values.Set("was_"+name, value)
	}
	return v.show(views.Edit(v.Frame, b, ui.Form{Values: values}, nil))
}

func (p *portal) edit(v *visit) error {
	b, err := p.bookingInPath(v)
	if err != nil {
		return err
	}
	in, note, err := readEdit(v)
	var edited booking.Booking
	if err == nil {
		edited, err = p.Bookings.Edit(v.ctx, v.Actor, b.ID, in)
	}
	switch {
	case err == nil:
		return v.redirect(ui.BookingURL(b.ID), strings.TrimSpace(savedUnlessAsked(b.Approval, edited.Approval, "Saved.")+" "+note))
	case mendable(err):
		var offered []booking.Extension
		if refusal, refused := errors.AsType[*booking.Refusal](err); refused {
			offered = refusal.Edits
		}
		return v.render(statusOf(v.rejected(err)), views.Edit(v.Frame, b, v.rejected(err), offered))
	default:
		return err
	}
}

// readEdit takes only the fields that the person changed. A new name then
// needs no room, and does not undo what someone else changed meanwhile.
func readEdit(v *visit) (in booking.EditInput, note string, err error) {
	changed := func(name string) bool {
		return v.r.PostForm.Has(name) && (!v.r.PostForm.Has("was_"+name) || v.field(name) != v.field("was_"+name))
	}
	if changed("name") {
		in.Name = new(v.field("name"))
	}
	if changed("workload") {
		in.Workload = new(v.field("workload"))
	}
	if changed("colleagues") {
		in.Colleagues = new(splitNames(v.field("colleagues")))
	}
	if changed("duration") {
		in.Duration, in.Overtime = new(v.field("duration")), v.field("overtime") != ""
	}
	if changed("gpus") {
		gpus, err := parseCount("gpus", v.field("gpus"))
		if err != nil {
			return in, "", err
		}
		in.GPUs = &gpus
	}
	if changed("start") {
		in.Start, note, err = parseStart(v.field("start"), v.Actor.Zone)
	}
	return in, note, err
}
