package web_test

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/handlers/api"
)

// audiences name the callers whom a route admits. Every route is about the team vision: the member owns its bookings,
// the account is one of its service accounts, and the outsider leads another team.
var audiences = map[string][]string{
	"public":   {"anonymous", "member", "outsider", "lead", "auditor", "admin", "account", "node", "join"},
	"viewer":   {"member", "outsider", "lead", "auditor", "admin", "account"},
	"person":   {"member", "outsider", "lead", "auditor", "admin"},
	"insider":  {"member", "lead", "auditor", "admin", "account"},
	"team":     {"member", "lead", "admin", "account"},
	"owner":    {"member", "lead", "admin"},
	"member":   {"member"},
	"lead":     {"lead", "admin"},
	"overseer": {"auditor", "admin"},
	"admin":    {"admin"},
	"node":     {"node"},
	"join":     {"join"},
}

// admits knows that pages take no token.
func (r route) admits(name string) bool {
	if name == "account" && r.audience != "public" && !strings.HasPrefix(r.pattern, api.Root) && r.pattern != "/metrics" {
		return false
	}
	return slices.Contains(audiences[strings.TrimSuffix(r.audience, "?")], name)
}

func (a answer) refuses() bool {
	return a.status == http.StatusUnauthorized || a.status == http.StatusForbidden || strings.HasPrefix(a.header.Get("Location"), "/auth/sign-in")
}

func TestEveryRouteAdmitsItsAudienceAndNobodyElse(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	routes, names := s.routes(), slices.Sorted(maps.Keys(s.callers))
	require.ElementsMatch(t, audiences["public"], names)

	router, _ := s.server.Config.Handler.(chi.Routes)
	require.NoError(t, chi.Walk(router, func(method, pattern string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		listed := slices.ContainsFunc(routes, func(r route) bool { return r.pattern == pattern && (r.method == method || pattern == "/static/*") })
		assert.True(t, listed, "testdata/routes.txt lacks %s %s", method, pattern)
		return nil
	}))

	changes := s.Count("audit_events WHERE NOT denied")
	for _, r := range routes {
		assert.True(t, router.Match(chi.NewRouteContext(), r.method, strings.Split(r.path, "?")[0]), "the portal lacks %s", r)
		for _, name := range slices.DeleteFunc(slices.Clone(names), r.admits) {
			denials := s.Count("audit_events WHERE denied")
			got := s.send(s.callers[name], r.method, r.path, r.body)
			hidden := got.status == http.StatusNotFound && strings.HasSuffix(r.audience, "?")
			assert.True(t, got.refuses() || hidden, "%s lets in the %s: %s", r, name, got)
			if got.status == http.StatusForbidden && r.method != http.MethodGet {
				assert.Greater(t, s.Count("audit_events WHERE denied"), denials, "%s does not audit its denial of the %s", r, name)
			}
		}
	}
	assert.Equal(t, changes, s.Count("audit_events WHERE NOT denied"), "a caller who is refused changes nothing")

	for _, r := range routes {
		for _, name := range names {
			if r.admits(name) {
				got := s.send(s.callers[name], r.method, r.path, r.body)
				assert.Less(t, got.status, http.StatusInternalServerError, "%s fails for the %s: %s", r, name, got)
				// These end a sign-in, which nobody has begun, or lead back to one.
				ofSignIn := slices.Contains([]string{"/auth/callback", "/auth/sign-out", api.Root + "/logins/token"}, r.pattern)
				assert.True(t, !got.refuses() || ofSignIn, "%s keeps out the %s: %s", r, name, got)
			}
		}
	}
	s.assertNoSecretShows()
}

// assertNoSecretShows looks in the log, the audit log and the organisation's export.
func (s *site) assertNoSecretShows() {
	admin := s.callers["admin"]
	var audit string
	require.NoError(s.t, s.DB.QueryRow(s.t.Context(), "SELECT jsonb_agg(e)::text FROM audit_events e").Scan(&audit))
	exported, err := s.OrgFile.Export(s.t.Context(), admin.Actor)
	require.NoError(s.t, err)
	s.server.Close()
	for where, text := range map[string]string{"log": s.log.String(), "audit log": audit, "export": string(exported)} {
		require.NotEmpty(s.t, text, where)
		assert.NotContains(s.t, text, clientSecret, where)
		assert.NotContains(s.t, text, hookSecret, where)
		assert.NotRegexp(s.t, `berth_[a-z]+_\w{16}`, text, where)
	}
}
