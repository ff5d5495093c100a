package client

import (
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// RecordWork says what a booking has done. A repeat changes nothing.
func (c *Client) RecordWork(ctx context.Context, id string, work wire.Work) (wire.Work, error) {
	return call[wire.Work](ctx, c, request{method: http.MethodPost, path: bookingPath(id) + "/work", body: work})
}
