package auth_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/auth"
)

func TestTheRedirectAsksForGroupsOnlyWhereTheyAreOffered(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, c := range []struct {
		offered, configured []string
		want                string
	}{
		{want: "openid email profile"},
		{offered: []string{"openid", "groups"}, want: "openid email profile groups"},
		{offered: []string{"openid", "groups"}, configured: []string{"email", "roles"}, want: "openid email roles"},
	} {
		s.provider.set(false, c.offered...)
		s.config.Scopes = c.configured
		s.restart()
		redirect, err := s.Begin(t.Context(), "/")
		require.NoError(t, err)
		query := queryOf(t, redirect.URL)
		assert.Equal(t, c.want, query.Get("scope"))
		assert.Equal(t, "S256", query.Get("code_challenge_method"))
		assert.Equal(t, "https://berth.example/auth/callback", query.Get("redirect_uri"))
	}
}

func TestAWrongAnswerFromTheProviderSignsNobodyIn(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answer script
		kind   auth.ProblemKind
		detail string
	}{
		"nonce":            {script{idToken: claims{"nonce": "other"}}, auth.BadToken, "nonce"},
		"no nonce":         {script{idToken: claims{"nonce": nil}}, auth.BadToken, "nonce"},
		"audience":         {script{idToken: claims{"aud": "other"}}, auth.BadToken, "audience"},
		"issuer":           {script{idToken: claims{"iss": "https://other.example"}}, auth.BadToken, "different provider"},
		"expired":          {script{idToken: claims{"exp": 1}}, auth.BadToken, "expired"},
		"no subject":       {script{idToken: claims{"sub": ""}}, auth.BadToken, "subject"},
		"azp":              {script{idToken: claims{"azp": "other"}}, auth.BadToken, "azp"},
		"audiences no azp": {script{idToken: claims{"aud": []string{"berth", "other"}}}, auth.BadToken, "azp"},
		"at_hash":          {script{idToken: claims{"at_hash": "AAAA"}}, auth.BadToken, "at_hash"},
		"userinfo subject": {script{userinfo: claims{"sub": "other", "groups": "/ops"}}, auth.BadToken, "another subject"},
		"signature":        {script{key: &jose.SigningKey{Algorithm: jose.ES256, Key: newKey(t)}}, auth.BadToken, "signature"},
		"HS256":            {script{key: &jose.SigningKey{Algorithm: jose.HS256, Key: make([]byte, 32)}}, auth.SharedKey, "HS256"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			_, err := s.Finish(t.Context(), s.visit("/", c.answer))
			requireCode(t, problem.Unauthenticated, err)
			s.requireProblem(c.kind, c.detail)
			assert.Zero(t, s.count("principals"))
		})
	}
}

func TestSeveralAudiencesAreFineIfThePortalIsTheParty(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "ada", newSite(t).signIn(claims{"aud": []string{"other", "berth"}, "azp": "berth"}).Name)
}

func TestAStateWorksOnceAndOnlyInItsBrowser(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	good, other := s.visit("/", script{}), s.visit("/", script{})
	for _, bad := range []auth.Callback{
		{Code: good.Code},
		{Code: good.Code, State: good.State},
		{Code: good.Code, State: good.State, CookieState: other.State},
		{Code: good.Code, State: "unknown", CookieState: "unknown"},
		{Code: good.Code, State: other.State, CookieState: other.State}, // PKCE ties the code to its own attempt.
	} {
		_, err := s.Finish(t.Context(), bad)
		requireCode(t, problem.Unauthenticated, err)
	}
	_, err := s.Finish(t.Context(), good)
	require.NoError(t, err)
	_, err = s.Finish(t.Context(), good)
	assert.ErrorContains(t, err, "already used")
	assert.Equal(t, 1, s.count("logins"))
}

func TestAttemptsAndLoginsExpireAndArePruned(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	login, late := s.logIn(script{}), s.visit("/", script{})
	s.visit("/", script{})
	s.clock.Advance(auth.AttemptLifetime)
	_, err := s.Finish(t.Context(), late)
	assert.ErrorContains(t, err, "expired")

	s.clock.Set(login.ExpiresAt.Add(-time.Second))
	require.NoError(t, s.Prune(t.Context(), admin))
	assert.Zero(t, s.count("sign_in_attempts"))
	requireCode(t, problem.Forbidden, s.Prune(t.Context(), s.actorOf(login)))

	s.clock.Set(login.ExpiresAt)
	_, err = s.FromLogin(t.Context(), login.Token)
	requireCode(t, problem.Unauthenticated, err)
	require.NoError(t, s.Prune(t.Context(), admin))
	assert.Zero(t, s.count("logins"))

	require.NotEmpty(t, s.problems())
	s.clock.Advance(14 * 24 * time.Hour)
	require.NoError(t, s.Prune(t.Context(), admin))
	assert.Empty(t, s.problems())
}

func TestSigningOutEndsThatLoginAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	laptop, phone := s.logIn(script{}), s.logIn(script{})
	ada := s.actorOf(laptop)
	for range 2 {
		require.NoError(t, s.SignOut(t.Context(), ada, laptop.Token))
	}
	_, err := s.FromLogin(t.Context(), laptop.Token)
	requireCode(t, problem.Unauthenticated, err)
	assert.Equal(t, ada.ID, s.actorOf(phone).ID)
	assert.Equal(t, 2, s.count("audit_events WHERE action = 'auth.sign_in' AND actor_name = 'ada'"))
	assert.Equal(t, 1, s.count("audit_events WHERE action = 'auth.sign_out' AND actor_name = 'ada'"))
}

func TestASignInReturnsOnlyIntoThePortal(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	returned := func(target string) string {
		login, err := s.Finish(t.Context(), s.visit(target, script{}))
		require.NoError(t, err)
		return login.ReturnTo
	}
	assert.Equal(t, "/book?pool=h100&gpus=2", returned("/book?pool=h100&gpus=2"))
	for _, target := range []string{
		"", "book", "https://other.example", "//other.example", `/\other.example`, "/\t/other.example", `/a/../\other.example`,
		"javascript:alert(1)", "/\x00", "/\xff", "/" + strings.Repeat("a", 3000),
	} {
		assert.Equal(t, "/", returned(target), "%q", target)
	}
}

func TestWithoutSettingsSignInSaysWhatToSet(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	require.True(t, s.Configured())
	s.config = auth.Config{}
	s.restart()
	assert.False(t, s.Configured())
	_, err := s.Begin(t.Context(), "/")
	assert.ErrorContains(t, err, "BERTH_OIDC_ISSUER")
}

func TestAProviderThatIsDownStopsOnlySignInAndOnlyForNow(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	login := s.logIn(script{idToken: claims{"groups": "/vision"}})
	s.provider.set(true)
	s.restart()
	_, err := s.Begin(t.Context(), "/")
	requireCode(t, problem.Unavailable, err)
	s.requireProblem(auth.Unreachable, "502")
	assert.Equal(t, "ada", s.actorOf(login).Name)

	s.provider.set(false)
	s.clock.Advance(time.Minute)
	assert.Equal(t, "ada", s.signIn(nil).Name)
}

func TestATrailingSlashInTheIssuerIsExplained(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.config.Issuer += "/"
	s.restart()
	_, err := s.Begin(t.Context(), "/")
	assert.ErrorContains(t, err, "BERTH_OIDC_ISSUER")
	s.requireProblem(auth.IssuerMismatch, fmt.Sprintf("calls itself %q", s.provider.URL))
}

func TestAFailedExchangeIsExplainedWithoutTheSecret(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.config.ClientSecret = "last-years-secret"
	s.restart()
	_, err := s.Finish(t.Context(), s.visit("/", script{}))
	requireCode(t, problem.Unauthenticated, err)
	assert.NotContains(t, err.Error()+s.requireProblem(auth.ExchangeFailed, "invalid_client").Detail, "last-years-secret")
}

func TestRefusalsAreShownAndShareOneRow(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for i := range 3 {
		back := s.visit("/", script{})
		back.Error, back.ErrorDescription = "access_denied", fmt.Sprintf("not assigned %d\x00\xff%s", i, strings.Repeat("x", 5000))
		_, err := s.Finish(t.Context(), back)
		assert.ErrorContains(t, err, "access_denied not assigned")
	}
	refused := s.requireProblem(auth.Refused, "not assigned 2")
	assert.EqualValues(t, 3, refused.Times)
	assert.Less(t, len(refused.Detail), 1000)
}

func TestOnlyTheNewestProblemsAreKept(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	_, err := s.db.Exec(t.Context(), `INSERT INTO sign_in_problems (at, who, kind, detail)
		SELECT $1, n::text, 'no_groups', '' FROM generate_series(1, 100) n`, s.db.Now().Add(-time.Hour))
	require.NoError(t, err)
	s.signIn(nil)
	problems := s.problems()
	require.Len(t, problems, 100)
	assert.Equal(t, "ada", problems[0].Who)
}
