package static_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth-gpu/berth/web/static"
)

func get(t *testing.T, path string) *httptest.ResponseRecorder {
	t.Helper()
	w := httptest.NewRecorder()
	static.Handler().ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
	return w
}

func TestOnlyTheCurrentVersionIsCachedForGood(t *testing.T) {
	t.Parallel()
	current := get(t, static.URL("tokens.css"))
	assert.Equal(t, http.StatusOK, current.Code)
	assert.Contains(t, current.Header().Get("Content-Type"), "text/css")
	assert.Contains(t, current.Header().Get("Cache-Control"), "immutable")

	other := get(t, "/static/000000000000/tokens.css")
	assert.Equal(t, current.Body.String(), other.Body.String())
	assert.Equal(t, "no-store", other.Header().Get("Cache-Control"))
}

func TestFoldersAndMissingFilesAreNotFound(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"/static/", static.URL(""), static.URL("third-party"), static.URL("none.css"), static.URL("../static.go")} {
		assert.Equal(t, http.StatusNotFound, get(t, path).Code, path)
	}
}
