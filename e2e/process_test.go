// Package e2e tests the real programs together, in a real browser.
package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/testneed"
)

// patience bounds each wait for a program, on a machine that may be busy with other tests.
const patience = 90 * time.Second

func TestMain(m *testing.M) { dbtest.Main(m) }

// build makes one of the programs in cmd.
func build(t *testing.T, name string) string {
	t.Helper()
	program := testneed.Berth
	if name == "berth-agent" {
		testneed.Compiler(t)
		program = testneed.Agent
	}
	path, err := program()
	require.NoError(t, err)
	return path
}

// command gives a program only the settings in env, and none of the developer's own.
func command(ctx context.Context, env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	for _, entry := range os.Environ() {
		if !strings.HasPrefix(entry, "BERTH_") || strings.HasPrefix(entry, "BERTH_POSTGRES_BIN=") {
			cmd.Env = append(cmd.Env, entry)
		}
	}
	cmd.Env = append(cmd.Env, env...)
	return cmd
}

// run runs a program to its end, which must be a success.
func run(t *testing.T, env []string, program string, args ...string) {
	t.Helper()
	output, err := command(t.Context(), env, program, args...).CombinedOutput()
	require.NoError(t, err, "%s %v:\n%s", filepath.Base(program), args, output)
}

// process is a program that runs beside a test.
type process struct {
	name   string
	cancel context.CancelFunc
	exited chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

// start runs a program until the test ends, when Ctrl-C must stop it cleanly.
func start(t *testing.T, env []string, program string, args ...string) *process {
	t.Helper()
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	p := &process{name: fmt.Sprint(filepath.Base(program), " ", args[0]), cancel: cancel, exited: make(chan struct{})}
	cmd := command(ctx, env, program, args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = p, p, patience
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGINT) }
	require.NoError(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // The clean-up reads the exit status.
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.stop()
		assert.Zero(t, cmd.ProcessState.ExitCode(), "exit status of %s", p.name)
		if t.Failed() {
			t.Logf("%s wrote:\n%s", p.name, p.written())
		}
	})
	return p
}

// stop presses Ctrl-C, and waits for the program to end.
func (p *process) stop() {
	p.cancel()
	<-p.exited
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

// await waits until ready is true, and gives up at once if the program ends.
func (p *process) await(t *testing.T, ready func() bool) {
	t.Helper()
	ended := func() bool {
		select {
		case <-p.exited:
			return true
		default:
			return false
		}
	}
	require.Eventually(t, func() bool { return ended() || ready() }, patience, 50*time.Millisecond, "%s is not ready", p.name)
	require.False(t, ended(), "%s has ended", p.name)
}
