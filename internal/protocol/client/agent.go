package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// Enroll exchanges the client's join token for a token of the named node.
func (c *Client) Enroll(ctx context.Context, node string) (wire.Enrollment, error) {
	return call[wire.Enrollment](ctx, c, request{method: http.MethodPost, path: "/agent/enroll", body: wire.EnrollRequest{Node: node}})
}

// Report sends a node's reports, oldest first. The portal takes all of them or none.
func (c *Client) Report(ctx context.Context, reports wire.Reports) (wire.Checkin, error) {
	return call[wire.Checkin](ctx, c, request{method: http.MethodPost, path: "/agent/reports", body: reports})
}

// Ping asks whether the portal lives, and needs no token. It returns the
// answer's date, which is in whole seconds, and zero if there is none.
func (c *Client) Ping(ctx context.Context) (time.Time, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.base+"/healthz", nil)
	if err != nil {
		return time.Time{}, fmt.Errorf("build the request: %w", err)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return time.Time{}, fmt.Errorf("cannot reach the portal: %w", err)
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<10))
	if resp.StatusCode != http.StatusOK || string(body) != "ok\n" {
		return time.Time{}, failure(resp, req.URL, body)
	}
	date, _ := http.ParseTime(resp.Header.Get("Date"))
	return date, nil
}
