package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/web"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// desk is Rita's terminal, logged in to a portal with a node of four H100s. Her zone is Berlin's.
type desk struct {
	*sitetest.Site
	t        *testing.T
	server   *httptest.Server
	rita     access.Actor
	settings map[string]string
	// loseWrite has the portal act on the next request that changes something, and its answer get lost.
	loseWrite atomic.Bool
	// onStderr hears each line as it is written.
	onStderr func(string)
}

func newDesk(t *testing.T) *desk {
	t.Helper()
	d := &desk{Site: sitetest.New(t, sitetest.Basic), t: t, settings: map[string]string{"HOME": t.TempDir(), "USER": "rita"}}
	d.Node("n1", 4)
	d.rita = d.Person("rita", "vision")
	require.NoError(t, d.Org.SetZone(t.Context(), d.rita, "Europe/Berlin"))
	portal, err := web.New(d.All, web.Config{PublicURL: "http://127.0.0.1", Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	d.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && d.loseWrite.Swap(false) {
			portal.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		portal.ServeHTTP(w, r)
	}))
	t.Cleanup(d.server.Close)
	d.answerLogins(true)
	assert.Equal(t, "Logged in to "+d.server.URL+" as rita.\n", d.run(0, "login", d.server.URL, "--poll", "10ms").out)
	return d
}

func (d *desk) answerLogins(approve bool) {
	d.onStderr = func(line string) {
		if code := regexp.MustCompile(`the code (\S+)`).FindStringSubmatch(line); code != nil {
			require.NoError(d.t, d.Auth.AnswerTerminalLogin(d.t.Context(), d.rita, code[1], approve))
		}
	}
}

func (d *desk) Write(line []byte) (int, error) {
	d.onStderr(string(line))
	return len(line), nil
}

type printed struct{ out, err string }

func (d *desk) run(status int, args ...string) printed {
	d.t.Helper()
	var out, errs bytes.Buffer
	env := Env{Getenv: func(name string) string { return d.settings[name] }, Stdout: &out, Stderr: io.MultiWriter(&errs, d)}
	require.Equal(d.t, status, Run(d.t.Context(), args, env), "berth %v:\n%s%s", args, &out, &errs)
	return printed{out.String(), errs.String()}
}

func (d *desk) do(status int, line string) printed {
	d.t.Helper()
	return d.run(status, strings.Fields(line)...)
}

// paste has a real shell split a command that berth has printed.
func paste(t *testing.T, line string) []string {
	t.Helper()
	words, err := exec.CommandContext(t.Context(), "bash", "-c", `berth() { printf '%s\0' "$@"; }; `+line).Output()
	require.NoError(t, err, line)
	return strings.Split(strings.TrimSuffix(string(words), "\x00"), "\x00")
}

func alternatives(t *testing.T, p printed) []string {
	t.Helper()
	_, commands, found := strings.Cut(p.err, "Try instead:\n")
	require.True(t, found, p.err)
	return strings.Split(strings.TrimSpace(commands), "\n")
}

func fromJSON[T any](t *testing.T, p printed) (out T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(p.out), &out), p.out)
	return out
}

func TestALoginIsPrivateGoesOnlyToItsPortalAndEndsWithLogout(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	file, err := os.Stat(filepath.Join(d.settings["HOME"], ".config/berth/login.json"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), file.Mode())

	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another portal was called") }))
	defer other.Close()
	d.settings["BERTH_URL"] = other.URL
	assert.Contains(t, d.do(exitDenied, "list").err, "your login is for "+d.server.URL)
	d.settings["BERTH_URL"], d.settings["BERTH_TOKEN"] = "", sitetest.BootstrapToken
	assert.True(t, fromJSON[overview](t, d.do(0, "status --json")).Me.Admin)
	assert.Contains(t, d.do(exitUsage, "book --for 1h").err, "choose with --team: language, vision")
	d.settings["BERTH_TOKEN"] = ""

	d.do(0, "logout")
	assert.Equal(t, 1, d.Count("tokens WHERE revoked_at IS NOT NULL"))
	assert.Contains(t, d.do(exitDenied, "list").err, "berth login")
	d.answerLogins(false)
	assert.Contains(t, d.do(exitDenied, "login --poll 10ms").err, "denied")
}

