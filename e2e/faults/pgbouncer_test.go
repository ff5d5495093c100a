package faults

import (
	"fmt"
	"net"
	"net/url"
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
	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/testneed"
)

// bouncerConfig has so few server connections, taken in turn, that anything left behind on one is missed on the next.
const bouncerConfig = `[databases]
berth = host=%s port=%s dbname=%s user=%s password=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
log_connections = 0
`

// startPgBouncer returns the URL that leads through it.
func startPgBouncer(t *testing.T, direct string) string {
	t.Helper()
	program := testneed.Program(t, "PgBouncer", "install pgbouncer", "pgbouncer", "/usr/sbin/pgbouncer")
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	_, port, _ := net.SplitHostPort(free.Addr().String())
	u, err := url.Parse(direct)
	require.NoError(t, err)
	password, _ := u.User.Password()
	config := filepath.Join(t.TempDir(), "pgbouncer.ini")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, bouncerConfig, u.Hostname(), u.Port(), u.Path[1:], u.User.Username(), password, port), 0o600))
	args := []string{config}
	if os.Geteuid() == 0 {
		args = append(args, "--user", "nobody")
	}
	bouncer := start(t, exec.CommandContext(t.Context(), program, args...))
	require.Eventually(t, func() bool { return strings.Contains(bouncer.written(), "process up") }, patience, glance)
	return "postgres://berth@" + free.Addr().String() + "/berth?sslmode=disable"
}

func workBehindPgBouncer(t *testing.T, berth string) {
	ctx, direct := t.Context(), dbtest.EmptyURL(t)
	database := openDB(t, direct)
	_, err := database.Exec(ctx, "ALTER DATABASE "+database.Config().ConnConfig.Database+" SET timezone = 'Asia/Tokyo'")
	require.NoError(t, err)
	pooled := startPgBouncer(t, direct)
	var zone string
	require.NoError(t, openDB(t, pooled).QueryRow(ctx, "SHOW timezone").Scan(&zone))
	assert.Equal(t, "UTC", zone)

	// As many as there are server connections start at once, on an empty database.
	var portals []*process
	for range 3 {
		portals = append(portals, start(t, command(t, berth, "serve", "BERTH_DATABASE_URL="+pooled)))
	}
	admin, _ := furnish(t, portals[0].url(t), 2)
	var clients sync.WaitGroup
	for _, portal := range portals {
		c := connect(t, portal.url(t), sitetest.BootstrapToken)
		clients.Go(func() {
			for range 5 {
				b, err := c.Book(ctx, oneHour, "")
				if assert.NoError(t, err) {
					_, err = c.Release(ctx, b.ID)
					assert.NoError(t, err)
				}
			}
		})
	}
	clients.Wait()
	day := time.Now().AddDate(0, 0, -3).UTC().Format(time.DateOnly)
	file := "team,pool,gpus,start,end\nvision,h100,2," + day + "T08:00:00Z," + day + "T09:00:00Z\n"
	_, err = admin.Import(ctx, "usage", strings.NewReader(file), int64(len(file)), wire.ImportOptions{})
	require.NoError(t, err)

	awaitRow(t, database, "sweeps WHERE succeeded_at IS NOT NULL AND failure = '' HAVING count(*) = $1", len(ops.Sweeps))
	awaitRow(t, database, "river_job WHERE kind = 'replan' HAVING bool_and(state = 'completed')")
	status, output := verify(t, berth, "", "BERTH_DATABASE_URL="+pooled)
	assert.Zero(t, status, output)
	var listens int
	require.NoError(t, openDB(t, pooled).QueryRow(ctx, "SELECT count(*) FROM pg_listening_channels()").Scan(&listens))
	assert.Zero(t, listens)
	for _, portal := range portals {
		assert.NotContains(t, portal.written(), "SQLSTATE")
		assert.Zero(t, portal.end(t, syscall.SIGTERM))
	}
}
