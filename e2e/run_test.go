package e2e

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/web"
)

// host is the node n1, with two GPUs, of a portal whose clock the test moves.
type host struct {
	*sitetest.Site
	t     *testing.T
	berth string
	env   []string
	// away has the portal drop every connection.
	away atomic.Bool
}

func newHost(t *testing.T, berth string) *host {
	t.Helper()
	t.Parallel()
	h := &host{Site: sitetest.New(t, sitetest.Basic), t: t, berth: berth}
	h.Node("n1", 2)
	h.NodeOf("other", 2, "NVIDIA L40S", 46068)
	portal, err := web.New(h.All, web.Config{PublicURL: "http://127.0.0.1", Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if h.away.Load() {
			panic(http.ErrAbortHandler)
		}
		portal.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	account, err := h.Auth.CreateServiceAccount(t.Context(), h.Admin, auth.ServiceAccountInput{Name: "trainer", Team: "vision"})
	require.NoError(t, err)
	h.env = []string{"BERTH_URL=" + server.URL, "BERTH_TOKEN=" + account.Token}
	return h
}

// job is a berth run, with its two outputs apart.
type job struct {
	t        *testing.T
	cmd      *exec.Cmd
	stdin    io.Writer
	out, err *process
}

// run starts berth run away from the terminal of whoever runs the tests.
func (h *host) run(flags string, args ...string) *job {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(h.t.Context(), patience)
	exited := make(chan struct{})
	j := &job{t: h.t, out: &process{name: "berth run", exited: exited}, err: &process{name: "berth run", exited: exited}}
	j.cmd = command(ctx, h.env, h.berth, append(strings.Fields("run --node n1 --poll 20ms "+flags+" --"), args...)...)
	j.cmd.Stdout, j.cmd.Stderr, j.cmd.SysProcAttr = j.out, j.err, &syscall.SysProcAttr{Setsid: true}
	j.cmd.Cancel = func() error { return syscall.Kill(-j.cmd.Process.Pid, syscall.SIGKILL) }
	var err error
	j.stdin, err = j.cmd.StdinPipe()
	require.NoError(h.t, err)
	require.NoError(h.t, j.cmd.Start())
	go func() {
		_ = j.cmd.Wait() // exits reads the status.
		close(exited)
	}()
	h.t.Cleanup(func() {
		cancel()
		<-exited
		h.t.Logf("standard output:\n%s\nstandard error:\n%s", j.out.written(), j.err.written())
	})
	return j
}

func (j *job) shows(output *process, text string) {
	j.t.Helper()
	output.await(j.t, func() bool { return strings.Contains(output.written(), text) })
}

func (j *job) types(line string) {
	j.t.Helper()
	_, err := io.WriteString(j.stdin, line+"\n")
	require.NoError(j.t, err)
}

func (j *job) exits(status int) {
	j.t.Helper()
	<-j.out.exited
	require.Equal(j.t, status, j.cmd.ProcessState.ExitCode())
}

func (h *host) ended(id int64, state schedule.State, result string) {
	h.t.Helper()
	b := h.Reload(booking.Booking{ID: id})
	assert.Equal(h.t, state, b.State)
	assert.Equal(h.t, result, b.Result.Words())
}

// obedient says when it starts, and runs each line of its input. A signal ends a read, which it then repeats.
const obedient = `echo "start $BERTH_RESTARTS"; while :; do read line && eval "$line"; done`

func TestRun(t *testing.T) {
	t.Parallel()
	berth := build(t, "berth")

	t.Run("waits its turn, sets the GPUs, and passes on the status", func(t *testing.T) {
		h := newHost(t, berth)
		ahead := h.Book(h.Person("omar", "language"), booking.Input{GPUs: 2, Duration: "1h"})
		j := h.run("--gpus 2 --for 4h", "sh", "-c", `echo "$CUDA_VISIBLE_DEVICES $BERTH_BOOKING"; exit 3`)
		j.shows(j.err, "waits, and starts by Mon 09:00 UTC")
		h.Release(ahead)
		j.exits(3)
		assert.Equal(t, "GPU-n1-0,GPU-n1-1 2\n", j.out.written())
		h.ended(2, schedule.Ended, "failed, with exit code 3")
		assert.Equal(t, 1, h.Count("bookings WHERE supervised"))
		assert.Equal(t, 1, h.Count("audit_events WHERE action = 'booking.outcome'"))
	})

	t.Run("cancels on Ctrl-C while it waits", func(t *testing.T) {
		h := newHost(t, berth)
		h.Book(h.Person("omar", "language"), booking.Input{GPUs: 2, Duration: "1h"})
		j := h.run("--for 1h", "echo", "ran")
		j.shows(j.err, "waits")
		require.NoError(t, j.cmd.Process.Signal(syscall.SIGINT))
		j.exits(130)
		assert.Empty(t, j.out.written())
		h.ended(2, schedule.Cancelled, "")
	})

	t.Run("passes on signals", func(t *testing.T) {
		h := newHost(t, berth)
		j := h.run("--for 1h", "sh", "-c", `trap 'echo usr2' USR2; trap 'echo int' INT; `+obedient)
		j.shows(j.out, "start 0")
		require.NoError(t, j.cmd.Process.Signal(syscall.SIGUSR2))
		j.shows(j.out, "usr2")
		require.NoError(t, j.cmd.Process.Signal(syscall.SIGINT))
		j.shows(j.out, "int")
		require.NoError(t, j.cmd.Process.Signal(syscall.SIGTERM))
		j.exits(143)
		h.ended(1, schedule.Ended, "stopped, with exit code 143")
	})

	t.Run("kills what ignores the end of the booking, orphans included", func(t *testing.T) {
		h := newHost(t, berth)
		j := h.run("--for 1h --grace 50ms", "sh", "-c", `trap '' TERM; (tail -f /dev/null & echo "orphan $!"); `+obedient)
		j.shows(j.out, "start 0")
		h.Pass(time.Hour)
		j.exits(124)
		orphan, err := strconv.Atoi(regexp.MustCompile(`orphan (\d+)`).FindStringSubmatch(j.out.written())[1])
		require.NoError(t, err)
		assert.ErrorIs(t, syscall.Kill(orphan, 0), syscall.ESRCH)
		h.ended(1, schedule.Ended, "interrupted, with exit code 137")
	})

	for name, c := range map[string]struct{ onNotice, output string }{
		"stops a borrower, and starts it again":       {"echo saved", "start 0\nsaved\nstopped\nstart 1\n"},
		"starts a borrower again that left on notice": {"echo saved; exit 0", "start 0\nsaved\nstart 1\n"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, berth)
			h.Apply("teams: [{name: vision, quotas: [{pool: h100, gpus: 0}]}]")
			j := h.run("--gpus 2 --for 4h --interruptible", "sh", "-c", `trap '`+c.onNotice+`' USR1; trap 'echo stopped; exit 1' TERM; `+obedient)
			j.shows(j.out, "start 0")
			owner := h.Book(h.Person("omar", "language"), booking.Input{GPUs: 2, Duration: "1h"})
			j.shows(j.out, "saved")
			h.Pass(5 * time.Minute)
			j.shows(j.err, "starts again")
			j.shows(j.err, "waits")
			require.Equal(t, schedule.Active, h.Reload(owner).State)
			assert.NotContains(t, j.out.written(), "start 1")
			h.Pass(time.Hour)
			j.shows(j.out, "start 1")
			j.types("exit 0")
			j.exits(0)
			assert.Equal(t, c.output, j.out.written())
			h.ended(1, schedule.Ended, "completed")
		})
	}

	t.Run("outlasts a portal that is away", func(t *testing.T) {
		h := newHost(t, berth)
		j := h.run("--for 1h", "sh", "-c", obedient)
		j.shows(j.out, "start 0")
		h.away.Store(true)
		j.shows(j.err, "Lost touch")
		j.types("echo alive")
		j.shows(j.out, "alive")
		h.away.Store(false)
		j.shows(j.err, "The portal is back")
		h.away.Store(true)
		j.types("exit 0")
		j.shows(j.err, "Waiting for the portal")
		h.away.Store(false)
		j.exits(0)
		h.ended(1, schedule.Ended, "completed")
	})

	// The portal's clock is months behind this host's, for which every end has passed.
	t.Run("stops the command at its end if the portal stays away", func(t *testing.T) {
		h := newHost(t, berth)
		j := h.run("--for 1h --overstay 500ms", "sh", "-c", `trap 'echo stopped; exit 1' TERM; `+obedient)
		j.shows(j.out, "start 0")
		h.away.Store(true)
		j.shows(j.err, "time is up")
		j.shows(j.out, "stopped")
		h.away.Store(false)
		j.exits(124)
		h.ended(1, schedule.Ended, "interrupted, with exit code 1")
	})

	t.Run("has an interruptible command save first, and go on when the portal says that it may", func(t *testing.T) {
		h := newHost(t, berth)
		j := h.run("--for 1h --interruptible --overstay 2s", "sh", "-c", `trap 'echo saved' USR1; trap 'exit 1' TERM; `+obedient)
		j.shows(j.out, "start 0")
		h.away.Store(true)
		j.shows(j.err, "starts again")
		assert.Equal(t, "start 0\nsaved\n", j.out.written())
		h.away.Store(false)
		j.shows(j.out, "start 1")
		j.types("exit 0")
		j.exits(0)
	})

	t.Run("books nothing for a command or a request that cannot work", func(t *testing.T) {
		h := newHost(t, berth)
		h.run("--for 1h", "no-such-program").exits(127)
		h.run("--for 1h", t.TempDir()).exits(126)
		h.run("--for 1h --checkpoint-signal KILL", "true").exits(2)
		h.run("--for 1h --node nowhere", "true").exits(125)
		j := h.run("--for 1h --gpus 3", "echo", "a b")
		j.exits(125)
		assert.Regexp(t, `berth run --gpus 2 --for 1h .*--node n1 -- echo 'a b'`, j.err.written())
		assert.Zero(t, h.Count("bookings"))
	})
}
