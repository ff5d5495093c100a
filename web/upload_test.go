package web

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// deadlines counts how often a response's read deadline is moved.
type deadlines struct {
	http.ResponseWriter
	moved int
}

func (d *deadlines) SetReadDeadline(time.Time) error {
	d.moved++
	return nil
}

func TestOnlyAnImportMovesItsReadDeadlineAndNotAfterItsEnd(t *testing.T) {
	t.Parallel()
	for path, want := range map[string]int{"/api/v1/imports/usage": 2, "/admin/import": 2, "/book": 0} {
		w := &deadlines{ResponseWriter: httptest.NewRecorder()}
		awaitUploads(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			for range 5 {
				_, _ = io.ReadAll(r.Body)
			}
		})).ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodPost, path, strings.NewReader("rows")))
		assert.Equal(t, want, w.moved, path)
	}
}
