package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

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

// BookingFilter picks bookings. An empty field picks all.
type BookingFilter struct {
	States     []string
	Team, Pool string
	Mine       bool
	Limit      int
}

// Bookings lists bookings, newest first.
func (c *Client) Bookings(ctx context.Context, f BookingFilter) ([]wire.Booking, error) {
	query := url.Values{"team": {f.Team}, "pool": {f.Pool}, "mine": {strconv.FormatBool(f.Mine)}}
	if len(f.States) > 0 {
		query.Set("state", strings.Join(f.States, ","))
	}
	return list[wire.Booking](ctx, c, "/bookings", query, f.Limit)
}

// RecordOutcome says how a booking's command ended.
func (c *Client) RecordOutcome(ctx context.Context, id string, result wire.Result) (wire.Booking, error) {
	return call[wire.Booking](ctx, c, request{method: http.MethodPost, path: bookingPath(id) + "/outcome", body: result})
}

// RecordWork says what a booking has done. A repeat changes nothing.
func (c *Client) RecordWork(ctx context.Context, id string, work wire.Work) (wire.Work, error) {
	return call[wire.Work](ctx, c, request{method: http.MethodPost, path: bookingPath(id) + "/work", body: work})
}
