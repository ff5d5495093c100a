package api_test

import (
	"cmp"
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

// try sends a route something well formed. Who may use which route is tested in package web.
func try(c caller, route string) reply {
	c.t.Helper()
	method, path, _ := strings.Cut(strings.ReplaceAll(route, "{id}", "1"), " ")
	body := map[string]string{
		"POST /offers":      twoGPUs + "}",
		"POST /series":      twoGPUs + `, "start": "2026-03-03T09:00:00Z", "repeat": {"every": "day", "until": "2026-03-04"}}`,
		"POST /maintenance": `{"kind": "cordon", "node": "n1"}`,
	}[route]
	if path == "/demand" {
		path += "?from=2026-03-01T00:00:00Z&to=2026-03-02T00:00:00Z"
	}
	return c.send(method, path, cmp.Or(body, "{}"))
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

func TestTheOpenAPIDocumentHasBothAnswersOfARepeatableBookingAndPagesEveryList(t *testing.T) {
	t.Parallel()
	document := parseDocument(t, todaysDocument(t))

	assert.Equal(t, "#/components/schemas/Booking", document.Paths.Value("/bookings").Post.Responses.Status(http.StatusOK).Value.Content.Get("application/json").Schema.Ref)
	for _, path := range document.Paths.Map() {
		for _, operation := range path.Operations() {
			ok := operation.Responses.Status(http.StatusOK)
			if ok == nil || ok.Value.Content.Get("application/json") == nil {
				continue
			}
			if strings.HasPrefix(ok.Value.Content.Get("application/json").Schema.Ref, "#/components/schemas/List") {
				assert.NotNil(t, operation.Parameters.GetByInAndName("query", "cursor"), operation.OperationID)
			}
		}
	}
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

func TestAServiceAccountsTokenWorksUntilRevoked(t *testing.T) {
	t.Parallel()
	p := newPortal(t, sitetest.Basic)
	account := decode[wire.ServiceAccount](p.admin.post("/service-accounts", `{"name": "ci", "team": "language", "unix_users": ["ci"]}`), http.StatusCreated)
	bot := p.admin.as(account.Token)
	assert.Equal(t, http.StatusOK, bot.get("/gpus").status)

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
