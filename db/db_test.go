package db_test

import (
	"net"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db"
	"github.com/berth-gpu/berth/db/dbtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func open(t *testing.T, url string) *pgxpool.Pool {
	t.Helper()
	pool, err := db.Open(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	return pool
}

func count(t *testing.T, pool *pgxpool.Pool, query string) int {
	t.Helper()
	var n int
	require.NoError(t, pool.QueryRow(t.Context(), query).Scan(&n))
	return n
}

func TestTimestampsAreUTCWhateverTheServersZone(t *testing.T) {
	t.Parallel()
	address := dbtest.EmptyURL(t)
	first := open(t, address)
	_, err := first.Exec(t.Context(), "ALTER DATABASE "+first.Config().ConnConfig.Database+" SET timezone = 'Asia/Tokyo'")
	require.NoError(t, err)

	var (
		instant  time.Time
		list     []time.Time
		interval pgtype.Range[time.Time]
		day      string
	)
	require.NoError(t, open(t, address).QueryRow(t.Context(),
		"SELECT t, ARRAY[t], tstzrange(t, NULL), t::date::text FROM (SELECT '2026-03-02 23:00Z'::timestamptz) AS one(t)",
	).Scan(&instant, &list, &interval, &day))
	for _, scanned := range []time.Time{instant, list[0], interval.Lower} {
		assert.Same(t, time.UTC, scanned.Location())
	}
	assert.Equal(t, "2026-03-02", day)
}

func TestThePoolHasSixteenConnectionsUnlessTheURLSaysOtherwise(t *testing.T) {
	t.Parallel()
	address := dbtest.EmptyURL(t)
	assert.GreaterOrEqual(t, open(t, address).Config().MaxConns, int32(16))
	assert.EqualValues(t, 3, open(t, address+"&pool_max_conns=3").Config().MaxConns)
}

func TestErrorsNameTheCauseAndNeverThePassword(t *testing.T) {
	t.Parallel()
	const password = "hunter2"
	wrongPassword, err := url.Parse(dbtest.EmptyURL(t))
	require.NoError(t, err)
	wrongPassword.User = url.UserPassword("berth", password)

	// A server that hangs up on every caller.
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	rude := listener.Addr().String()

	for _, c := range []struct{ url, want string }{
		{wrongPassword.String(), "password authentication failed"},
		{"postgres://berth:" + password + "@" + rude + "/berth", "cannot use Postgres at " + rude},
		{"postgres://berth:" + password + "%zz@" + rude + "/berth", "URL is not valid"},
		{"postgres://berth:" + password + "@" + rude + "/berth?sslmode=maybe", "URL is not valid"},
		{"berth:" + password + "@" + rude, "URL is not valid"},
		{"", "URL is not valid"},
	} {
		_, err := db.Open(t.Context(), c.url)
		require.ErrorContains(t, err, c.want, c.url)
		assert.NotContains(t, err.Error(), password)
	}
}

func TestPortalsThatStartTogetherMigrateOnce(t *testing.T) {
	t.Parallel()
	address := dbtest.EmptyURL(t)
	var portals sync.WaitGroup
	for range 6 {
		pool := open(t, address)
		portals.Go(func() { assert.NoError(t, db.Migrate(t.Context(), pool)) })
	}
	portals.Wait()

	together, alone := open(t, address), open(t, dbtest.URL(t))
	for _, query := range []string{
		"SELECT count(*) FROM goose_db_version", "SELECT count(*) FROM river_migration", "SELECT count(*) FROM settings",
	} {
		assert.Equal(t, count(t, alone, query), count(t, together, query), query)
	}
}

func TestMigratingNeedsOnlyOneConnectionOfThePool(t *testing.T) {
	t.Parallel()
	pool := open(t, dbtest.EmptyURL(t)+"&pool_max_conns=1")
	require.NoError(t, db.Migrate(t.Context(), pool))
	assert.Equal(t, 1, count(t, pool, "SELECT count(*) FROM settings"))
}

func TestANewerDatabaseIsRefused(t *testing.T) {
	t.Parallel()
	for part, later := range map[string]string{
		"schema":    "INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)",
		"job queue": "INSERT INTO river_migration (line, version) VALUES ('main', 9999)",
	} {
		t.Run(part, func(t *testing.T) {
			t.Parallel()
			pool := open(t, dbtest.URL(t))
			require.NoError(t, db.Migrate(t.Context(), pool))
			_, err := pool.Exec(t.Context(), later)
			require.NoError(t, err)

			err = db.Migrate(t.Context(), pool)
			require.ErrorIs(t, err, db.ErrNewer)
			assert.ErrorContains(t, err, "its "+part+" is at version 9999")
		})
	}
}
