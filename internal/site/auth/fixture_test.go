package auth_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/internal/site/org"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

const (
	clientSecret   = "the-client-secret"
	bootstrapToken = "a-bootstrap-token-of-32-characters-or-more"
)

var admin = access.AsSystem()

type claims = map[string]any

// script is what the fake provider answers for one sign-in.
type script struct {
	// idToken overrides the claims of a good token for the subject "ada".
	idToken claims
	// userinfo is by default the subject alone.
	userinfo     claims
	userinfoDown bool
	key          *jose.SigningKey
	challenge    string
}

// fakeProvider answers as scripted, rightly or wrongly. A code doubles as its access token.
type fakeProvider struct {
	*httptest.Server
	scripts sync.Map

	mu     sync.Mutex
	key    jose.JSONWebKey
	down   bool
	scopes []string
}

func newKey(t *testing.T) jose.JSONWebKey {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	return jose.JSONWebKey{Key: key, KeyID: rand.Text()}
}

func newFakeProvider(t *testing.T) *fakeProvider {
	t.Helper()
	p := &fakeProvider{key: newKey(t)}
	routes := http.NewServeMux()
	for pattern, answer := range map[string]func(*http.Request) (int, any){
		"/.well-known/openid-configuration": p.discovery, "/keys": p.keys, "/token": p.token, "/userinfo": p.userinfo,
	} {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			status, body := answer(r)
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			assert.NoError(t, json.NewEncoder(w).Encode(body))
		})
	}
	p.Server = httptest.NewServer(routes)
	t.Cleanup(p.Close)
	return p
}

func (p *fakeProvider) set(down bool, scopes ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down, p.scopes = down, scopes
}

func (p *fakeProvider) discovery(*http.Request) (int, any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.down {
		return http.StatusBadGateway, "down"
	}
	return http.StatusOK, claims{
		"issuer": p.URL, "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token", "jwks_uri": p.URL + "/keys",
		"userinfo_endpoint": p.URL + "/userinfo", "id_token_signing_alg_values_supported": []string{"ES256"}, "scopes_supported": p.scopes,
	}
}

// rotate withdraws the signing key, and returns it.
func (p *fakeProvider) rotate(t *testing.T) (old jose.JSONWebKey) {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	old, p.key = p.key, newKey(t)
	return old
}

func (p *fakeProvider) signingKey() *jose.JSONWebKey {
	p.mu.Lock()
	defer p.mu.Unlock()
	return new(p.key)
}

func (p *fakeProvider) keys(*http.Request) (int, any) {
	return http.StatusOK, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{p.signingKey().Public()}}
}

func (p *fakeProvider) script(code string) script {
	stored, _ := p.scripts.Load(code)
	s, _ := stored.(script)
	return s
}

func (p *fakeProvider) token(r *http.Request) (int, any) {
	code := r.PostFormValue("code")
	s := p.script(code)
	if secret := r.PostFormValue("client_secret"); secret != clientSecret {
		return http.StatusUnauthorized, claims{"error": "invalid_client", "error_description": "wrong secret " + secret}
	}
	if oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")) != s.challenge {
		return http.StatusBadRequest, claims{"error": "invalid_grant"}
	}
	if s.key == nil {
		s.key = &jose.SigningKey{Algorithm: jose.ES256, Key: p.signingKey()}
	}
	signer, err := jose.NewSigner(*s.key, nil)
	if err != nil {
		return http.StatusInternalServerError, err.Error()
	}
	idToken, err := jwt.Signed(signer).Claims(s.idToken).Serialize()
	if err != nil {
		return http.StatusInternalServerError, err.Error()
	}
	return http.StatusOK, claims{"access_token": code, "token_type": "Bearer", "id_token": idToken}
}

func (p *fakeProvider) userinfo(r *http.Request) (int, any) {
	s := p.script(r.Header.Get("Authorization")[len("Bearer "):])
	if s.userinfoDown {
		return http.StatusBadGateway, "down"
	}
	answer := claims{"sub": s.idToken["sub"]}
	maps.Copy(answer, s.userinfo)
	return http.StatusOK, answer
}

