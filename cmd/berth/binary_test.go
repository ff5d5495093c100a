package main

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/localpg"
	"github.com/berth-gpu/berth/internal/testneed"
)

const (
	token    = "test-bootstrap-token-0123456789abcdef"
	patience = 2 * time.Minute
)

// binary is the real program, built once for all tests.
var binary string

func TestMain(m *testing.M) {
	var err error
	if binary, err = testneed.Berth(); err != nil {
		panic(err)
	}
	m.Run()
}

// command has none of the settings of whoever runs the tests, but for where Postgres is.
func command(t *testing.T, line string, settings ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), binary, strings.Fields(line)...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "BERTH_") && !strings.HasPrefix(setting, "BERTH_POSTGRES_BIN=")
	}), "XDG_CONFIG_HOME="+t.TempDir(), "BERTH_LISTEN=127.0.0.1:0", "BERTH_BOOTSTRAP_TOKEN="+token)
	cmd.Env = append(cmd.Env, settings...)
	return cmd
}

func finish(t *testing.T, cmd *exec.Cmd, stdin string) (status int, output string) {
	t.Helper()
	cmd.Stdin = strings.NewReader(stdin)
	text, err := cmd.CombinedOutput()
	require.NotNil(t, cmd.ProcessState, "%v", err)
	return cmd.ProcessState.ExitCode(), string(text)
}

// portal is a running "berth serve" or "berth demo".
type portal struct {
	t        *testing.T
	cmd      *exec.Cmd
	log, url string
}

var printedURL = regexp.MustCompile(`(?:url=| {4})(http://127\.0\.0\.1:\d+)\s`)

func start(t *testing.T, subcommand, dataDir string) portal {
	t.Helper()
	log, err := os.CreateTemp(t.TempDir(), "log")
	require.NoError(t, err)
	defer log.Close()
	p := portal{t: t, cmd: command(t, subcommand, "BERTH_DATA_DIR="+dataDir), log: log.Name()}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	// A group of its own stands for the terminal's, all of which gets a Ctrl-C.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, p.cmd.Start())
	require.Eventually(t, func() bool {
		output := p.output()
		return printedURL.MatchString(output) || strings.Contains(output, "berth: ")
	}, patience, 20*time.Millisecond)
	require.Regexp(t, printedURL, p.output())
	p.url = printedURL.FindStringSubmatch(p.output())[1]
	p.call(http.MethodGet, "/readyz", "")
	return p
}

func (p portal) output() string {
	text, err := os.ReadFile(p.log)
	assert.NoError(p.t, err)
	return string(text)
}

func (p portal) call(method, path, body string) string {
	p.t.Helper()
	request, err := http.NewRequestWithContext(p.t.Context(), method, p.url+path, strings.NewReader(body))
	require.NoError(p.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	require.NoError(p.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(p.t, err)
	require.Less(p.t, response.StatusCode, http.StatusMultipleChoices, "%s: %s", path, text)
	return string(text)
}

func (p portal) run(line, stdin string) (status int, output string) {
	p.t.Helper()
	return finish(p.t, command(p.t, line, "BERTH_URL="+p.url, "BERTH_TOKEN="+token), stdin)
}

// interrupt presses Ctrl-C, and requires a clean exit that takes Postgres with it.
func (p portal) interrupt(dataDir string) {
	p.t.Helper()
	files, err := filepath.Glob(filepath.Join(dataDir, "postgres*", "postmaster.pid"))
	require.NoError(p.t, err)
	require.Len(p.t, files, 1)
	text, err := os.ReadFile(files[0])
	require.NoError(p.t, err)
	postgres, err := strconv.Atoi(strings.Fields(string(text))[0])
	require.NoError(p.t, err)
	require.NoError(p.t, syscall.Kill(postgres, 0))

	require.NoError(p.t, syscall.Kill(-p.cmd.Process.Pid, syscall.SIGINT))

	require.NoError(p.t, p.cmd.Wait(), p.output())
	assert.NotContains(p.t, p.output(), "ERROR")
	assert.ErrorIs(p.t, syscall.Kill(postgres, 0), syscall.ESRCH, "Postgres is still running")
	assert.ErrorIs(p.t, syscall.Kill(-p.cmd.Process.Pid, 0), syscall.ESRCH, "a child is still running")
}

// newDataDir is a folder that Postgres can reach under root too. It requires an
// installed Postgres, since the program would otherwise try to download one.
func newDataDir(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.Chmod(filepath.Dir(dir), 0o711))
	if !localpg.Installed(t.Context(), os.Getenv("BERTH_POSTGRES_BIN")) {
		testneed.Missing(t, "Postgres", localpg.InstallCommand())
	}
	return dir
}
