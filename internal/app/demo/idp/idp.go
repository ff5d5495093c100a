// Package idp is the demo's OpenID Connect provider. It signs anyone in as the
// persona they pick, without a password, and so serves on loopback only.
package idp

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
)

// Persona is a made-up person to sign in as.
type Persona struct {
	Name string
	// Role is a few words, and Description one sentence, for the sign-in page.
	Role, Description string
	// Subject identifies the persona to the portal, across restarts.
	Subject, Email, PreferredUsername string
	Groups                            []string
}

// Config describes the provider's one client, and whom it offers.
type Config struct {
	ClientID, ClientSecret string
	RedirectURI            string
	Personas               []Persona
}

// Provider is an http.Handler for the issuer's whole address.
type Provider struct {
	config   Config
	listener net.Listener
	routes   *http.ServeMux
	key      jose.JSONWebKey

	mu     sync.Mutex
	grants map[string]grant // By code.
}

// New makes a provider for a loopback listener, with a fresh signing key. The
// key's id is fresh too, so a portal that knew an earlier key fetches this one.
func New(listener net.Listener, config Config) (*Provider, error) {
	if address, ok := listener.Addr().(*net.TCPAddr); !ok || !address.IP.IsLoopback() {
		return nil, fmt.Errorf("the demo's sign-in asks for no password, so it must listen on loopback, not on %s", listener.Addr())
	}
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, fmt.Errorf("make a signing key: %w", err)
	}
	p := &Provider{
		config: config, listener: listener, routes: http.NewServeMux(), grants: map[string]grant{},
		key: jose.JSONWebKey{Key: private, KeyID: rand.Text(), Algorithm: string(jose.ES256), Use: "sig"},
	}
	p.routes.HandleFunc("GET /.well-known/openid-configuration", p.discovery)
	p.routes.HandleFunc("GET /keys", p.keys)
	p.routes.HandleFunc("GET /authorize", p.offer)
	p.routes.HandleFunc("POST /authorize", p.choose)
	p.routes.HandleFunc("POST /token", p.token)
	return p, nil
}

// Issuer is the URL to give the portal. People are known by it, so listen on
// the same port after a restart.
func (p *Provider) Issuer() string { return "http://" + p.listener.Addr().String() }

// Serve answers on the listener until ctx ends, and closes it.
func (p *Provider) Serve(ctx context.Context) error {
	server := &http.Server{Handler: p, ReadHeaderTimeout: 10 * time.Second}
	stop := context.AfterFunc(ctx, func() { _ = server.Close() })
	defer stop()
	if err := server.Serve(p.listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve the demo's sign-in: %w", err)
	}
	return nil
}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'")
	p.routes.ServeHTTP(w, r)
}

func (p *Provider) discovery(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, struct {
		Issuer           string   `json:"issuer"`
		Authorize        string   `json:"authorization_endpoint"`
		Token            string   `json:"token_endpoint"`
		Keys             string   `json:"jwks_uri"`
		Scopes           []string `json:"scopes_supported"`
		ResponseTypes    []string `json:"response_types_supported"`
		SubjectTypes     []string `json:"subject_types_supported"`
		Algorithms       []string `json:"id_token_signing_alg_values_supported"`
		ChallengeMethods []string `json:"code_challenge_methods_supported"`
	}{
		Issuer: p.Issuer(), Authorize: p.Issuer() + "/authorize", Token: p.Issuer() + "/token", Keys: p.Issuer() + "/keys",
		Scopes: []string{"openid", "email", "profile", "groups"}, ResponseTypes: []string{"code"},
		SubjectTypes: []string{"public"}, Algorithms: []string{p.key.Algorithm}, ChallengeMethods: []string{"S256"},
	})
}

func (p *Provider) keys(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{p.key.Public()}})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has left.
}
