package api_test

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/handlers/api"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// described lists the routes in the OpenAPI document, as "GET /path".
func described(p portal) (routes []string) {
	document := decode[struct {
		Paths map[string]map[string]json.RawMessage
	}](p.admin.as("").get("/openapi.json"), http.StatusOK)
	for path, methods := range document.Paths {
		for method := range methods {
			routes = append(routes, strings.ToUpper(method)+" "+path)
		}
	}
	return routes
}

// guarded lists the routes that take a token: all but those by which a terminal gets one.
func guarded(p portal) []string {
	return slices.DeleteFunc(described(p), func(route string) bool { return route == "POST /logins" || route == "POST /logins/token" })
}

// try sends a route something well formed, so that only the token decides.
func try(c caller, route string) reply {
	c.t.Helper()
	method, path, _ := strings.Cut(strings.NewReplacer("{id}", "1", "{trust}", "1", "{name}", "vision", "{month}", "2026-02", "{team}", "vision", "{pool}", "h100").Replace(route), " ")
	body := map[string]string{
		"POST /bookings": twoGPUs + "}", "POST /quotes": twoGPUs + "}", "PATCH /bookings/{id}": `{"name": "mine"}`,
		"PUT /organisation":      `{"yaml": "e30="}`,
		"POST /service-accounts": `{"name": "another", "team": "vision"}`,
		"POST /agent/enroll":     `{"node": "n2"}`,
		"POST /agent/reports":    `{"reports": []}`,
		"PUT /data-nodes":        `{"data_nodes": []}`,
		"POST /offers":           twoGPUs + "}",
		"POST /series":           twoGPUs + `, "start": "2026-03-03T09:00:00Z", "repeat": {"every": "day", "until": "2026-03-04"}}`,
		"POST /maintenance":      `{"kind": "cordon", "node": "n1"}`,
		"POST /unix-users":       `{"mappings": [{"unix_user": "u1", "email": "ada@example.org"}]}`,
		"PUT /idle-policies":     `{"action": "warn"}`, "POST /idle-policies/preview": `{"action": "warn"}`,

		"POST /channels":       `{"name": "chat", "kind": "slack", "address": "https://chat.example.org/x", "shared": true}`,
		"PATCH /channels/{id}": `{}`, "PUT /webhook-hosts": `{"hosts": []}`,

		"PATCH /service-accounts/{id}":       `{}`,
		"POST /service-accounts/{id}/trusts": `{"issuer": "github", "claims": {}}`,
		"PUT /issuers/{name}":                `{"kind": "github"}`,

		"POST /statements/{month}/{team}/moves":    `{"booking_id": "1", "project": "other"}`,
		"POST /statements/{month}/{team}/disputes": `{"line": "a", "reason": "Too much"}`,
		"POST /bookings/{id}/asks":                 `{"holder_id": "1"}`,
		"POST /disputes/{id}/answer":               `{"answer": "It is right"}`,
		"PUT /pools/{pool}/rates":                  `{"from": "2026-01-01", "per_gpu_hour": "1"}`,
		"PUT /pools/{pool}/costs":                  `{"purchase_price": "30000", "lifetime_years": "5"}`,
		"PUT /budgets":                             `{"team": "vision", "amount": "100"}`,
		"POST /bookings/{id}/outcome":              `{"outcome": "completed"}`,
		"PUT /billing":                             `{"currency": "EUR"}`,
	}[route]
	if path == "/accounting" || path == "/demand" {
		path += "?from=2026-03-01T00:00:00Z&to=2026-03-02T00:00:00Z"
	}
	if route == "GET /service-accounts" {
		path += "?team=vision"
	}
	return c.send(method, path, body)
}

func TestTheOpenAPIDocumentNeedsNoTokenAndDescribesEveryRoute(t *testing.T) {
	t.Parallel()
	p := newPortal(t)
	router, ok := api.New(p.All, "test", slog.Default()).(chi.Routes)
	require.True(t, ok)
	var served []string
	require.NoError(t, chi.Walk(router, func(method, path string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		if !strings.HasPrefix(path, "/openapi") {
			served = append(served, method+" "+path)
		}
		return nil
	}))

	assert.ElementsMatch(t, served, described(p))
	assert.Subset(t, served, []string{
		"POST /bookings", "POST /quotes", "GET /bookings", "GET /bookings/{id}", "PATCH /bookings/{id}", "POST /bookings/{id}/release",
		"GET /gpus", "GET /accounting", "GET /chargeback", "GET /audit", "POST /service-accounts", "POST /join-tokens",
		"POST /agent/enroll", "POST /agent/reports",
	})
}

