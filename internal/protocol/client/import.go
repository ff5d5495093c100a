package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// Import streams a file of the kind usage or sacct, whose size is -1 if it is
// not known. It may take minutes, so only ctx limits it.
func (c *Client) Import(ctx context.Context, kind string, file io.Reader, size int64, options wire.ImportOptions) (wire.Imported, error) {
	patient := Client{base: c.base, token: c.token, http: new(*c.http)}
	patient.http.Timeout = 0
	return call[wire.Imported](ctx, &patient, request{
		method: http.MethodPost, path: "/imports/" + url.PathEscape(kind), file: file, size: size,
		query: url.Values{
			"create_missing": {strconv.FormatBool(options.CreateMissing)}, "history_only": {strconv.FormatBool(options.HistoryOnly)},
			"dry_run": {strconv.FormatBool(options.DryRun)}, "timezone": {options.Timezone}, "date_order": {options.DateOrder},
			"decimal_mark": {options.DecimalMark}, "repeated_hour": {options.RepeatedHour},
		},
	})
}
