package faults

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/db/localpg"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/task"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/testnet"
)

var oneHour = wire.BookingRequest{Team: "vision", Pool: "h100", GPUs: 1, Duration: "1h"}

func outlastTheDatabase(t *testing.T, berth string, mode testnet.Mode) {
	direct := dbtest.URL(t)
	network, proxied := testnet.Before(t, direct)
	portal := start(t, command(t, berth, "serve", "BERTH_DATABASE_URL="+proxied))
	url := portal.url(t)
	admin, _ := furnish(t, url, 1)

	network.Set(mode)

	// The first of these meets the outage before the portal knows of it.
	for path, want := range map[string]string{"/api/v1/pools": `"code":"unavailable"`, "/": "<p>The portal cannot reach its database."} {
		got := get(t, url+path)
		assert.Equal(t, http.StatusServiceUnavailable, got.status, path)
		assert.Equal(t, "2", got.header.Get("Retry-After"), path)
		assert.Contains(t, got.body, want, path)
	}
	awaitStatus(t, url+"/readyz", http.StatusServiceUnavailable)
	assert.Equal(t, http.StatusOK, get(t, url+"/healthz").status)
	backAt := time.Now()
	network.Set(testnet.Working)

	awaitStatus(t, url+"/readyz", http.StatusOK)
	_, err := admin.Book(t.Context(), oneHour, "")
	require.NoError(t, err)
	awaitRow(t, openDB(t, direct), "sweeps WHERE name = 'plans' AND succeeded_at > $1", backAt)
	assert.Equal(t, 1, strings.Count(portal.written(), "the database is away"))
	assert.NotContains(t, portal.written(), "request failed")
	assert.Zero(t, portal.end(t, syscall.SIGTERM))
}

func finishBeforeStopping(t *testing.T, berth string) {
	ctx, direct := t.Context(), dbtest.URL(t)
	portal := start(t, command(t, berth, "serve", "BERTH_DATABASE_URL="+direct, "BERTH_STOP_DELAY=2s"))
	url, database := portal.url(t), openDB(t, direct)
	admin, _ := furnish(t, url, 1)
	_, err := admin.Book(ctx, oneHour, "")
	require.NoError(t, err)
	awaitRow(t, database, "river_job WHERE kind = 'replan' HAVING bool_and(state = 'completed')")

	// A lock holds up a job and a request.
	obstacle, err := database.Begin(ctx)
	require.NoError(t, err)
	defer func() { _ = obstacle.Rollback(ctx) }()
	_, err = obstacle.Exec(ctx, "SELECT FROM plans FOR UPDATE; LOCK join_tokens")
	require.NoError(t, err)
	require.NoError(t, database.Do(ctx, access.AsSystem(), "test.replan", func(tx *change.Tx) error { return tx.Enqueue(ctx, task.Replan{}, time.Time{}) }))
	answered := make(chan error, 1)
	go func() {
		_, err := admin.CreateJoinToken(ctx, wire.JoinTokenRequest{})
		answered <- err
	}()
	awaitRow(t, database, "river_job WHERE kind = 'replan' AND state = 'running'")
	awaitRow(t, database, "pg_locks WHERE relation = 'join_tokens'::regclass AND NOT granted")

	require.NoError(t, portal.cmd.Process.Signal(syscall.SIGTERM))

	awaitStatus(t, url+"/readyz", http.StatusServiceUnavailable)
	awaitStatus(t, url+"/healthz", 0)
	require.False(t, portal.ended())
	require.NoError(t, obstacle.Rollback(ctx))
	require.NoError(t, <-answered)
	assert.Zero(t, portal.status(t))
	awaitRow(t, database, "river_job WHERE kind = 'replan' HAVING bool_and(state = 'completed' AND attempt = 1)")
}

func endWithTheEmbeddedServer(t *testing.T, berth string) {
	dir := dataDir(t)
	setting := "BERTH_DATA_DIR=" + dir
	status, output := verify(t, berth, "", setting)
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "there is no database in "+dir)

	portal := start(t, command(t, berth, "serve", setting))
	admin, _ := furnish(t, portal.url(t), 1)
	_, err := admin.Book(t.Context(), oneHour, "")
	require.NoError(t, err)
	status, output = verify(t, berth, "--json", setting)
	require.Zero(t, status, output)
	var v wire.Verification
	require.NoError(t, json.Unmarshal([]byte(output), &v))
	assert.EqualValues(t, 1, v.Bookings)

	url, err := localpg.RunningURL(dir)
	require.NoError(t, err)
	database := openDB(t, url)
	_, err = database.Exec(t.Context(), "UPDATE runs SET finished = true")
	require.NoError(t, err)
	database.Close()
	crash(t, dir, syscall.SIGQUIT)

	assert.Equal(t, 1, portal.status(t))
	assert.Contains(t, portal.written(), "the embedded Postgres has ended")
	status, output = verify(t, berth, "", setting)
	assert.Equal(t, 3, status)
	assert.Contains(t, output, "BROKEN  Bookings agree with their promises and runs\n          booking 1 (active) is for 1 GPUs, and holds 0")
}

// dataDir is not in the test's own folder, which Postgres may not enter under root.
func dataDir(t *testing.T) string {
	t.Helper()
	dbtest.EmptyURL(t)                             // This skips the test if Postgres is missing.
	dir, err := os.MkdirTemp("", "berth-faults-*") //nolint:usetesting // See above.
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// crash signals the Postgres of a data folder, and where Linux lists them, all its children too.
func crash(t *testing.T, dir string, signal syscall.Signal) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, "postgres", "postmaster.pid"))
	require.NoError(t, err)
	postmaster, _, _ := strings.Cut(string(text), "\n")
	children, _ := os.ReadFile(filepath.Join("/proc", postmaster, "task", postmaster, "children"))
	for i, field := range strings.Fields(postmaster + " " + string(children)) {
		pid, err := strconv.Atoi(field)
		require.NoError(t, err)
		// A child may have ended by itself.
		if err := syscall.Kill(pid, signal); i == 0 {
			require.NoError(t, err)
		}
	}
}
