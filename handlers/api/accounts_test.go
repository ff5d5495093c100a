package api_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/handlers/api"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/auth"
)

// requireRetryAfter sends a request that is past a limit.
func (c caller) requireRetryAfter(method, path, body, seconds string) {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.server.URL+api.Root+path, strings.NewReader(body))
	require.NoError(c.t, err)
	request.Header.Set("Authorization", "Bearer "+c.token)
	answer, err := c.server.Client().Do(request)
	require.NoError(c.t, err)
	defer answer.Body.Close()
	require.Equal(c.t, http.StatusTooManyRequests, answer.StatusCode)
	require.Equal(c.t, seconds, answer.Header.Get("Retry-After"))
}

func TestPastARateTheAnswerNamesTheLimitAndTheWait(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	ci := p.admin.as(tokenOf(p.admin.post("/service-accounts", `{"name": "ci", "team": "vision", "max_requests_per_minute": 2}`)))
	for range 2 {
		decode[wire.Me](ci.get("/me"), http.StatusOK)
	}
	assert.Contains(t, ci.get("/me").problem(http.StatusTooManyRequests, "rate_limited").Detail, "2 a minute on requests by this service account")
	ci.requireRetryAfter(http.MethodGet, "/me", "", "30")
	p.Clock.Advance(30 * time.Second)
	decode[wire.Me](ci.get("/me"), http.StatusOK)

	for range auth.TerminalLoginsPerMinute {
		decode[wire.Login](ci.post("/logins", `{"name": "laptop"}`), http.StatusCreated)
	}
	ci.requireRetryAfter(http.MethodPost, "/logins", `{"name": "laptop"}`, "1")
}

func TestAServiceAccountIsManagedThroughTheAPI(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic, "issuers: [{name: github, kind: github}]")
	made := decode[wire.ServiceAccount](p.admin.post("/service-accounts", `{"name": "ci", "team": "vision", "max_gpus": 4}`), http.StatusCreated)
	path := "/service-accounts/" + made.ID
	assert.Nil(t, made.OwnerID)

	p.admin.send(http.MethodPatch, path, `{"pools": ["none"]}`).blames("pools")
	edited := decode[wire.ServiceAccount](p.admin.send(http.MethodPatch, path, `{"pools": ["h100"], "scope": "read"}`), http.StatusOK)
	assert.Equal(t, []wire.ServiceAccount{edited}, all[wire.ServiceAccount](p.admin, "/service-accounts?team=vision"))
	assert.Equal(t, 4, edited.MaxGPUs)
	ci := p.admin.as(tokenOf(p.admin.post(path+"/token", "")))
	ci.post("/bookings", `{"team": "vision", "pool": "h100", "gpus": 1, "duration": "1h"}`).problem(http.StatusForbidden, "forbidden")

	trust := decode[wire.Trust](p.admin.post(path+"/trusts", `{"issuer": "github", "claims": {"repository_id": "0", "environment": "gpu"}}`), http.StatusCreated)
	assert.Equal(t, []wire.Trust{trust}, decode[wire.List[wire.Trust]](ci.get(path+"/trusts"), http.StatusOK).Items)
	exported := decode[wire.OrgFile](p.admin.get("/organisation"), http.StatusOK)
	assert.Contains(t, string(exported.YAML), auth.GitHubURL)
	p.admin.send(http.MethodDelete, "/issuers/github", "").is(http.StatusOK, "{}")
	assert.Zero(t, p.Count("trusts"))
}
