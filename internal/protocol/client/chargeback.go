package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// Chargeback says what the caller's teams, or one of them, owe for a month; by default the present one.
func (c *Client) Chargeback(ctx context.Context, month, team string) (wire.Chargeback, error) {
	return call[wire.Chargeback](ctx, c, request{method: http.MethodGet, path: "/chargeback", query: url.Values{"from": {month}, "to": {month}, "team": {team}}})
}

// Statement fetches a team's month.
func (c *Client) Statement(ctx context.Context, month, team string) (wire.Statement, error) {
	return call[wire.Statement](ctx, c, request{method: http.MethodGet, path: "/statements/" + url.PathEscape(month) + "/" + url.PathEscape(team)})
}
