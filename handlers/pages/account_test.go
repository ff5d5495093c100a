package pages_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALeadLimitsAServiceAccountAndTrustsAnIssuer(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	leo, ada := p.as("leo"), p.as("ada")
	assert.Contains(t, ada.post("/admin/issuers", form("name", "k8s", "kind", "kubernetes", "url", "cluster")).errorOf("url"), "https")
	assert.Contains(t, ada.post("/admin/issuers", form("name", "github", "kind", "github")).HTML, "By discovery")
	path := leo.post("/teams/vision/service-accounts", form("name", "ci")).find(`href="(/teams/vision/service-accounts/\d+)"`)

	assert.Contains(t, leo.post(path, form("max_gpus", "many")).errorOf("max_gpus"), "whole number")
	assert.Contains(t, leo.post(path, form("max_gpus", "4", "pools", "h100")).HTML, "h100, 4 GPUs at once")
	assert.Contains(t, leo.post(path+"/trusts", form("issuer", "github", "claims", "repository_id=0")).errorOf("claims"), "ref or environment")
	assert.Contains(t, leo.post(path+"/trusts", form("issuer", "github", "claims", "repository_id=0\r\n\r\nref = main")).HTML, "ref=main")
	assert.Contains(t, leo.post(path+"/token", nil).HTML, "berth_sa_")

	for _, reader := range []string{"rita", "finn"} {
		shown := p.as(reader).get(path)
		assert.Contains(t, shown.HTML, "ref=main")
		assert.NotContains(t, shown.HTML, `action="`+path)
		assert.Equal(t, http.StatusForbidden, p.as(reader).post(path, form("max_gpus", "8")).Status)
	}
}

func TestAnAdminDisablesAPersonAndEnablesThemAgain(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita, ada := p.as("rita"), p.as("ada")
	token := rita.post("/preferences/tokens", form("name", "script", "scope", "read", "expires_in", "7d")).find(`(berth_user_\w+)`)
	_, err := p.Auth.FromBearer(t.Context(), token)
	require.NoError(t, err)
	assert.NotContains(t, p.as("finn").get("/admin/people").HTML, "/disable")

	listed := ada.post(ada.get("/admin/people?q=RITA").find(`action="([^"]*/disable)"`), nil)
	assert.Contains(t, listed.HTML, "Rita is disabled")
	assert.NotContains(t, rita.get("/preferences/tokens").HTML, "This browser")
	_, err = p.Auth.FromBearer(t.Context(), token)
	require.ErrorContains(t, err, "revoked")

	ada.post(listed.find(`action="([^"]*/enable)"`), nil)
	assert.Contains(t, p.as("rita").get("/preferences/tokens").HTML, "This browser")
}
