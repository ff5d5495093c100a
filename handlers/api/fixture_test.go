package api_test

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/handlers/api"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// portal is a site whose API is served over HTTP.
type portal struct {
	*sitetest.Site
	admin caller
}

func newPortal(t *testing.T, orgFiles ...string) portal {
	t.Helper()
	site := sitetest.New(t, orgFiles...)
	router := chi.NewRouter()
	router.Mount(api.Root, api.New(site.All, "test", slog.New(slog.NewTextHandler(t.Output(), nil))))
	server := httptest.NewServer(router)
	t.Cleanup(server.Close)
	return portal{site, caller{t: t, server: server, token: sitetest.BootstrapToken}}
}

// member is a new service account of a team.
func (p portal) member(team string) caller {
	return p.admin.as(tokenOf(p.admin.post("/service-accounts", `{"name": "bot-%s", "team": %[1]q}`, team)))
}

// enrol is a new node, which has not reported yet.
func (p portal) enrol(name string) caller {
	joining := p.admin.as(tokenOf(p.admin.post("/join-tokens", "")))
	return p.admin.as(tokenOf(joining.post("/agent/enroll", `{"node": %q}`, name)))
}

// report is a report that ends now, of GPUs given as JSON.
func (p portal) report(length time.Duration, gpus ...string) string {
	now := p.Clock.Now()
	return fmt.Sprintf(`{"from": %q, "to": %q, "gpus": [%s]}`, now.Add(-length).Format(time.RFC3339), now.Format(time.RFC3339), strings.Join(gpus, ","))
}

// idleGPU has the required fields and no others.
func idleGPU(node string, index int) string {
	return fmt.Sprintf(`{"uuid": "GPU-%s-%d", "index": %[2]d, "model": %q, "memory_mib": 81559, "health": "ok",
		"utilization": 0, "memory_used_mib": 0, "processes": []}`, node, index, sitetest.H100)
}

// caller sends JSON as text, so that a renamed field cannot pass by being renamed on both sides.
type caller struct {
	t          *testing.T
	server     *httptest.Server
	token, key string
}

func (c caller) as(token string) caller {
	c.token = token
	return c
}

func (c caller) get(path string) reply {
	c.t.Helper()
	return c.send(http.MethodGet, path, "")
}

func (c caller) post(path, format string, args ...any) reply {
	c.t.Helper()
	return c.send(http.MethodPost, path, fmt.Sprintf(format, args...))
}

func (c caller) send(method, path, body string) reply {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.server.URL+api.Root+path, strings.NewReader(body))
	require.NoError(c.t, err)
	// This is what "curl -d" sends.
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	if c.key != "" {
		request.Header.Set("Idempotency-Key", c.key)
	}
	response, err := c.server.Client().Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	return reply{c.t, method + " " + path, response.StatusCode, response.Header, string(text)}
}

type reply struct {
	t      *testing.T
	to     string
	status int
	header http.Header
	body   string
}

func decode[T any](r reply, status int) (out T) {
	r.t.Helper()
	require.Equal(r.t, status, r.status, "%s: %s", r.to, r.body)
	require.NoError(r.t, json.Unmarshal([]byte(r.body), &out), r.body)
	return out
}

func tokenOf(r reply) string {
	r.t.Helper()
	return decode[struct{ Token string }](r, http.StatusCreated).Token
}

func (r reply) is(status int, body string) {
	r.t.Helper()
	require.Equal(r.t, status, r.status, "%s: %s", r.to, r.body)
	assert.JSONEq(r.t, body, r.body, r.to)
}

func (r reply) problem(status int, code string) wire.Problem {
	r.t.Helper()
	p := decode[wire.Problem](r, status)
	assert.Equal(r.t, "application/problem+json", r.header.Get("Content-Type"), r.to)
	assert.Equal(r.t, code, p.Code, r.to)
	assert.Equal(r.t, status, p.Status, r.to)
	assert.NotEmpty(r.t, p.Detail, r.to)
	return p
}

func (r reply) blames(field string) wire.Problem {
	r.t.Helper()
	p := r.problem(http.StatusUnprocessableEntity, "invalid")
	assert.Equal(r.t, field, p.Field, r.body)
	assert.Contains(r.t, p.Detail, field)
	return p
}

// all follows a list's cursors. The path must have a query.
func all[T any](c caller, path string) (items []T) {
	c.t.Helper()
	for cursor := new(""); cursor != nil; {
		page := decode[wire.List[T]](c.get(path+"&cursor="+*cursor), http.StatusOK)
		items, cursor = append(items, page.Items...), page.Next
	}
	return items
}
