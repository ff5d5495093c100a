package api

import (
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func (a *api) askRoutes() {
	handle(a, route{method: http.MethodGet, path: "/bookings/{id}/headroom", id: "get-headroom", summary: "See how far a booking can be extended"}, a.headroom)
	handle(a, route{method: http.MethodGet, path: "/bookings/{id}/holders", id: "list-holders", summary: "List whom a queued booking may ask"}, a.holders)
	handle(a, route{method: http.MethodPost, path: "/bookings/{id}/asks", id: "ask-holder", summary: "Ask a holder to release early"}, a.ask)
}

func (a *api) headroom(ctx context.Context, actor access.Actor, in *ByID) (wire.Headroom, error) {
	id, err := booking.ParseID(in.ID)
	if err != nil {
		return wire.Headroom{}, err
	}
	b, err := a.Bookings.Get(ctx, actor, id)
	if err != nil {
		return wire.Headroom{}, err
	}
	room, err := a.Bookings.Headroom(ctx, actor, id)
	if room == nil {
		return wire.Headroom{}, err
	}
	return wire.Headroom{Duration: new(period.FormatDuration(b.Duration + room.By)), Limit: room.Limit}, err
}

type holdersRequest struct {
	ByID
	Paging
}

func (a *api) holders(ctx context.Context, actor access.Actor, in *holdersRequest) (wire.List[wire.HolderToAsk], error) {
	id, err := booking.ParseID(in.ID)
	if err != nil {
		return wire.List[wire.HolderToAsk]{}, err
	}
	holders, err := a.Bookings.Holders(ctx, actor, id)
	if err != nil {
		return wire.List[wire.HolderToAsk]{}, err
	}
	return pageOf(holders, in.Paging, func(h booking.Holder) wire.HolderToAsk {
		return wire.HolderToAsk{Booking: bookingOut(h.Booking), Asked: h.Asked}
	})
}

func (a *api) ask(ctx context.Context, actor access.Actor, in *struct {
	ByID
	Paging
	Body wire.AskRequest
},
) (none wire.List[wire.HolderToAsk], err error) {
	id, err := booking.ParseID(in.ID)
	if err != nil {
		return none, err
	}
	holder, err := booking.ParseID(in.Body.HolderID)
	if err != nil {
		return none, problem.Field("holder_id", "is not a booking's id")
	}
	if err := a.Bookings.Ask(ctx, actor, id, holder, in.Body.Note); err != nil {
		return none, err
	}
	return a.holders(ctx, actor, &holdersRequest{in.ByID, in.Paging})
}
