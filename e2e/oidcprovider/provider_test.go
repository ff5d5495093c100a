package oidcprovider_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/berth-gpu/berth/e2e/browser"
	"github.com/berth-gpu/berth/e2e/oidcprovider"
)

var (
	ada = oidcprovider.Account{Subject: "u-1", Email: "ada@example.org", Name: "Ada <A>", PreferredUsername: "ada", Groups: []string{"/research/vision"}}
	bo  = oidcprovider.Account{Subject: "u-2", Email: "bo@example.org"}
)

// client is a bare relying party, with a browser.
type client struct {
	provider   *oidcprovider.Provider
	discovered *oidc.Provider
	oauth      oauth2.Config
	page       *browser.Page
}

func newClient(t *testing.T, claimsInIDToken bool) client {
	t.Helper()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "Back") }))
	t.Cleanup(site.Close)
	config := oidcprovider.Config{
		ClientID: "berth", ClientSecret: "secret", RedirectURL: site.URL + "/auth/callback",
		Accounts: []oidcprovider.Account{ada, bo}, ClaimsInIDToken: claimsInIDToken,
	}
	provider := oidcprovider.Start(t, config)
	discovered, err := oidc.NewProvider(t.Context(), provider.Issuer)
	require.NoError(t, err)
	return client{provider: provider, discovered: discovered, page: browser.Open(t), oauth: oauth2.Config{
		ClientID: config.ClientID, ClientSecret: config.ClientSecret, RedirectURL: config.RedirectURL,
		Endpoint: discovered.Endpoint(), Scopes: []string{oidc.ScopeOpenID, "email", "profile", "groups"},
	}}
}

func (c client) answer(t *testing.T) url.Values {
	t.Helper()
	callback, err := url.Parse(c.page.URL())
	require.NoError(t, err)
	require.Equal(t, "/auth/callback", callback.Path)
	return callback.Query()
}

func (c client) signIn(t *testing.T, subject string) (inToken, inUserinfo oidcprovider.Account) {
	t.Helper()
	verifier := oauth2.GenerateVerifier()
	c.page.Go(c.oauth.AuthCodeURL("state", oauth2.S256ChallengeOption(verifier)))
	require.Equal(t, http.StatusOK, c.provider.SignIn(c.page, subject))

	token, err := c.oauth.Exchange(t.Context(), c.answer(t).Get("code"), oauth2.VerifierOption(verifier))
	require.NoError(t, err)
	idToken, err := c.discovered.Verifier(&oidc.Config{ClientID: c.oauth.ClientID}).Verify(t.Context(), token.Extra("id_token").(string))
	require.NoError(t, err)
	require.NoError(t, idToken.Claims(&inToken))
	userinfo, err := c.discovered.UserInfo(t.Context(), oauth2.StaticTokenSource(token))
	require.NoError(t, err)
	require.NoError(t, userinfo.Claims(&inUserinfo))
	return inToken, inUserinfo
}

func TestByDefaultOnlyUserinfoHasTheClaims(t *testing.T) {
	t.Parallel()
	inToken, inUserinfo := newClient(t, false).signIn(t, ada.Subject)
	assert.Equal(t, oidcprovider.Account{Subject: ada.Subject}, inToken)
	assert.Equal(t, ada, inUserinfo)
}

func TestOneBrowserGetsTheClaimsOfEachPersonInTheIDToken(t *testing.T) {
	t.Parallel()
	c := newClient(t, true)
	for _, person := range []oidcprovider.Account{ada, bo} {
		inToken, _ := c.signIn(t, person.Subject)
		assert.Equal(t, person, inToken)
	}
}

func TestNoCodeIsGivenWithoutPKCEOrConsent(t *testing.T) {
	t.Parallel()
	c := newClient(t, false)
	c.page.Go(c.oauth.AuthCodeURL("state"))
	assert.Contains(t, c.answer(t).Get("error_description"), "PKCE")

	c.page.Go(c.oauth.AuthCodeURL("state", oauth2.S256ChallengeOption(oauth2.GenerateVerifier())))
	c.provider.Deny(c.page)
	assert.Equal(t, "access_denied", c.answer(t).Get("error"))
}
