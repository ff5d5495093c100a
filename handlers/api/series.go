package api

import (
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func (a *api) seriesRoutes() {
	handleCreation(a, route{method: http.MethodPost, path: "/series", id: "create-series", summary: "Book GPUs daily or weekly"}, a.createSeries)
	handle(a, route{method: http.MethodGet, path: "/series/{id}", id: "get-series", summary: "Get a series"}, onThing("series", a.Bookings.Series, seriesOut))
	handle(a, route{method: http.MethodPost, path: "/series/{id}/cancel", id: "cancel-series", summary: "Cancel the occurrences that have not started"}, onThing("series", a.Bookings.CancelSeries, seriesOut))
}

func (a *api) createSeries(ctx context.Context, actor access.Actor, in *struct {
	Idempotent
	Body wire.SeriesRequest
},
) (*answer[wire.Series], error) {
	series, created, err := a.Bookings.CreateSeries(ctx, actor, requestIn(in.Body.BookingRequest), booking.Repeat(in.Body.Repeat), in.Key)
	return createdOrFound(created, seriesOut(series)), err
}

func seriesOut(s booking.Series) wire.Series {
	return wire.Series{
		ID: idOut(s.ID), Repeat: wire.Repeat(s.Repeat), Bookings: eachOut(s.Bookings, bookingOut), Skipped: eachOut(s.Skipped, clashOut),
	}
}

func clashOut(c booking.Clash) wire.Clash {
	return wire.Clash{Start: c.Start, Reason: *reasonOut(&c.Reason)}
}
