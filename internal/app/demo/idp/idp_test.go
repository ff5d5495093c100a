package idp_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/berth-gpu/berth/internal/app/demo/idp"
)

var config = idp.Config{
	ClientID: "berth", ClientSecret: "s3cret/+", RedirectURI: "http://127.0.0.1:8080/auth/callback",
	Personas: []idp.Persona{
		{Name: "Rae Okafor", Role: "Researcher", Subject: "rae", Email: "rae@demo.example", PreferredUsername: "rae", Groups: []string{"/vision"}},
		{Name: "Lee <b>Novak</b>", Role: "Team lead", Subject: "lee"},
	},
}

// client is a relying party. It keeps no connection, which a restart would cut.
type client struct {
	http     *http.Client
	oauth    oauth2.Config
	verifier *oidc.IDTokenVerifier
}

func serve(t *testing.T, address string) (issuer string, stop func()) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
	require.NoError(t, err)
	provider, err := idp.New(listener, config)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		assert.NoError(t, provider.Serve(ctx))
	}()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return provider.Issuer(), stop
}

func discover(t *testing.T, issuer string) *client {
	t.Helper()
	c := &client{http: &http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	provider, err := oidc.NewProvider(oidc.ClientContext(t.Context(), c.http), issuer)
	require.NoError(t, err)
	c.verifier = provider.Verifier(&oidc.Config{ClientID: config.ClientID})
	c.oauth = oauth2.Config{ClientID: config.ClientID, ClientSecret: config.ClientSecret, RedirectURL: config.RedirectURI, Endpoint: provider.Endpoint()}
	return c
}

func start(t *testing.T) *client {
	t.Helper()
	issuer, _ := serve(t, "127.0.0.1:0")
	return discover(t, issuer)
}

const pkce = "a-verifier-that-is-long-enough-for-the-rules-of-pkce"

func (c *client) authorize(t *testing.T, method, persona string) (status int, location *url.URL, body string) {
	t.Helper()
	target := c.oauth.AuthCodeURL("the state", oidc.Nonce("the nonce"), oauth2.S256ChallengeOption(pkce))
	request, err := http.NewRequestWithContext(t.Context(), method, target, strings.NewReader("persona="+persona))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := c.http.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	location, _ = response.Location()
	return response.StatusCode, location, string(text)
}

func (c *client) code(t *testing.T) string {
	t.Helper()
	_, back, _ := c.authorize(t, http.MethodPost, "rae")
	require.NotNil(t, back)
	require.Equal(t, "the state", back.Query().Get("state"))
	return back.Query().Get("code")
}

func (c *client) exchange(t *testing.T, code, verifier string) (*oidc.IDToken, error) {
	t.Helper()
	token, err := c.oauth.Exchange(oidc.ClientContext(t.Context(), c.http), code, oauth2.VerifierOption(verifier))
	if err != nil {
		return nil, err
	}
	raw, _ := token.Extra("id_token").(string)
	return c.verifier.Verify(t.Context(), raw)
}

func TestThePageOffersEachPersonaAndSaysItIsADemo(t *testing.T) {
	t.Parallel()
	status, _, page := start(t).authorize(t, http.MethodGet, "")
	assert.Equal(t, http.StatusOK, status)
	assert.Contains(t, page, "simulated fleet")
	assert.Contains(t, page, `value="rae"`)
	assert.Contains(t, page, "Lee &lt;b&gt;Novak")
	assert.NotContains(t, page, "http")
}

func TestTheChosenPersonaIsInTheIDToken(t *testing.T) {
	t.Parallel()
	c := start(t)
	token, err := c.exchange(t, c.code(t), pkce)
	require.NoError(t, err)
	var claims struct {
		Email    string
		Groups   []string
		Username string `json:"preferred_username"`
	}
	require.NoError(t, token.Claims(&claims))
	assert.Equal(t, []string{"rae", "the nonce", "rae@demo.example", "rae"}, []string{token.Subject, token.Nonce, claims.Email, claims.Username})
	assert.Equal(t, []string{"/vision"}, claims.Groups)
}

func TestACodeWorksOnceAndOnlyWithItsVerifierAndTheSecret(t *testing.T) {
	t.Parallel()
	c := start(t)
	code := c.code(t)
	_, err := c.exchange(t, code, pkce)
	require.NoError(t, err)
	_, err = c.exchange(t, code, pkce)
	assert.ErrorContains(t, err, "invalid_grant")

	_, err = c.exchange(t, c.code(t), pkce+"x")
	assert.ErrorContains(t, err, "invalid_grant")

	c.oauth.ClientSecret = "wrong"
	_, err = c.exchange(t, c.code(t), pkce)
	assert.ErrorContains(t, err, "invalid_client")
}

func TestNobodyIsSignedInByDefaultOrSentElsewhere(t *testing.T) {
	t.Parallel()
	c := start(t)
	status, location, _ := c.authorize(t, http.MethodPost, "")
	assert.Equal(t, http.StatusBadRequest, status)
	assert.Nil(t, location)

	c.oauth.RedirectURL = config.RedirectURI + "/elsewhere"
	status, location, body := c.authorize(t, http.MethodPost, "rae")
	assert.Equal(t, http.StatusBadRequest, status)
	assert.Nil(t, location)
	assert.Contains(t, body, "redirect_uri")
}

func TestAClientThatKnewTheOldKeySignsInAfterARestart(t *testing.T) {
	t.Parallel()
	issuer, stop := serve(t, "127.0.0.1:0")
	c := discover(t, issuer)
	_, err := c.exchange(t, c.code(t), pkce)
	require.NoError(t, err)

	stop()
	serve(t, strings.TrimPrefix(issuer, "http://"))
	token, err := c.exchange(t, c.code(t), pkce)
	require.NoError(t, err)
	assert.Equal(t, "rae", token.Subject)
}

type publicListener struct{ net.Listener }

func (publicListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero, Port: 9000} }

func TestItRefusesAListenerBeyondLoopback(t *testing.T) {
	t.Parallel()
	_, err := idp.New(publicListener{}, config)
	assert.ErrorContains(t, err, "loopback")
}