func TestABookingFromQuoteToUsage(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	quote := d.do(0, "quote --gpus 3 --for 4h --workload training").out
	assert.Contains(t, quote, "24.00 EUR for 12 GPU-hours")
	_, command, _ := strings.Cut(quote, "To book")
	assert.Equal(t, "Booking 1 (3 × h100) runs on n1 until Mon 13:00 CET.\n", d.run(0, paste(t, command)...).out)
	assert.Regexp(t, `h100 +1 of 4 +now +Mon 13:00 CET +Mon 13:00 CET`, d.do(0, "status").out)
	assert.Regexp(t, `^export CUDA_VISIBLE_DEVICES=GPU-n1-\d,GPU-n1-\d,GPU-n1-\d BERTH_BOOKING=1\n$`, d.do(0, "env").out)
	assert.Contains(t, d.do(0, "extend --by 90m").out, "until Mon 14:30 CET")

	d.Book(d.Person("omar", "language"), booking.Input{GPUs: 1, Duration: "1h"})
	mine := fromJSON[[]wire.Booking](t, d.do(0, "list --json"))
	require.Len(t, mine, 1)
	assert.Equal(t, "training", mine[0].Workload)
	assert.Contains(t, d.do(0, "list --everyone").out, "omar")
	d.do(exitDenied, "release 2")
	d.do(exitFailed, "release 99")
	assert.Contains(t, d.run(0, "__complete", "release", "").out, "1\t3 × h100, active")
	assert.Contains(t, d.run(0, "__complete", "book", "--pool", "").out, "h100\t0 of 4 free\n")
	assert.Contains(t, d.run(0, "__complete", "run", "--team", "").out, "vision\n")

	d.Pass(time.Hour)
	assert.Contains(t, d.do(0, "release 1").out, "has ended")
	d.Pass(time.Hour)
	assert.Equal(t, "not_running", fromJSON[wire.Problem](t, d.do(exitNotRunning, "env 1 --json")).Code)
	assert.Regexp(t, `vision +3 +0 +6.00`, d.do(0, "usage").out)
	assert.Regexp(t, `rita +3 +0 +6.00`, d.do(0, "usage --by person").out)
	d.server.Close()
	d.do(exitAway, "list")
}

func TestARefusalsAlternativesCanBePasted(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	const name = `it's "$(false)" ; *`
	d.Book(d.rita, booking.Input{GPUs: 3, Duration: "2h", Start: d.At("12:00")})
	offered := alternatives(t, d.run(exitRefused, "book", "--gpus", "2", "--for", "2h", "--at", "13:30", "--name", name))
	require.Len(t, offered, 2)
	for _, line := range offered {
		assert.Equal(t, name, fromJSON[wire.Booking](t, d.run(0, append(paste(t, line), "--json")...)).Name)
	}
	assert.Equal(t, "capacity", fromJSON[wire.Problem](t, d.do(exitRefused, "quote --gpus 4 --for 1h --at 13:30 --json")).Code)

	running := fromJSON[wire.Booking](t, d.do(0, "book --gpus 4 --for 1h --json"))
	shorter := alternatives(t, d.do(exitRefused, "extend "+running.ID+" --by 8h"))[0]
	assert.Contains(t, d.run(0, paste(t, shorter)...).out, "until Mon 13:00 CET")
}

func TestALostAnswerNeitherBooksNorExtendsTwice(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	for _, line := range []string{"book --for 1h", "extend --by 1h"} {
		d.loseWrite.Store(true)
		d.do(0, line)
		require.False(t, d.loseWrite.Load())
	}
	assert.Equal(t, 1, d.Count("bookings"))
	assert.Equal(t, 1, d.Count("bookings WHERE duration_s = 7200"))
}

func TestWaitEndsWithTheStartTheEndOrTheTimeout(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	first := d.Book(d.rita, booking.Input{GPUs: 4, Duration: "1h"})
	d.do(0, "book --for 1h")
	d.do(exitUsage, "wait")
	assert.Contains(t, d.do(exitTimeout, "wait 2 --timeout 1ms").err, "starts by Mon 10:00 CET")
	d.onStderr = func(string) { d.Release(first) }
	assert.Contains(t, d.do(0, "wait 2 --poll 10ms").out, "runs on n1")
	d.do(exitNotRunning, "wait 1")
}

func TestThePortalsTextCannotSteerTheTerminal(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	const name = "a\x1b[2J\u009b\u202e\n\x7fb"
	d.do(0, "book --for 1h")
	_, err := d.DB.Exec(t.Context(), "UPDATE bookings SET name = $1", name)
	require.NoError(t, err)
	for _, line := range []string{"list", "status", "list --json"} {
		assert.NotRegexp(t, "[\x1b\u009b\u202e\x7f]", d.do(0, line).out)
	}
	assert.Equal(t, 2, strings.Count(d.do(0, "list").out, "\n"))
	assert.Equal(t, name, fromJSON[[]wire.Booking](t, d.do(0, "list --json"))[0].Name)
}

func TestAShellReadsAQuotedWordAsItWas(t *testing.T) {
	t.Parallel()
	words := []string{"plain", "", "a b", "$(echo x)`echo y`", "it's", "~", "=x", "a\nb\x1b1", `\`, "#"}
	line := shellLine(words...)
	assert.Equal(t, line, plain(line))
	assert.Equal(t, words, paste(t, "berth "+line))
}
