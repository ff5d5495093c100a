package localpg_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/localpg"
)

const (
	// portalDir makes the test binary play a portal with that data folder.
	portalDir = "LOCALPG_TEST_PORTAL_DIR"

	patience = time.Minute
	poll     = 5 * time.Millisecond
)

func TestMain(m *testing.M) {
	dir := os.Getenv(portalDir)
	if dir == "" {
		os.Exit(m.Run())
	}
	if err := playPortal(dir); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// playPortal prints its server's URL, and a line for each Ctrl-C. It stops the
// server when its input ends.
func playPortal(dir string) error {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	server, err := localpg.Start(context.Background(), options(dir))
	if err != nil {
		return err
	}
	fmt.Println(server.URL())
	go func() {
		for range interrupts {
			fmt.Println("draining")
		}
	}()
	_, _ = io.Copy(io.Discard, os.Stdin)
	return server.Stop()
}

type portal struct {
	cmd    *exec.Cmd
	input  io.Closer
	output *bufio.Scanner
	url    string
	// postgres has the ids of the server's processes.
	postgres []string
}

// startPortal runs a portal as a terminal would: in a process group of its own.
func startPortal(t *testing.T, dir string) portal {
	t.Helper()
	quick := options(dir)
	quick.Throwaway = true
	require.NoError(t, start(t, quick).Stop())

	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self)
	cmd.Env, cmd.Stderr = append(os.Environ(), portalDir+"="+dir), os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())

	p := portal{cmd: cmd, input: input, output: bufio.NewScanner(output)}
	require.True(t, p.output.Scan(), "the portal printed no URL")
	p.url = p.output.Text()
	pidFile, err := os.ReadFile(filepath.Join(dir, "postgres", "postmaster.pid"))
	require.NoError(t, err)
	p.postgres = append(strings.Fields(query(t, p.url, "SELECT string_agg(pid::text, ' ') FROM pg_stat_activity")), strings.Fields(string(pidFile))[0])
	require.True(t, p.postgresRuns())
	return p
}

// postgresRuns does not count a process that has ended and awaits collection.
func (p portal) postgresRuns() bool {
	for _, id := range p.postgres {
		pid, _ := strconv.Atoi(id)
		status, _ := os.ReadFile("/proc/" + id + "/status")
		if syscall.Kill(pid, 0) == nil && !strings.Contains(string(status), "State:\tZ") {
			return true
		}
	}
	return false
}

func TestAKilledPortalLeavesNoProcessAndLosesNothing(t *testing.T) {
	t.Parallel()
	dir := newFolder(t)
	p := startPortal(t, dir)
	query(t, p.url, "CREATE TABLE notes AS SELECT 'kept' AS note")

	require.NoError(t, p.cmd.Process.Kill())
	require.Error(t, p.cmd.Wait())

	// At once, as a service manager would: the old server may still be stopping.
	assert.Equal(t, "kept", query(t, start(t, options(dir)).URL(), "SELECT note FROM notes"))
	require.Eventually(t, func() bool { return !p.postgresRuns() }, patience, poll)
}

func TestAfterCtrlCTheDatabaseServesUntilThePortalHasDrained(t *testing.T) {
	t.Parallel()
	p := startPortal(t, newFolder(t))

	require.NoError(t, syscall.Kill(-p.cmd.Process.Pid, syscall.SIGINT))
	require.True(t, p.output.Scan())
	assert.Equal(t, "1", query(t, p.url, "SELECT 1"))

	require.NoError(t, p.input.Close())
	require.NoError(t, p.cmd.Wait())
	assert.False(t, p.postgresRuns())
}
