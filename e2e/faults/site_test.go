// Package faults runs real portals on a real Postgres, and breaks what they stand on.
package faults

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/protocol/client"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/testneed"
	"github.com/berth-gpu/berth/internal/testnet"
)

// patience bounds each wait, on a machine that may be busy with other tests.
const patience, glance = 90 * time.Second, 20 * time.Millisecond

var program = flag.String("berth", "", "the program to test, such as a release's; by default it is built")

func TestMain(m *testing.M) { dbtest.Main(m) }

// buildBerth makes the real program.
func buildBerth(t *testing.T) string {
	t.Helper()
	if *program != "" {
		return *program
	}
	path, err := testneed.Berth()
	require.NoError(t, err)
	return path
}

// TestPortals has the others as subtests, so that they share one build.
func TestPortals(t *testing.T) {
	berth := buildBerth(t)
	for name, test := range map[string]func(*testing.T, string){
		"NothingIsLost":                           nothingIsLost,
		"OutlastADatabaseThatIsDown":              func(t *testing.T, berth string) { outlastTheDatabase(t, berth, testnet.Down) },
		"OutlastADatabaseThatIsSilent":            func(t *testing.T, berth string) { outlastTheDatabase(t, berth, testnet.Silent) },
		"FinishRequestsAndJobsBeforeTheyStop":     finishBeforeStopping,
		"WorkBehindPgBouncer":                     workBehindPgBouncer,
		"EndWithAnEmbeddedServerThatVerifiesLive": endWithTheEmbeddedServer,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, berth)
		})
	}
}

// command has none of the settings of whoever runs the tests, but for where Postgres is.
func command(t *testing.T, berth, line string, settings ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), berth, strings.Fields(line)...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "BERTH_") && !strings.HasPrefix(setting, "BERTH_POSTGRES_BIN=")
	})
	cmd.Env = append(cmd.Env, "BERTH_LISTEN=127.0.0.1:0", "BERTH_BOOTSTRAP_TOKEN="+sitetest.BootstrapToken)
	cmd.Env = append(cmd.Env, settings...)
	return cmd
}

// process is a program that runs beside a test, until that ends.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = p, p
	require.NoError(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // Whoever cares reads the status.
		close(p.exited)
	}()
	t.Cleanup(func() {
		<-p.exited
		if log := p.written(); t.Failed() {
			t.Logf("%s wrote:\n%s", filepath.Base(cmd.Path), log[max(0, len(log)-3000):])
		}
	})
	return p
}

func (p *process) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(b)
}

func (p *process) written() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

func (p *process) ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// end sends a signal, and returns the exit status.
func (p *process) end(t *testing.T, signal syscall.Signal) int {
	t.Helper()
	require.NoError(t, p.cmd.Process.Signal(signal))
	return p.status(t)
}

func (p *process) status(t *testing.T) int {
	t.Helper()
	require.Eventually(t, p.ended, patience, glance, "it has not ended")
	return p.cmd.ProcessState.ExitCode()
}

var serving = regexp.MustCompile(`serving.*?(http://127\.0\.0\.1:\d+)`)

// url waits until a portal serves.
func (p *process) url(t *testing.T) string {
	t.Helper()
	require.Eventually(t, func() bool { return p.ended() || serving.MatchString(p.written()) }, patience, glance)
	require.False(t, p.ended(), "the portal has ended:\n%s", p.written())
	return serving.FindStringSubmatch(p.written())[1]
}

// answer has the status 0 if none came.
type answer struct {
	status int
	header http.Header
	body   string
}

// get asks as the admin, and as a browser with a login that the portal has to look up.
func get(t *testing.T, url string) answer {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	request.Header.Set("Authorization", "Bearer "+sitetest.BootstrapToken)
	request.Header.Set("Cookie", "berth_login=c29tZW9uZQ")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer{}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(body)}
}

func awaitStatus(t *testing.T, url string, status int) {
	t.Helper()
	require.Eventually(t, func() bool { return get(t, url).status == status }, patience, glance, "%s does not answer %d", url, status)
}

func connect(t *testing.T, url, token string) *client.Client {
	t.Helper()
	c, err := client.New(url, token)
	require.NoError(t, err)
	return c
}

// furnish gives a new site its teams, and nodes of eight GPUs that have reported once.
func furnish(t *testing.T, url string, nodes int) (admin *client.Client, agents []*agent) {
	t.Helper()
	ctx, admin := t.Context(), connect(t, url, sitetest.BootstrapToken)
	_, err := admin.Apply(ctx, []byte(sitetest.Basic), false)
	require.NoError(t, err)
	join, err := admin.CreateJoinToken(ctx, wire.JoinTokenRequest{})
	require.NoError(t, err)
	for i := range nodes {
		a := &agent{node: fmt.Sprint("n", i), reportedTo: time.Now().Truncate(time.Second)}
		enrollment, err := connect(t, url, join.Token).Enroll(ctx, a.node)
		require.NoError(t, err)
		a.token = enrollment.Token
		_, err = connect(t, url, a.token).Report(ctx, wire.Reports{Reports: []wire.Report{a.report(a.reportedTo.Add(-time.Second))}})
		require.NoError(t, err)
		agents = append(agents, a)
	}
	return admin, agents
}

// openDB is the test's own way to the database.
func openDB(t *testing.T, url string) *change.DB {
	t.Helper()
	pool, err := db.Open(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	database, err := change.New(pool, time.Now)
	require.NoError(t, err)
	return database
}

// awaitRow waits until a FROM clause picks something.
func awaitRow(t *testing.T, database *change.DB, from string, args ...any) {
	t.Helper()
	require.Eventually(t, func() (found bool) {
		return database.QueryRow(t.Context(), "SELECT EXISTS (SELECT FROM "+from+")", args...).Scan(&found) == nil && found
	}, patience, glance, "nothing in %s", from)
}

// verify runs berth verify, and returns its exit status and all that it wrote.
func verify(t *testing.T, berth, flags string, settings ...string) (int, string) {
	t.Helper()
	output, err := command(t, berth, "verify "+flags, settings...).CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), string(output)
	}
	require.NoError(t, err)
	return 0, string(output)
}
