package api

import (
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func (a *api) bookingRoutes() {
	handleCreation(a, route{method: http.MethodPost, path: "/bookings", id: "create-booking", summary: "Book GPUs"}, a.createBooking)
	handle(a, route{method: http.MethodPost, path: "/quotes", id: "get-quote", summary: "See what a request would get"}, a.quote)
	handle(a, route{method: http.MethodGet, path: "/bookings", id: "list-bookings", summary: "List bookings, newest first"}, a.listBookings)
	handle(a, route{method: http.MethodGet, path: "/bookings/{id}", id: "get-booking", summary: "Get a booking"}, a.getBooking)
	handle(a, route{method: http.MethodPatch, path: "/bookings/{id}", id: "edit-booking", summary: "Move, resize, extend or rename a booking"}, a.editBooking)
	handle(a, route{method: http.MethodPost, path: "/bookings/{id}/release", id: "release-booking", summary: "End or cancel a booking"}, a.releaseBooking)
	handle(a, route{method: http.MethodPost, path: "/bookings/{id}/replace", id: "replace-booking", summary: "Leave a failed GPU or silent node for other GPUs"}, a.replaceBooking)
	handle(a, route{method: http.MethodPost, path: "/offers", id: "list-offers", summary: "Quote a need in every pool that would do"}, a.offers)
	handle(a, route{method: http.MethodGet, path: "/bookings/{id}/events", id: "list-booking-events", summary: "Get a booking's history"}, a.bookingEvents)
}

func (a *api) createBooking(ctx context.Context, actor access.Actor, in *struct {
	Idempotent
	Body wire.BookingRequest
},
) (*answer[wire.Booking], error) {
	b, created, err := a.Bookings.Create(ctx, actor, requestIn(in.Body), in.Key)
	return createdOrFound(created, bookingOut(b)), err
}

func (a *api) quote(ctx context.Context, actor access.Actor, in *struct{ Body wire.BookingRequest }) (wire.Advice, error) {
	advice, err := a.Bookings.Advise(ctx, actor, requestIn(in.Body))
	return adviceOut(advice), err
}

func (a *api) listBookings(ctx context.Context, actor access.Actor, in *struct {
	State []schedule.State `query:"state" doc:"One or more, separated by commas."`
	Team  string           `query:"team"`
	Pool  string           `query:"pool"`
	Mine  bool             `query:"mine" doc:"Only those that the caller owns."`
	Paging
},
) (wire.List[wire.Booking], error) {
	before, err := in.position()
	if err != nil {
		return wire.List[wire.Booking]{}, err
	}
	filter := booking.Filter{States: in.State, Team: in.Team, Pool: in.Pool}
	if in.Mine {
		filter.OwnerID = actor.ID
	}
	page, next, err := a.Bookings.List(ctx, actor, filter, before, in.Limit)
	return listOf(page, next, bookingOut), err
}

// onBooking presents the booking that an operation on the path's id returns.
func onBooking(in ByID, operation func(id int64) (booking.Booking, error)) (wire.Booking, error) {
	id, err := booking.ParseID(in.ID)
	if err != nil {
		return wire.Booking{}, err
	}
	b, err := operation(id)
	return bookingOut(b), err
}

func (a *api) getBooking(ctx context.Context, actor access.Actor, in *ByID) (wire.Booking, error) {
	return onBooking(*in, func(id int64) (booking.Booking, error) { return a.Bookings.Get(ctx, actor, id) })
}

func (a *api) editBooking(ctx context.Context, actor access.Actor, in *struct {
	ByID
	Body wire.BookingEdit
},
) (wire.Booking, error) {
	return onBooking(in.ByID, func(id int64) (booking.Booking, error) {
		return a.Bookings.Edit(ctx, actor, id, editIn(in.Body))
	})
}

func (a *api) releaseBooking(ctx context.Context, actor access.Actor, in *ByID) (wire.Booking, error) {
	return onBooking(*in, func(id int64) (booking.Booking, error) { return a.Bookings.Release(ctx, actor, id) })
}

func (a *api) replaceBooking(ctx context.Context, actor access.Actor, in *ByID) (wire.Booking, error) {
	return onBooking(*in, func(id int64) (booking.Booking, error) { return a.Bookings.Replace(ctx, actor, id) })
}

func (a *api) offers(ctx context.Context, actor access.Actor, in *struct {
	Paging
	Body wire.OfferRequest
},
) (wire.List[wire.Offer], error) {
	offers, err := a.Bookings.Offers(ctx, actor, requestIn(in.Body.BookingRequest), in.Body.MinMemoryGB)
	if err != nil {
		return wire.List[wire.Offer]{}, err
	}
	return pageOf(offers, in.Paging, func(o booking.Offer) wire.Offer {
		out := wire.Offer{Pool: o.Pool.Name, MemoryMiB: o.Pool.MemoryMiB, Request: requestOut(o.Request), Refusal: reasonOut(o.Refusal)}
		if o.Refusal == nil {
			out.Quote = new(quoteOut(o.Quote))
		}
		return out
	})
}

func (a *api) bookingEvents(ctx context.Context, actor access.Actor, in *struct {
	ByID
	Paging
},
) (wire.List[wire.Event], error) {
	id, err := booking.ParseID(in.ID)
	if err != nil {
		return wire.List[wire.Event]{}, err
	}
	events, err := a.Bookings.History(ctx, actor, id)
	if err != nil {
		return wire.List[wire.Event]{}, err
	}
	return pageOf(events, in.Paging, func(e booking.Event) wire.Event { return wire.Event{At: e.At, Kind: string(e.Kind), Text: e.Text} })
}

func requestIn(r wire.BookingRequest) booking.Input {
	return booking.Input{
		Team: r.Team, Pool: r.Pool, GPUs: r.GPUs, Duration: r.Duration, Start: r.Start, Class: r.Class, Interruptible: r.Interruptible,
		Supervised: r.Supervised, StartEarly: schedule.Early(r.StartEarly), Name: r.Name, Project: r.Project, Workload: booking.Workload(r.Workload),
		Colleagues: r.Colleagues, CheckpointSignal: r.CheckpointSignal, DataNodes: r.DataNodes, Owner: r.Owner,
		Wish: schedule.Wish{WholeNodes: r.WholeNodes, Nodes: r.Nodes, GPUUUIDs: r.GPUUUIDs, Labels: r.Labels, MinCUDA: r.MinCUDA},
	}
}

func requestOut(in booking.Input) wire.BookingRequest {
	return wire.BookingRequest{
		Team: in.Team, Pool: in.Pool, GPUs: in.GPUs, Duration: in.Duration, Start: in.Start, Class: in.Class, Interruptible: in.Interruptible,
		Supervised: in.Supervised, StartEarly: string(in.StartEarly), Name: in.Name, Project: in.Project, Wish: wishOut(in.Wish),
		Colleagues: in.Colleagues, CheckpointSignal: in.CheckpointSignal, Workload: string(in.Workload), DataNodes: in.DataNodes, Owner: in.Owner,
	}
}

func editIn(e wire.BookingEdit) booking.EditInput {
	return booking.EditInput{Start: e.Start, Duration: e.Duration, GPUs: e.GPUs, Name: e.Name, Workload: e.Workload, Overtime: e.Overtime, Colleagues: e.Colleagues}
}

func extensionOut(e booking.Extension) wire.BookingEdit {
	return wire.BookingEdit{Duration: e.Duration, Overtime: e.Overtime}
}

func wishOut(w schedule.Wish) wire.Wish {
	return wire.Wish{WholeNodes: w.WholeNodes, Nodes: w.Nodes, GPUUUIDs: w.GPUUUIDs, Labels: w.Labels, MinCUDA: w.MinCUDA}
}

func bookingOut(b booking.Booking) wire.Booking {
	out := wire.Booking{
		ID: idOut(b.ID), State: string(b.State), Name: b.Name, Team: b.Team, Project: b.Project, Owner: b.Owner, Pool: b.Pool,
		GPUs: b.GPUs, Duration: period.FormatDuration(b.Duration), Class: b.Class, Interruptible: b.Interruptible,
		StartEarly: string(b.StartEarly), Start: b.Start, End: b.End, PromisedStart: b.PromisedStart, ExpectedStart: b.ExpectedStart,
		Borrowed: b.Borrowed, Reason: reasonOut(b.Reason), Placement: []wire.Placement{}, CreatedAt: b.CreatedAt, Workload: string(b.Workload),
		Overtime: b.Overtime, Troubled: b.Troubled(), Wish: wishOut(b.Wish), Colleagues: b.Colleagues, CheckpointSignal: b.CheckpointSignal,
		Noticed: b.Noticed, Outcome: string(b.Result.Outcome), ExitCode: b.Result.ExitCode,
		SeriesID: idOrEmpty(b.SeriesID), Replaces: idOrEmpty(b.Replaces), ReplacedBy: idOrEmpty(b.ReplacedBy),
	}
	if b.Approval != nil {
		out.Approval = new(approvalOut(*b.Approval))
	}
	for _, on := range b.Placement {
		placement := wire.Placement{Node: on.Node}
		for _, gpu := range on.GPUs {
			placement.GPUUUIDs = append(placement.GPUUUIDs, gpu.UUID)
		}
		out.Placement = append(out.Placement, placement)
	}
	return out
}

func quoteOut(q booking.Quote) wire.Quote {
	out := wire.Quote{
		Start: q.Start, End: q.End, PromisedStart: q.PromisedStart, Borrowed: q.Borrowed, Currency: q.Currency.Code,
		GPUHours: hoursOut(q.GPUSeconds), Cost: amountOut(q.Cost, q.Currency), Reason: reasonOut(q.Reason),
		Quota: (*wire.Allowance)(q.Quota), PersonCap: (*wire.Allowance)(q.PersonCap), DataNodes: q.DataNodes, Approval: needOut(q.Approval),
	}
	if q.Budget != nil {
		out.Budget = new(budgetOut(*q.Budget))
	}
	return out
}

func reasonOut(r *booking.Reason) *wire.Reason {
	if r == nil {
		return nil
	}
	out := &wire.Reason{Code: r.Code(), Text: r.Text, Short: r.Short, Until: r.Until}
	if r.Budget != nil {
		out.Budget = new(budgetOut(*r.Budget))
	}
	return out
}
