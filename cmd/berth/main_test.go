package main

import (
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestServeStopsCleanlyAndTheNextStartFindsWhatWasApplied(t *testing.T) {
	t.Parallel()
	dir := newDataDir(t)
	p := start(t, "serve", dir)
	assert.Contains(t, p.output(), "nobody can sign in until BERTH_OIDC_ISSUER")
	for _, c := range []struct {
		line, file string
		status     int
		says       string
	}{
		{"apply -f - --dry-run", "teams: [{name: vision}]", 0, "created  team vision\nThis was a dry run: nothing has changed.\n"},
		{"apply -f -", "teams:\n- name: vision\n- name: a b", 1, "berth: standard input: line 3: name: "},
		{"apply -f -", "teams: [{name: vision}]", 0, "created  team vision\n"},
		{"apply -f -", "teams: [{name: vision}]", 0, "Nothing to change.\n"},
	} {
		status, output := p.run(c.line, c.file)
		assert.Equal(t, c.status, status, output)
		assert.Contains(t, output, c.says)
	}
	status, output := finish(t, command(t, "serve", "BERTH_DATA_DIR="+dir), "")
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "in use", "a second portal on the same folder")
	p.interrupt(dir)

	p = start(t, "serve", dir)
	status, output = p.run("export", "")
	assert.Zero(t, status)
	assert.Contains(t, output, "- name: vision\n")
	p.interrupt(dir)
}

func TestTheDemoIsReadyWhenItPrintsItsURLAndKeepsItsDataApart(t *testing.T) {
	t.Parallel()
	dir := newDataDir(t)
	p := start(t, "demo", dir)
	assert.Contains(t, p.output(), "simulated")
	assert.Equal(t, 109, strings.Count(p.call(http.MethodGet, "/api/v1/gpus?limit=1000", ""), `"uuid"`))
	for _, state := range []string{"active", "queued", "scheduled"} {
		assert.Contains(t, p.call(http.MethodGet, "/api/v1/bookings", ""), `"state":"`+state+`"`)
	}
	p.call(http.MethodPost, "/api/v1/bookings", `{"team": "vision", "pool": "l40s", "gpus": 1, "duration": "1h", "name": "a visitor's"}`)
	p.interrupt(filepath.Join(dir, "demo"))

	p = start(t, "demo", dir)
	bookings := p.call(http.MethodGet, "/api/v1/bookings", "")
	assert.Contains(t, bookings, "a visitor's")
	assert.Equal(t, 1, strings.Count(bookings, "pretrain 7B"), "the opening bookings are made once")
	assert.Equal(t, 109, strings.Count(p.call(http.MethodGet, "/api/v1/gpus?limit=1000", ""), `"uuid"`))
	p.interrupt(filepath.Join(dir, "demo"))
}

func TestAStartThatCannotWorkNamesTheCause(t *testing.T) {
	t.Parallel()
	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	for _, c := range []struct {
		line, setting string
		status        int
		says          string
	}{
		{"demo", "BERTH_LISTEN=0.0.0.0:0", 1, "loopback only"},
		{"demo", "BERTH_LISTEN=:0", 1, "loopback only"},
		{"demo", "BERTH_LISTEN=" + taken.Addr().String(), 1, "BERTH_LISTEN"},
		{"serve", "BERTH_LISTEN=" + taken.Addr().String(), 1, "BERTH_LISTEN"},
		{"serve", "BERTH_BOOTSTRAP_TOKEN=short", 1, "BERTH_BOOTSTRAP_TOKEN"},
		{"serve", "BERTH_DATABASE_URL=postgres://berth:hunter2@127.0.0.1:port/berth", 1, "BERTH_DATABASE_URL"},
		{"export", "BERTH_TOKEN=", 1, "BERTH_TOKEN"},
		{"apply -f missing.yaml", "BERTH_TOKEN=", 1, "missing.yaml"},
		{"apply", "BERTH_TOKEN=", 2, `"file"`},
		{"serv", "BERTH_TOKEN=", 2, "serve"},
	} {
		status, output := finish(t, command(t, c.line, c.setting, "BERTH_DATA_DIR="+t.TempDir()), "")
		assert.Equal(t, c.status, status, output)
		assert.Contains(t, output, c.says)
		assert.NotContains(t, output, "hunter2")
	}
}
