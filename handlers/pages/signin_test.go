package pages_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/handlers/pages"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/site/auth"
)

func TestAStrangerSignsInAndComesBackToThePageTheyWanted(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	v := p.stranger()
	for _, path := range everyPage {
		assert.Equal(t, "/auth/sign-in", v.get(path).URL.Path, path)
	}
	assert.Equal(t, "/fleet?pool=h100", v.signIn(v.get("/fleet?pool=h100"), "rita").URL.RequestURI())
	assert.Equal(t, "/", v.get("/auth/sign-in?return=//127.0.0.1:1/").URL.RequestURI())
}

func TestCookiesAreKeptFromScriptsAndOtherSites(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"http", "https"} {
		v := emptyPortal(t, scheme).stranger()
		cookies := v.signIn(v.get("/"), "rita").Cookies
		require.Len(t, cookies, 2)
		for _, cookie := range cookies {
			assert.True(t, cookie.HttpOnly)
			assert.Equal(t, http.SameSiteLaxMode, cookie.SameSite)
			assert.Equal(t, scheme == "https", cookie.Secure)
			assert.Equal(t, scheme == "https", strings.HasPrefix(cookie.Name, "__Host-"))
		}
	}
}

func TestSigningOutTakesAPostAndEndsTheLoginOnTheServer(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita, copied := p.as("rita"), p.stranger()
	home := rita.get("/").URL
	copied.client.Jar.SetCookies(home, rita.client.Jar.Cookies(home))

	rita.get("/auth/sign-out")
	require.Equal(t, "/", copied.get("/").URL.Path)
	assert.Contains(t, rita.post("/auth/sign-out", nil).Text, "You are signed out.")
	assert.Equal(t, "/auth/sign-in", copied.get("/").URL.Path)
}

func TestAnExpiredLoginLosesNeitherThePageNorTheBookingForm(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	rita := p.as("rita")
	p.Pass(auth.LoginLifetime)

	refresh := rita.send(http.MethodGet, "/book/quote", nil, http.Header{"Hx-Request": {"true"}, "Hx-Current-Url": {p.server.URL + "/book?gpus=2"}})
	assert.Equal(t, http.StatusUnauthorized, refresh.Status)
	assert.Equal(t, "/auth/sign-in?return=%2Fbook%3Fgpus%3D2", refresh.Header.Get("HX-Redirect"))

	back := rita.signIn(rita.post("/book", request("name", "typed with care")), "rita")
	assert.Equal(t, "typed with care", back.value("name"))
	assert.Empty(t, p.all())
}

func TestACallbackThatThisBrowserDidNotBeginSignsNobodyIn(t *testing.T) {
	t.Parallel()
	got := emptyPortal(t, "http").stranger().get("/auth/callback?code=c&state=s")
	assert.Equal(t, http.StatusUnauthorized, got.Status)
	assert.Contains(t, got.Text, "This is not the sign-in that this browser last began.")
	assert.Empty(t, got.Cookies)
}

func TestWithoutAProviderTheSignInPageSaysWhatToSet(t *testing.T) {
	t.Parallel()
	w := httptest.NewRecorder()
	pages.New(sitetest.New(t).All, pages.Config{PublicURL: "https://berth.example.org"}).
		ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/auth/sign-in", nil))
	assert.Contains(t, w.Body.String(), "BERTH_OIDC_ISSUER")
	assert.Contains(t, w.Body.String(), "https://berth.example.org/auth/callback")
	assert.NotContains(t, w.Body.String(), "/auth/start")
	assert.NotContains(t, w.Body.String(), "simulated")
}

func TestSomeoneWithoutATeamIsToldHowToGetOne(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	nia, leo := p.as("nia"), p.as("leo")
	for _, path := range []string{"/", "/book"} {
		assert.Contains(t, nia.get(path).Text, "You are not in a team yet, so you cannot book. Ask a lead")
	}
	assert.Equal(t, http.StatusForbidden, nia.post("/book", request()).Status)

	assert.Equal(t, "Person is required.", leo.post("/teams/vision/members", form("person", "")).errorOf("person"))
	id := leo.get("/teams/vision").find(`<option value="(\d+)">Nia`)
	assert.Contains(t, leo.post("/teams/vision/members", form("person", id, "role", "member")).Text, "Nia Member")
	assert.Contains(t, nia.get("/book").Text, "Starts now")

	leo.post("/teams/vision/members/"+id+"/remove", nil)
	assert.Contains(t, nia.get("/").Text, "You are not in a team yet")
}
