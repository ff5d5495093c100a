package e2e

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/agent/nvml/nvmltest"
	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/e2e/browser"
	"github.com/berth-gpu/berth/e2e/oidcprovider"
)

const bootstrapToken = "e2e-bootstrap-token-0123456789abcdef"

// The people whom the identity provider knows.
var (
	admin      = oidcprovider.Account{Subject: "ada", Name: "Ada Admin", Email: "ada@example.org", Groups: []string{"gpu-admins"}}
	researcher = oidcprovider.Account{Subject: "rita", Name: "Rita Researcher", Email: "rita@example.org", Groups: []string{"/research/vision"}}
	teamLead   = oidcprovider.Account{Subject: "leo", Name: "Leo Lead", Email: "leo@example.org", Groups: []string{"/research/vision/leads"}}
)

// site is "berth serve" on an empty database, with npm's oidc-provider for sign-in.
type site struct {
	t        *testing.T
	url      string
	berth    string
	provider *oidcprovider.Provider
	portal   *process
}

func serve(t *testing.T, claimsInIDToken bool) *site {
	t.Helper()
	s := &site{t: t, berth: build(t, "berth")}
	database := dbtest.URL(t)
	// The provider must know the portal's address before either starts, so a port is held until then.
	held, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer held.Close()
	s.url = "http://" + held.Addr().String()
	client := oidcprovider.Config{
		ClientID: "berth", ClientSecret: "e2e-client-secret", RedirectURL: s.url + "/auth/callback",
		Accounts: []oidcprovider.Account{admin, researcher, teamLead}, ClaimsInIDToken: claimsInIDToken,
	}
	s.provider = oidcprovider.Start(t, client)
	require.NoError(t, held.Close())

	s.portal = start(t, []string{
		"BERTH_LISTEN=" + held.Addr().String(), "BERTH_DATABASE_URL=" + database,
		"BERTH_OIDC_ISSUER=" + s.provider.Issuer, "BERTH_OIDC_CLIENT_ID=" + client.ClientID, "BERTH_OIDC_CLIENT_SECRET=" + client.ClientSecret,
		"BERTH_ADMIN_GROUPS=" + admin.Groups[0], "BERTH_BOOTSTRAP_TOKEN=" + bootstrapToken,
	}, s.berth, "serve")
	s.portal.await(t, s.ready)
	return s
}

func (s *site) ready() bool {
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.url+"/readyz", nil)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// apply runs "berth apply" on an organisation file.
func (s *site) apply(content string) {
	s.t.Helper()
	file := filepath.Join(s.t.TempDir(), "org.yaml")
	require.NoError(s.t, os.WriteFile(file, []byte(content), 0o600))
	run(s.t, []string{"BERTH_URL=" + s.url, "BERTH_TOKEN=" + bootstrapToken}, s.berth, "apply", "-f", file)
}

// signIn asks for a page, and comes back to it through the identity provider.
func (s *site) signIn(page *browser.Page, who oidcprovider.Account, path string) {
	s.t.Helper()
	page.Go(s.url + path)
	page.Follow("text=Sign in with your organisation")
	require.Equal(s.t, http.StatusOK, s.provider.SignIn(page, who.Subject))
	require.Equal(s.t, s.url+path, page.URL())
}

// addNode has an admin's page make a join token, and runs the real agent with it.
func (s *site) addNode(page *browser.Page, name string, nvml *nvmltest.Library) {
	s.t.Helper()
	page.Go(s.url + "/admin/nodes")
	page.Follow("#join form.inline-form button")
	s.startAgents(page, map[string]*nvmltest.Library{name: nvml})
}

// startAgents runs the real agent for each node, with the settings of the command that the page shows.
func (s *site) startAgents(page *browser.Page, nodes map[string]*nvmltest.Library) {
	s.t.Helper()
	agent := build(s.t, "berth-agent")
	shown := regexp.MustCompile(`^sudo env (.+) berth-agent run$`).FindStringSubmatch(page.Text(".command code"))
	require.NotNil(s.t, shown)
	for name, nvml := range nodes {
		start(s.t, strings.Fields(shown[1]), agent, "run",
			"--nvml-library", nvml.Path, "--interval", "1s", "--state-dir", s.t.TempDir(), "--node", name)
	}
}

func openBrowser(t *testing.T) *browser.Page {
	t.Helper()
	page := browser.Open(t)
	page.Patience = patience
	return page
}