func TestEveryRouteNeedsAKnownToken(t *testing.T) {
	t.Parallel()
	p := newPortal(t)
	for _, route := range guarded(p) {
		for _, token := range []string{"", "berth_sa_unknown"} {
			refused := try(p.admin.as(token), route)
			refused.problem(http.StatusUnauthorized, "unauthenticated")
			assert.Equal(t, "Bearer", refused.header.Get("WWW-Authenticate"))
		}
	}
}

func TestNodeAndJoinTokensAreGoodForOneRouteEach(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	node := p.Node("n1", 2)
	p.admin.post("/bookings", twoGPUs+"}")
	for token, own := range map[string]string{node.Token: "POST /agent/reports", tokenOf(p.admin.post("/join-tokens", "")): "POST /agent/enroll"} {
		for _, route := range guarded(p) {
			if answer := try(p.admin.as(token), route); route == own {
				assert.Less(t, answer.status, http.StatusMultipleChoices, answer.body)
			} else {
				answer.problem(http.StatusForbidden, "forbidden")
			}
		}
		try(p.admin, own).problem(http.StatusForbidden, "forbidden")
	}
}

func TestAServiceAccountIsOnlyAMemberOfItsTeamUntilRevoked(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	p.Node("n1", 2)
	p.admin.post("/bookings", twoGPUs+"}")
	account := decode[wire.ServiceAccount](p.admin.post("/service-accounts", `{"name": "ci", "team": "language", "unix_users": ["ci"]}`), http.StatusCreated)
	bot := p.admin.as(account.Token)

	for _, route := range []string{
		"POST /bookings", "POST /quotes", "PATCH /bookings/{id}", "POST /bookings/{id}/release", "GET /chargeback?team=vision",
		"GET /audit", "GET /organisation", "PUT /organisation", "POST /join-tokens", "POST /service-accounts",
		"POST /bookings/{id}/outcome", "GET /tokens", "DELETE /tokens/{id}",
		"POST /imports/usage", "POST /imports/sacct", "GET /chargeback/export?team=vision",
		"GET /unix-users/unmapped", "POST /unix-users", "GET /bans", "DELETE /bans/{id}", "PUT /idle-policies", "POST /idle-policies/preview",
	} {
		try(bot, route).problem(http.StatusForbidden, "forbidden")
	}
	for _, route := range []string{"GET /bookings/{id}", "GET /bookings/{id}/events", "GET /gpus", "GET /pools", "GET /nodes", "GET /accounting", "GET /findings"} {
		assert.Equal(t, http.StatusOK, try(bot, route).status, route)
	}

	p.admin.send(http.MethodDelete, "/service-accounts/"+account.ID, "").is(http.StatusOK, "{}")
	bot.get("/gpus").problem(http.StatusUnauthorized, "unauthenticated")
}

func TestWhatDoesNotExistIsAProblemToo(t *testing.T) {
	t.Parallel()
	p := newPortal(t)
	for _, route := range []string{
		"GET /bookings/{id}", "GET /bookings/abc", "GET /bookings/99999999999999999999", "PATCH /bookings/{id}",
		"POST /bookings/{id}/release", "GET /bookings/{id}/events", "DELETE /join-tokens/{id}", "GET /nothing",
	} {
		try(p.admin, route).problem(http.StatusNotFound, "not_found")
	}
	try(p.admin, "DELETE /bookings/{id}").problem(http.StatusMethodNotAllowed, "invalid")
}

func TestWithoutItsDatabaseThePortalAnswers503(t *testing.T) {
	t.Parallel()
	p := newPortal(t)
	p.DB.Close()

	p.admin.get("/gpus").problem(http.StatusServiceUnavailable, "unavailable")
}
