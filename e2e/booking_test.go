package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth-gpu/berth/e2e/browser"
)

const (
	firstGPU  = "GPU-5f1c0a52-0000-4000-8000-00000000000a"
	secondGPU = "GPU-5f1c0a52-0000-4000-8000-00000000000b"
)

// One euro a GPU-second, so that a cost tells the seconds booked.
const organisation = `
settings: {currency: EUR, timezone: UTC}
pools:
  - name: h100
    match: {model: "*H100*"}
    rates: [{from: 2020-01-01, per_gpu_hour: "3600"}]
teams:
  - name: vision
    oidc_groups: [/research/vision]
`

// The walk gets groups from userinfo alone; here they are in the ID token.
func TestSigningInAndOutWithClaimsInTheIDToken(t *testing.T) {
	t.Parallel()
	s, page := serve(t, true), openBrowser(t)
	s.apply(organisation)

	page.Go(s.url + "/teams/vision")
	page.Follow("text=Sign in with your organisation")
	assert.Equal(t, http.StatusUnauthorized, s.provider.Deny(page))
	assert.Contains(t, page.Text(".notice"), "access_denied")

	s.signIn(page, researcher, "/teams/vision")
	assert.Contains(t, page.Text("#members"), "Rita Researcher Member")
	assert.Empty(t, browser.Eval[string](page, "document.cookie"))
	assert.Equal(t, http.StatusForbidden, page.Go(s.url+"/admin"))

	// A page that is left open goes to the sign-in by itself once its login has ended.
	page.Go(s.url + "/queue")
	browser.Eval[bool](page, `fetch("/auth/sign-out", {method: "POST"}).then((response) => response.ok)`)
	page.WaitText("Sign in to Berth")
	assert.Equal(t, s.url+"/auth/sign-in?return=%2Fqueue", page.URL())
}
