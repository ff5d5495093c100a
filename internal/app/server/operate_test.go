package server

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/protocol/client"
	"github.com/berth-gpu/berth/internal/testneed"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

const (
	adminToken = "test-bootstrap-token-0123456789abcdef"
	rules      = "../../../deploy/prometheus/"
)

// issue writes a certificate for loopback that is its own authority.
func issue(t *testing.T, files TLSFiles, expires time.Time) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: expires, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(files.Cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600))
	require.NoError(t, os.WriteFile(files.Key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
}

func newFiles(t *testing.T, expires time.Time) TLSFiles {
	t.Helper()
	files := TLSFiles{Cert: filepath.Join(t.TempDir(), "tls.crt"), Key: filepath.Join(t.TempDir(), "tls.key")}
	issue(t, files, expires)
	return files
}

func TestARenewedCertificateIsTakenUpAndHalfARenewalIsNot(t *testing.T) {
	t.Parallel()
	first, clock := time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC), dbtest.NewClock()
	var log bytes.Buffer
	c := &certificate{files: newFiles(t, first), log: slog.New(slog.NewTextHandler(&log, nil)), now: clock.Now}
	require.Equal(t, first, c.current().Leaf.NotAfter)

	second := first.AddDate(1, 0, 0)
	fresh := newFiles(t, second)
	require.NoError(t, os.Rename(fresh.Cert, c.files.Cert))
	clock.Advance(renewalPoll)
	assert.Equal(t, first, c.current().Leaf.NotAfter)
	assert.Contains(t, log.String(), "does not match")

	require.NoError(t, os.Rename(fresh.Key, c.files.Key))
	clock.Advance(renewalPoll)
	assert.Equal(t, second, c.current().Leaf.NotAfter)
}

// operated is a portal with TLS, a JSON log, and an address for metrics.
type operated struct {
	*Portal
	t                    *testing.T
	address, caFile, log string
	stop                 func()
}

func operate(t *testing.T) operated {
	t.Helper()
	files := newFiles(t, time.Now().Add(time.Hour))
	env := map[string]string{
		"BERTH_LISTEN": "127.0.0.1:0", "BERTH_URL": "https://berth.example.org", "BERTH_DATABASE_URL": dbtest.URL(t), "BERTH_BOOTSTRAP_TOKEN": adminToken,
		"BERTH_TLS_CERT": files.Cert, "BERTH_TLS_KEY": files.Key, "BERTH_METRICS_LISTEN": "127.0.0.1:0", "BERTH_LOG_FORMAT": "json", "BERTH_LOG_LEVEL": "debug",
	}
	s, err := ReadSettings(func(name string) string { return env[name] })
	require.NoError(t, err)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	listener, url, err := Listen(t.Context(), s)
	require.NoError(t, err)
	p, err := Open(t.Context(), s, listener, url, Options{Version: "v1.2.3", Log: log})
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		assert.NoError(t, p.Serve(ctx))
	}()
	stop := func() {
		cancel()
		<-ended
	}
	t.Cleanup(func() {
		stop()
		assert.NoError(t, p.Close())
		assert.NoError(t, log.Close())
	})
	return operated{p, t, "https://" + listener.Addr().String(), files.Cert, log.Name(), stop}
}

type logLine struct{ Msg, Listen, Request, Route string }

// logged requires every line to be JSON.
func (o operated) logged(msg string) (lines []logLine) {
	for text := range strings.Lines(readFile(o.t, o.log)) {
		var line logLine
		require.NoError(o.t, json.Unmarshal([]byte(text), &line), text)
		if line.Msg == msg {
			lines = append(lines, line)
		}
	}
	return lines
}

func (o operated) get(url string) (http.Header, int, string) {
	transport, err := client.Trusting(o.caFile)
	require.NoError(o.t, err)
	request, err := http.NewRequestWithContext(o.t.Context(), http.MethodGet, url, nil)
	require.NoError(o.t, err)
	request.Close = true
	response, err := transport.RoundTrip(request)
	require.NoError(o.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(o.t, err)
	return response.Header, response.StatusCode, string(body)
}

func (o operated) scrape() string {
	_, status, body := o.get("http://" + o.logged("serving metrics without a token")[0].Listen + "/metrics")
	require.Equal(o.t, http.StatusOK, status, body)
	return body
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestThePortalSpeaksTLSToWhoTrustsItsAuthorityAndLogsRequestsAsJSON(t *testing.T) {
	t.Parallel()
	o := operate(t)
	stranger, err := client.New(o.address, adminToken)
	require.NoError(t, err)
	_, err = stranger.Me(t.Context())
	assert.ErrorContains(t, err, "BERTH_CA_FILE")

	header, status, _ := o.get(o.address + "/metrics")
	assert.Equal(t, http.StatusUnauthorized, status, "the portal's own address still wants a token")
	o.stop()
	assert.Contains(t, o.logged("request"), logLine{Msg: "request", Route: "/metrics", Request: header.Get("X-Request-Id")})
}

func TestEveryMetricThatARuleOrTheDocsNameIsExportedAndEveryOneIsInTheDocs(t *testing.T) {
	t.Parallel()
	o := operate(t)
	trust, err := client.Trusting(o.caFile)
	require.NoError(t, err)
	admin, err := client.New(o.address, adminToken, client.WithTransport(trust))
	require.NoError(t, err)
	_, err = admin.Apply(t.Context(), []byte(`pools: [{name: h100, match: {model: "*H100*"}, elastic: {min_nodes: 1, max_nodes: 2}}]`), false)
	require.NoError(t, err)
	var scrape string
	require.Eventually(t, func() bool {
		scrape = o.scrape()
		return strings.Contains(scrape, `berth_job_duration_seconds_count{kind="sweep:plans",outcome="completed"}`)
	}, time.Minute, 100*time.Millisecond)

	alerts, docs := readFile(t, rules+"alerts.yaml"), readFile(t, "../../../docs/operations.md")
	for _, used := range regexp.MustCompile(`(berth_\w+)(?:\{(\w+="\w+")\})?`).FindAllStringSubmatch(alerts, -1) {
		assert.Regexp(t, `(?m)^`+used[1]+`\b.*`+used[2], scrape)
	}
	for _, named := range regexp.MustCompile("`(berth_[a-z_]+)`").FindAllStringSubmatch(docs, -1) {
		// That one has a series only while a node may go.
		assert.True(t, strings.Contains(scrape, "# TYPE "+named[1]+" ") || named[1] == "berth_elastic_node_removable", named[1])
	}
	for _, named := range regexp.MustCompile(`# TYPE (berth_\w+)|alert: (\w+)`).FindAllStringSubmatch(scrape+alerts, -1) {
		assert.Contains(t, docs, "`"+named[1]+named[2]+"`")
	}
	promtool(t, scrape, "check", "metrics")

	o.stop()
	o.DB.Close()
	scrape = o.scrape()
	assert.Contains(t, scrape, "\nberth_database_up 0\n")
	assert.Contains(t, scrape, `berth_build_info{version="v1.2.3"} 1`)
	assert.NotContains(t, scrape, "berth_gpus", "no figure from before")
}

func TestTheAlertRulesAreWellFormedAndFireWhenTheyShould(t *testing.T) {
	t.Parallel()
	promtool(t, "", "check", "rules", "--lint-fatal", rules+"alerts.yaml")
	promtool(t, "", "test", "rules", rules+"alerts_test.yaml")
}

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testneed.Program(t, "promtool", "install prometheus", "promtool"), args...)
	cmd.Stdin = strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	assert.NoError(t, err, "%s", output)
}
