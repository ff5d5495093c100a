package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// Apply sends an organisation file.
func (c *Client) Apply(ctx context.Context, file []byte, dryRun bool) (wire.Applied, error) {
	return call[wire.Applied](ctx, c, request{
		method: http.MethodPut, path: "/organisation", query: url.Values{"dry_run": {strconv.FormatBool(dryRun)}},
		body: wire.OrgFile{YAML: append([]byte{}, file...)},
	})
}

// Export fetches the organisation as a file.
func (c *Client) Export(ctx context.Context) ([]byte, error) {
	file, err := call[wire.OrgFile](ctx, c, request{method: http.MethodGet, path: "/organisation"})
	return file.YAML, err
}

// CreateJoinToken makes a token with which nodes enrol.
func (c *Client) CreateJoinToken(ctx context.Context, in wire.JoinTokenRequest) (wire.JoinToken, error) {
	return call[wire.JoinToken](ctx, c, request{method: http.MethodPost, path: "/join-tokens", body: in})
}
