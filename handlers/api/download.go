package api

import (
	"context"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

// download is an answer that is a file.
type download struct {
	ContentType string `header:"Content-Type"`
	Disposition string `header:"Content-Disposition"`
	Body        []byte
}

// stream answers with a file that is too large to hold.
func (a *api) stream(ctx context.Context, contentType, disposition string, write func(io.Writer) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(out huma.Context) {
		out.SetHeader("Content-Type", contentType)
		out.SetHeader("Content-Disposition", disposition)
		out.SetStatus(http.StatusOK)
		if err := write(out.BodyWriter()); err != nil {
			a.log.WarnContext(ctx, "an export broke off", "operation", out.Operation().OperationID, "error", err)
			// Breaking the connection keeps a part from passing for the whole.
			panic(http.ErrAbortHandler)
		}
	}}
}