// site is a portal with the teams vision and speech, and its provider.
type site struct {
	*auth.Auth
	t        *testing.T
	db       *change.DB
	clock    *dbtest.Clock
	provider *fakeProvider
	config   auth.Config
}

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{t: t, provider: newFakeProvider(t)}
	s.db, s.clock = dbtest.New(t)
	s.config = auth.Config{
		PublicURL: "https://berth.example/", Issuer: s.provider.URL, ClientID: "berth", ClientSecret: clientSecret,
		AdminGroups: []string{"/ops"}, AdminEmails: []string{"kim@example.org"}, BootstrapToken: bootstrapToken,
	}
	s.restart()
	for _, name := range []string{"vision", "speech"} {
		_, err := org.New(s.db).CreateTeam(t.Context(), admin, org.TeamInput{
			Name: name, OIDCGroups: &[]string{"/" + name}, OIDCLeadGroups: &[]string{"/" + name + "/leads"},
		})
		require.NoError(t, err)
	}
	return s
}

// restart puts changes to s.config into effect.
func (s *site) restart() { s.Auth = auth.New(s.db, s.config) }

// visit begins a sign-in, and comes back from the provider as a browser would.
func (s *site) visit(returnTo string, answer script) auth.Callback {
	s.t.Helper()
	redirect, err := s.Begin(s.t.Context(), returnTo)
	require.NoError(s.t, err)
	query := queryOf(s.t, redirect.URL)
	idToken := claims{"iss": s.provider.URL, "aud": "berth", "sub": "ada", "exp": time.Now().Add(time.Hour).Unix(), "nonce": query.Get("nonce")}
	maps.Copy(idToken, answer.idToken)
	answer.idToken, answer.challenge = idToken, query.Get("code_challenge")
	code := rand.Text()
	s.provider.scripts.Store(code, answer)
	return auth.Callback{Code: code, State: query.Get("state"), CookieState: redirect.State}
}

func (s *site) logIn(answer script) auth.Login {
	s.t.Helper()
	login, err := s.Finish(s.t.Context(), s.visit("/", answer))
	require.NoError(s.t, err)
	return login
}

func (s *site) actorOf(login auth.Login) access.Actor {
	s.t.Helper()
	actor, err := s.FromLogin(s.t.Context(), login.Token)
	require.NoError(s.t, err)
	return actor
}

func (s *site) signIn(idToken claims) access.Actor {
	s.t.Helper()
	return s.actorOf(s.logIn(script{idToken: idToken}))
}

func (s *site) problems() []auth.Problem {
	s.t.Helper()
	problems, err := s.Problems(s.t.Context(), admin)
	require.NoError(s.t, err)
	return problems
}

func (s *site) requireProblem(kind auth.ProblemKind, detail string) auth.Problem {
	s.t.Helper()
	problems := s.problems()
	require.Len(s.t, problems, 1)
	require.Equal(s.t, kind, problems[0].Kind)
	require.NotEmpty(s.t, kind.Label())
	require.Contains(s.t, problems[0].Detail, detail)
	return problems[0]
}

func (s *site) count(from string) int {
	s.t.Helper()
	var n int
	require.NoError(s.t, s.db.QueryRow(s.t.Context(), "SELECT count(*) FROM "+from).Scan(&n))
	return n
}

func queryOf(t *testing.T, target string) url.Values {
	t.Helper()
	parsed, err := url.Parse(target)
	require.NoError(t, err)
	return parsed.Query()
}

// teams prints memberships as "vision member".
func teams(actor access.Actor) []string {
	var out []string
	for _, m := range actor.Teams {
		out = append(out, m.Team+" "+string(m.Role))
	}
	return out
}

func requireCode(t *testing.T, code problem.Code, err error) {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, code, problem.From(err).Code, err)
}
