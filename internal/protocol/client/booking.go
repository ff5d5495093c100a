package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// Book makes a booking. Repeating a call with the same non-empty key returns the first call's booking.
func (c *Client) Book(ctx context.Context, in wire.BookingRequest, idempotencyKey string) (wire.Booking, error) {
	return call[wire.Booking](ctx, c, request{method: http.MethodPost, path: "/bookings", body: in, idempotencyKey: idempotencyKey})
}

// Quote says what Book would answer now, and books nothing.
func (c *Client) Quote(ctx context.Context, in wire.BookingRequest) (wire.Quote, error) {
	return call[wire.Quote](ctx, c, request{method: http.MethodPost, path: "/quotes", body: in})
}

// Booking fetches one booking.
func (c *Client) Booking(ctx context.Context, id string) (wire.Booking, error) {
	return call[wire.Booking](ctx, c, request{method: http.MethodGet, path: bookingPath(id)})
}

// Edit changes a booking as a whole or not at all.
func (c *Client) Edit(ctx context.Context, id string, in wire.BookingEdit) (wire.Booking, error) {
	return call[wire.Booking](ctx, c, request{method: http.MethodPatch, path: bookingPath(id), body: in})
}

// Release cancels a booking that waits, or ends one that runs.
func (c *Client) Release(ctx context.Context, id string) (wire.Booking, error) {
	return call[wire.Booking](ctx, c, request{method: http.MethodPost, path: bookingPath(id) + "/release"})
}

func bookingPath(id string) string { return "/bookings/" + url.PathEscape(id) }
