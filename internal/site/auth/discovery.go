package auth

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

const (
	providerTimeout = 10 * time.Second
	// go-oidc keeps signing keys for ever; discovering again drops revoked ones.
	rediscoverAfter = time.Hour
	// Until then, callers share a failure instead of each waiting for their own.
	retryAfter = 5 * time.Second
)

// provider is an identity provider, as discovered.
type provider struct {
	oidc     *oidc.Provider
	oauth    *oauth2.Config
	verifier *oidc.IDTokenVerifier
	client   *http.Client
}

// discovery finds the provider when it is first needed.
type discovery struct {
	config Config
	now    func() time.Time

	mu      sync.Mutex
	found   *provider
	failure error
	until   time.Time
}

func newDiscovery(config Config, now func() time.Time) *discovery {
	return &discovery{config: config, now: now}
}

func (d *discovery) provider(ctx context.Context) (*provider, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.now().Before(d.until) {
		return d.found, d.failure
	}
	// The answer is shared, so one caller's leaving must not spoil it.
	d.found, d.failure = discover(context.WithoutCancel(ctx), d.config)
	d.until = d.now().Add(rediscoverAfter)
	if d.failure != nil {
		d.until = d.now().Add(retryAfter)
	}
	return d.found, d.failure
}

func discover(ctx context.Context, config Config) (*provider, error) {
	client := &http.Client{Timeout: providerTimeout}
	found, err := oidc.NewProvider(oidc.ClientContext(ctx, client), config.Issuer)
	if mismatch, ok := errors.AsType[*oidc.IssuerMismatchError](err); ok {
		return nil, fail(IssuerMismatch, "BERTH_OIDC_ISSUER is %q, but the provider calls itself %q. They must be equal, trailing slash included.",
			mismatch.Provided, mismatch.Discovered)
	}
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	if err == nil {
		err = found.Claims(&offered)
	}
	if err != nil {
		return nil, fail(Unreachable, "Discovery at BERTH_OIDC_ISSUER failed: %v", err)
	}
	endpoint := found.Endpoint()
	if config.ClientSecret == "" {
		endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return &provider{
		oidc:   found,
		client: client,
		// It reads the wall clock, not ours: the provider stamps its tokens by that.
		verifier: found.Verifier(&oidc.Config{ClientID: config.ClientID}),
		oauth: &oauth2.Config{
			ClientID: config.ClientID, ClientSecret: config.ClientSecret, Endpoint: endpoint,
			RedirectURL: strings.TrimSuffix(config.PublicURL, "/") + CallbackPath,
			Scopes:      scopes(config.Scopes, offered.Scopes),
		},
	}, nil
}

// scopes asks for groups only where offered, since Entra and Google refuse it.
func scopes(configured, offered []string) []string {
	switch {
	case slices.Contains(configured, oidc.ScopeOpenID):
		return configured
	case len(configured) > 0:
		return append([]string{oidc.ScopeOpenID}, configured...)
	case slices.Contains(offered, "groups"):
		return []string{oidc.ScopeOpenID, oidc.ScopeEmail, oidc.ScopeProfile, "groups"}
	}
	return []string{oidc.ScopeOpenID, oidc.ScopeEmail, oidc.ScopeProfile}
}
