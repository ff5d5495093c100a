package web_test

import (
	"compress/gzip"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/web"
	"github.com/berth-gpu/berth/web/static"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// sender sends a route such as "GET /" with headers such as "Origin: x".
type sender func(route string, headers ...string) *httptest.ResponseRecorder

const asAdmin = "Authorization: Bearer " + sitetest.BootstrapToken

// newPortal is behind a proxy that changes Host.
func newPortal(t *testing.T, publicURL string) (*sitetest.Site, sender) {
	t.Helper()
	s := sitetest.New(t, sitetest.Basic)
	handler, err := web.New(s.All, web.Config{PublicURL: publicURL, Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	return s, func(route string, headers ...string) *httptest.ResponseRecorder {
		method, path, _ := strings.Cut(route, " ")
		request, answer := httptest.NewRequestWithContext(t.Context(), method, "http://127.0.0.1:8080"+path, nil), httptest.NewRecorder()
		for _, header := range headers {
			name, value, _ := strings.Cut(header, ": ")
			request.Header.Set(name, value)
		}
		handler.ServeHTTP(answer, request)
		return answer
	}
}

func TestEveryAnswerHasTheSecurityHeaders(t *testing.T) {
	t.Parallel()
	_, send := newPortal(t, "https://berth.example.org")
	for _, route := range []string{"GET /", "GET /nothing", "POST /book", "GET /healthz", "GET /metrics", "GET /api/v1/gpus", "GET /static/nothing.css"} {
		header := send(route).Header()
		policy := header.Get("Content-Security-Policy")
		assert.Contains(t, policy, "default-src 'none'", route)
		assert.Contains(t, policy, "frame-ancestors 'none'", route)
		assert.NotContains(t, policy, "unsafe", route)
		assert.Equal(t, "nosniff", header.Get("X-Content-Type-Options"), route)
		assert.NotEmpty(t, header.Get("Strict-Transport-Security"), route)
	}
	assert.Equal(t, "no-store", send("GET /api/v1/chargeback", asAdmin).Header().Get("Cache-Control"))

	_, send = newPortal(t, "http://127.0.0.1:8080")
	assert.Empty(t, send("GET /").Header().Get("Strict-Transport-Security"))
}

func TestAFormFromAnotherSiteIsRefused(t *testing.T) {
	t.Parallel()
	_, send := newPortal(t, "https://berth.example.org")
	refused := func(route string, headers ...string) bool {
		return send(route, headers...).Code == http.StatusForbidden
	}

	assert.True(t, refused("POST /book", "Sec-Fetch-Site: cross-site", "Origin: https://example.com"))
	assert.True(t, refused("POST /book", "Sec-Fetch-Site: same-site", "Origin: https://wiki.example.org"))
	assert.True(t, refused("POST /book", "Origin: https://example.com"), "an old browser")
	assert.Contains(t, send("POST /book", "Sec-Fetch-Site: cross-site").Body.String(), "<p>This form came from another site")
	assert.False(t, refused("POST /book", "Sec-Fetch-Site: same-origin"))
	assert.False(t, refused("POST /book", "Origin: https://berth.example.org"))
	assert.False(t, refused("GET /book", "Sec-Fetch-Site: cross-site"), "a link")
}

func TestAChangeIsAuditedUnderAnIdThatTheClientCannotChoose(t *testing.T) {
	t.Parallel()
	s, send := newPortal(t, "http://127.0.0.1:8080")

	id := send("POST /api/v1/join-tokens", asAdmin, "X-Request-Id: mine").Header().Get("X-Request-Id")

	require.Regexp(t, "^[A-Z2-7]{16}$", id)
	assert.Equal(t, 1, s.Count("audit_events WHERE request_id = '"+id+"'"))
}

func TestMetricsNeedTheTokenOfSomeoneWhoMaySeeTheFleet(t *testing.T) {
	t.Parallel()
	s, send := newPortal(t, "http://127.0.0.1:8080")
	node := s.Node("n1", 2)
	send("GET /api/v1/bookings/7")

	assert.Equal(t, http.StatusUnauthorized, send("GET /metrics").Code)
	assert.Equal(t, http.StatusForbidden, send("GET /metrics", "Authorization: Bearer "+node.Token).Code)
	metrics := send("GET /metrics", asAdmin).Body.String()
	assert.Contains(t, metrics, `berth_gpus{pool="h100",state="free"} 2`)
	assert.Contains(t, metrics, `berth_http_request_duration_seconds_count{route="/api/v1/bookings/{id}",status="401"} 1`)
}

func TestWithoutItsDatabaseThePortalLivesButIsNotReady(t *testing.T) {
	t.Parallel()
	s, send := newPortal(t, "http://127.0.0.1:8080")
	assert.Equal(t, http.StatusOK, send("GET /readyz").Code)

	s.DB.Close()

	assert.Equal(t, http.StatusOK, send("GET /healthz").Code)
	assert.Equal(t, http.StatusServiceUnavailable, send("GET /readyz").Code)
}

func TestTextIsCompressedForThoseWhoAsk(t *testing.T) {
	t.Parallel()
	_, send := newPortal(t, "http://127.0.0.1:8080")
	for _, route := range []string{"GET /auth/sign-in", "GET /api/v1/gpus", "GET " + static.URL("parts.css"), "GET " + static.URL("berth.js")} {
		answer := send(route, asAdmin, "Accept-Encoding: gzip")
		require.Equal(t, "gzip", answer.Header().Get("Content-Encoding"), route)
		reader, err := gzip.NewReader(answer.Body)
		require.NoError(t, err)
		text, err := io.ReadAll(reader)
		require.NoError(t, err)
		assert.Equal(t, send(route, asAdmin).Body.String(), string(text), route)
	}
	assert.Empty(t, send("GET "+static.URL("third-party/inter-latin.woff2"), "Accept-Encoding: gzip").Header().Get("Content-Encoding"))
}
