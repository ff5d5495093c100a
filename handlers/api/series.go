package api

import (
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func (a *api) seriesRoutes() {
	handleFully(a, route{method: http.MethodPost, path: "/series", id: "create-series", summary: "Book GPUs daily or weekly", status: http.StatusCreated}, a.createSeries)
	handle(a, route{method: http.MethodGet, path: "/series/{id}", id: "get-series", summary: "Get a series"}, onSeries(a.Bookings.Series))
	handle(a, route{method: http.MethodPost, path: "/series/{id}/cancel", id: "cancel-series", summary: "Cancel the occurrences that have not started"}, onSeries(a.Bookings.CancelSeries))
}

func (a *api) createSeries(ctx context.Context, actor access.Actor, in *struct {
	Idempotent
	Body wire.SeriesRequest
},
) (*answer[wire.Series], error) {
	series, created, err := a.Bookings.CreateSeries(ctx, actor, requestIn(in.Body.BookingRequest), booking.Repeat(in.Body.Repeat), in.Key)
	return createdOrFound(created, seriesOut(series)), err
}

func onSeries(operation func(context.Context, access.Actor, int64) (booking.Series, error)) func(context.Context, access.Actor, *ByID) (wire.Series, error) {
	return func(ctx context.Context, actor access.Actor, in *ByID) (wire.Series, error) {
		id, err := in.parse("series")
		if err != nil {
			return wire.Series{}, err
		}
		series, err := operation(ctx, actor, id)
		return seriesOut(series), err
	}
}

func seriesOut(s booking.Series) wire.Series {
	return wire.Series{
		ID: idOut(s.ID), Repeat: wire.Repeat(s.Repeat), Bookings: listOf(s.Bookings, 0, bookingOut).Items, Skipped: listOf(s.Skipped, 0, clashOut).Items,
	}
}

func clashOut(c booking.Clash) wire.Clash {
	return wire.Clash{Start: c.Start, Reason: *reasonOut(&c.Reason)}
}
