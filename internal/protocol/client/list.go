package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// maxPage is the most items that the portal gives at once.
const maxPage = 1000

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
