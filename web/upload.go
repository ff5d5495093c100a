package web

import (
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/berth-gpu/berth/handlers/api"
	"github.com/berth-gpu/berth/internal/core/tabular"
	"github.com/berth-gpu/berth/views"
)

// uploadPause is how long an upload may stand still.
const uploadPause = time.Minute

// limitForms bounds the bodies of requests to pages.
func limitForms(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		limit := int64(maxFormBytes)
		if r.URL.Path == views.ImportPath && strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
			limit += tabular.MaxBytes
		}
		r.Body = http.MaxBytesReader(w, r.Body, limit)
		next.ServeHTTP(w, r)
	})
}

// awaitUploads lets a file to import take longer than the server's read timeout, while it keeps
// coming. Only a handler's reading does that, and none reads before it has seen an admin.
func awaitUploads(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isUpload(r) {
			// The server goes on looking at its own request's body.
			r = r.WithContext(r.Context())
			r.Body = &patientBody{ReadCloser: r.Body, control: http.NewResponseController(w)}
		}
		next.ServeHTTP(w, r)
	})
}

func isUpload(r *http.Request) bool {
	return r.ContentLength != 0 && (r.URL.Path == views.ImportPath || strings.HasPrefix(r.URL.Path, api.Root+api.ImportsPath))
}

type patientBody struct {
	io.ReadCloser
	control *http.ResponseController
	ended   bool
}

func (b *patientBody) Read(p []byte) (int, error) {
	// A deadline that is set after the body's end would cancel the request when it passes.
	if !b.ended {
		_ = b.control.SetReadDeadline(time.Now().Add(uploadPause)) // Without one to move, there is none to miss.
	}
	n, err := b.ReadCloser.Read(p)
	b.ended = b.ended || err != nil
	return n, err
}
