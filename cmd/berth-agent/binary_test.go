package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/testneed"
)

// binary is the real program, built once for all tests.
var binary string

func TestMain(m *testing.M) {
	var err error
	if binary, err = testneed.Agent(); err != nil {
		panic(err)
	}
	m.Run()
}

// execute runs the program to its end, with env as its whole environment.
func execute(t *testing.T, env []string, args ...string) (stdout, stderr string, status int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append([]string{}, env...), &out, &errs
	require.NoError(t, cmd.Start())
	_ = cmd.Wait()
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

// portal takes reports from the node that enrols with the token "join".
type portal struct {
	*httptest.Server
	mu      sync.Mutex
	reports []wire.Report
	orders  []wire.Order
	skew    time.Duration // of its clock
}

func newPortal(t testing.TB) *portal {
	t.Helper()
	p := &portal{}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path + " " + r.Header.Get("Authorization") {
		case "/api/v1/agent/enroll Bearer join":
			assert.NoError(t, json.NewEncoder(w).Encode(wire.Enrollment{Token: "node"}))
		case "/api/v1/agent/reports Bearer node":
			var in wire.Reports
			assert.NoError(t, json.NewDecoder(r.Body).Decode(&in))
			p.mu.Lock()
			p.reports = append(p.reports, in.Reports...)
			checkin := wire.Checkin{Now: time.Now().Add(p.skew), Orders: p.orders}
			p.mu.Unlock()
			_ = json.NewEncoder(w).Encode(checkin)
		case "/healthz ":
			fmt.Fprintln(w, "ok")
		default:
			w.Header().Set("Content-Type", "application/problem+json")
			w.WriteHeader(http.StatusUnauthorized)
			assert.NoError(t, json.NewEncoder(w).Encode(wire.Problem{Detail: "The token has expired."}))
		}
	}))
	t.Cleanup(p.Close)
	return p
}

// await returns the first report that fits.
func (p *portal) await(t testing.TB, fits func(wire.Report) bool) (found wire.Report) {
	t.Helper()
	require.Eventually(t, func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		i := slices.IndexFunc(p.reports, fits)
		if i >= 0 {
			found = p.reports[i]
		}
		return i >= 0
	}, time.Minute, 20*time.Millisecond)
	return found
}

// running is a berth-agent that has been started.
type running struct {
	*exec.Cmd
	log strings.Builder
}

// run starts an agent that reports every second.
func (p *portal) run(t *testing.T, library string, flags ...string) *running {
	t.Helper()
	return p.start(t, append([]string{"--interval=1s", "--nvml-library", library}, flags...)...)
}

func (p *portal) start(t testing.TB, flags ...string) *running {
	t.Helper()
	r := &running{Cmd: exec.CommandContext(t.Context(), binary, append([]string{"run", "--state-dir", t.TempDir()}, flags...)...)}
	r.Env, r.Stderr = []string{"BERTH_URL=" + p.URL, "BERTH_JOIN_TOKEN=join"}, &r.log
	require.NoError(t, r.Start())
	t.Cleanup(func() { _ = r.Wait() })
	return r
}

// stop expects a clean end, and returns the log.
func (r *running) stop(t testing.TB) string {
	t.Helper()
	require.NoError(t, r.Process.Signal(syscall.SIGTERM))
	require.NoError(t, r.Wait(), &r.log)
	return r.log.String()
}
