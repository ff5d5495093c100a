package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// Pools lists all pools.
func (c *Client) Pools(ctx context.Context) ([]wire.Pool, error) {
	return list[wire.Pool](ctx, c, "/pools", url.Values{}, 0)
}

// Availability says when some GPUs of each pool can next be had. An empty team or duration is that of the caller's last booking.
func (c *Client) Availability(ctx context.Context, team, duration string) (wire.Availability, error) {
	return call[wire.Availability](ctx, c, request{method: http.MethodGet, path: "/availability", query: url.Values{"team": {team}, "duration": {duration}}})
}

// GPUsOn lists a node's GPUs.
func (c *Client) GPUsOn(ctx context.Context, node string) ([]wire.GPU, error) {
	return list[wire.GPU](ctx, c, "/gpus", url.Values{"node": {node}}, 0)
}
