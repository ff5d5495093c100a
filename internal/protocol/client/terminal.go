package client

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// maxPage is the most items that the portal gives at once.
const maxPage = 1000

// Away reports whether a call failed for want of a working portal, so that the same call may succeed later.
func Away(err error) bool {
	if p, ok := errors.AsType[*wire.Problem](err); ok {
		return passing(p.Status)
	}
	if other, ok := errors.AsType[*StatusError](err); ok {
		return passing(other.Status)
	}
	_, unreached := errors.AsType[*unreachedError](err)
	return unreached
}

// RetryAfter is how long the portal has asked the caller to wait, or zero.
func RetryAfter(err error) time.Duration {
	if p, ok := errors.AsType[*wire.Problem](err); ok {
		return time.Duration(p.RetryAfter) * time.Second
	}
	return 0
}

func passing(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests
}

// unreachedError is a call that got no whole answer. The portal may have acted on it.
type unreachedError struct{ error }

func (e *unreachedError) Unwrap() error { return e.error }

// BeginLogin asks for a personal token. It needs no token itself.
func (c *Client) BeginLogin(ctx context.Context, name string) (wire.Login, error) {
	return call[wire.Login](ctx, c, request{method: http.MethodPost, path: "/logins", body: wire.LoginRequest{Name: name}})
}

// CollectToken gives a login's token, or nil while nobody has answered.
func (c *Client) CollectToken(ctx context.Context, secret string) (*wire.PersonalToken, error) {
	answer, err := call[wire.LoginAnswer](ctx, c, request{method: http.MethodPost, path: "/logins/token", body: wire.LoginPoll{Secret: secret}})
	return answer.Token, err
}

// RevokeToken ends one of the caller's personal tokens.
func (c *Client) RevokeToken(ctx context.Context, id string) error {
	_, err := call[struct{}](ctx, c, request{method: http.MethodDelete, path: "/tokens/" + url.PathEscape(id)})
	return err
}

// Me says whom the client's token acts as.
func (c *Client) Me(ctx context.Context) (wire.Me, error) {
	return call[wire.Me](ctx, c, request{method: http.MethodGet, path: "/me"})
}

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

// Chargeback says what the caller's teams, or one of them, owe for a month; by default the present one.
func (c *Client) Chargeback(ctx context.Context, month, team string) (wire.Chargeback, error) {
	return call[wire.Chargeback](ctx, c, request{method: http.MethodGet, path: "/chargeback", query: url.Values{"from": {month}, "to": {month}, "team": {team}}})
}

// Statement fetches a team's month.
func (c *Client) Statement(ctx context.Context, month, team string) (wire.Statement, error) {
	return call[wire.Statement](ctx, c, request{method: http.MethodGet, path: "/statements/" + url.PathEscape(month) + "/" + url.PathEscape(team)})
}

// list follows a list's cursors until it has limit items, or with zero all.
func list[T any](ctx context.Context, c *Client, path string, query url.Values, limit int) ([]T, error) {
	items := []T{}
	for {
		size := maxPage
		if limit > 0 {
			size = min(size, limit-len(items))
		}
		query.Set("limit", strconv.Itoa(size))
		page, err := call[wire.List[T]](ctx, c, request{method: http.MethodGet, path: path, query: query})
		if err != nil {
			return nil, err
		}
		if items = append(items, page.Items...); page.Next == nil || limit > 0 && len(items) >= limit {
			return items, nil
		}
		query.Set("cursor", *page.Next)
	}
}
