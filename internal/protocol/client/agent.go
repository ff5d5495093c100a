package client

import (
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// Enroll exchanges the client's join token for a token of the named node.
func (c *Client) Enroll(ctx context.Context, node string) (wire.Enrollment, error) {
	return call[wire.Enrollment](ctx, c, request{method: http.MethodPost, path: "/agent/enroll", body: wire.EnrollRequest{Node: node}})
}

// Report sends a node's reports, oldest first. The portal takes all of them or none.
func (c *Client) Report(ctx context.Context, reports []wire.Report) (wire.Checkin, error) {
	return call[wire.Checkin](ctx, c, request{method: http.MethodPost, path: "/agent/reports", body: wire.Reports{Reports: reports}})
}
