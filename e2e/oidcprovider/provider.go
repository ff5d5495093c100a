// Package oidcprovider runs npm's oidc-provider for a test: an identity provider
// that shares no code with Berth. It requires PKCE, and gives each claim only for
// its scope: email, profile or groups.
package oidcprovider

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/e2e/browser"
	"github.com/berth-gpu/berth/internal/testneed"
)

// Config is the provider's one client, and its people.
type Config struct {
	ClientID     string    `json:"client_id"`
	ClientSecret string    `json:"client_secret"`
	RedirectURL  string    `json:"redirect_url"`
	Accounts     []Account `json:"accounts"`
	// ClaimsInIDToken puts the accounts' claims in the ID token as well.
	// Without it, only userinfo has them.
	ClaimsInIDToken bool `json:"claims_in_id_token"`
}

// Account is a person's claims. Nil Groups leave that claim out; empty ones do not.
type Account struct {
	Subject           string   `json:"sub"`
	Email             string   `json:"email,omitzero"`
	Name              string   `json:"name,omitzero"`
	PreferredUsername string   `json:"preferred_username,omitzero"`
	Groups            []string `json:"groups,omitzero"`
}

// Provider is a running provider.
type Provider struct {
	// Issuer is its URL, on 127.0.0.1.
	Issuer string
}

// Start runs a provider until the test ends.
func Start(tb testing.TB, config Config) *Provider {
	tb.Helper()
	node := testneed.Program(tb, "Node.js", "install nodejs and npm", "node")
	root, err := testneed.Root()
	require.NoError(tb, err)
	e2e := filepath.Join(root, "e2e")
	if _, err := os.Stat(filepath.Join(e2e, "node_modules", "oidc-provider")); err != nil {
		testneed.Missing(tb, "npm's oidc-provider", "npm ci --prefix e2e")
	}

	cmd := exec.CommandContext(tb.Context(), node, filepath.Join(e2e, "oidcprovider", "provider.js"))
	cmd.Stderr = tb.Output()
	// The provider ends when this pipe closes, and so never outlives the test binary.
	input, err := cmd.StdinPipe()
	require.NoError(tb, err)
	output, err := cmd.StdoutPipe()
	require.NoError(tb, err)
	require.NoError(tb, cmd.Start())
	// By then the test's context has ended the process, so the error says only that.
	tb.Cleanup(func() { _ = cmd.Wait() })

	require.NoError(tb, json.NewEncoder(input).Encode(config))
	issuer, err := readIssuer(output)
	require.NoError(tb, err)
	return &Provider{Issuer: issuer}
}

// SignIn picks an account on the provider's page, where the browser must be or
// be heading, and waits for the page that the client then shows. It returns
// that page's HTTP status. The provider asks anew at every sign-in.
func (p *Provider) SignIn(page *browser.Page, subject string) int {
	return page.Follow(fmt.Sprintf("button[name=sub][value=%q]", subject))
}

// Deny is SignIn for a person who says no.
func (p *Provider) Deny(page *browser.Page) int {
	return page.Follow("button[name=deny]")
}

func readIssuer(output io.Reader) (string, error) {
	lines := bufio.NewScanner(output)
	for lines.Scan() {
		if issuer, ok := strings.CutPrefix(lines.Text(), "issuer "); ok {
			return issuer, nil
		}
	}
	return "", errors.Join(errors.New("the provider ended before it listened"), lines.Err())
}
