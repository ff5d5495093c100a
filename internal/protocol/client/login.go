package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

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
