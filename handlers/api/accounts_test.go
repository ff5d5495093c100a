package api_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/auth"
)

func TestPastARateTheAnswerNamesTheLimitAndTheWait(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	ci := p.admin.as(tokenOf(p.admin.post("/service-accounts", `{"name": "ci", "team": "vision", "max_requests_per_minute": 2}`)))
	for range 2 {
		decode[wire.Me](ci.get("/me"), http.StatusOK)
	}
	assert.Contains(t, ci.get("/me").problem(http.StatusTooManyRequests, "rate_limited").Detail, "2 a minute on requests by this service account")
	assert.Equal(t, "30", ci.get("/me").header.Get("Retry-After"))
	p.Clock.Advance(30 * time.Second)
	decode[wire.Me](ci.get("/me"), http.StatusOK)

	for range auth.TerminalLoginsPerMinute {
		decode[wire.Login](ci.post("/logins", `{"name": "laptop"}`), http.StatusCreated)
	}
	refused := ci.post("/logins", `{"name": "laptop"}`)
	refused.problem(http.StatusTooManyRequests, "rate_limited")
	assert.Equal(t, "1", refused.header.Get("Retry-After"))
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
