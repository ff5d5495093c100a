package localpg_test

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/localpg"
	"github.com/berth-gpu/berth/internal/testneed"
)

func options(dir string) localpg.Options {
	return localpg.Options{Dir: dir, BinDir: os.Getenv("BERTH_POSTGRES_BIN"), NoDownload: true}
}

// newFolder is a temporary folder that the server can reach under root too.
func newFolder(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.Chmod(filepath.Dir(dir), 0o711))
	return dir
}

func start(t *testing.T, opts localpg.Options) *localpg.Server {
	t.Helper()
	server, err := localpg.Start(t.Context(), opts)
	if errors.Is(err, localpg.ErrNotInstalled) {
		testneed.Missing(t, "Postgres", localpg.InstallCommand())
	}
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Stop()) })
	return server
}

// query runs statements, and returns the last one's first value, if any.
func query(t *testing.T, url, sql string) string {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	require.NoError(t, err)
	if rows := results[len(results)-1].Rows; len(rows) > 0 {
		return string(rows[0][0])
	}
	return ""
}

func TestTheNextStartFindsTheData(t *testing.T) {
	t.Parallel()
	opts := options(filepath.Join(newFolder(t), "not yet", "made"))
	first := start(t, opts)
	query(t, first.URL(), "CREATE TABLE notes AS SELECT 'ÉTÉ' AS note")
	assert.Equal(t, "on", query(t, first.URL(), "SHOW fsync"))
	require.NoError(t, first.Stop())

	assert.Equal(t, "été", query(t, start(t, opts).URL(), "SELECT lower(note) FROM notes"))
}

func TestARunningServerIsKeptToItsOwner(t *testing.T) {
	t.Parallel()
	opts := options(newFolder(t))
	opts.Throwaway = true
	server := start(t, opts)

	_, err := localpg.Start(t.Context(), opts)
	require.ErrorIs(t, err, localpg.ErrInUse)
	assert.ErrorContains(t, err, "process "+strconv.Itoa(os.Getpid()))
	assert.ErrorContains(t, err, opts.Dir)

	stranger, err := url.Parse(server.URL())
	require.NoError(t, err)
	stranger.User = url.UserPassword(stranger.User.Username(), "guess")
	_, err = pgx.Connect(t.Context(), stranger.String())
	assert.ErrorContains(t, err, "password authentication failed")
	assert.Equal(t, "127.0.0.1", query(t, server.URL(), "SHOW listen_addresses"))
	assert.Empty(t, query(t, server.URL(), "SHOW unix_socket_directories"))
}

func TestDamagedDataIsExplainedAndLeftAlone(t *testing.T) {
	t.Parallel()
	opts := options(newFolder(t))
	opts.Throwaway = true
	server := start(t, opts)
	query(t, server.URL(), "CREATE TABLE notes AS SELECT 'kept' AS note")
	require.NoError(t, server.Stop())

	for _, c := range []struct{ file, content, want string }{
		{"postgres/PG_VERSION", "13\n", "is from Postgres 13, but"},
		{"postgres/PG_VERSION", "what", "cannot be read as Postgres data"},
		{"postgres/postgresql.auto.conf", "no_such_setting = 1\n", `unrecognized configuration parameter "no_such_setting"`},
		{"postgres.password", "other\n", "refuses the password"},
	} {
		path := filepath.Join(opts.Dir, c.file)
		original, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, []byte(c.content), 0o600))
		_, err = localpg.Start(t.Context(), opts)
		require.ErrorContains(t, err, c.want)
		require.NoError(t, os.WriteFile(path, original, 0o600))
	}
	assert.Equal(t, "kept", query(t, start(t, opts).URL(), "SELECT note FROM notes"))
}

func TestAnInterruptedFirstStartIsBegunAgain(t *testing.T) {
	t.Parallel()
	opts := options(newFolder(t))
	opts.Throwaway = true
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	result := make(chan error, 1)
	go func() {
		_, err := localpg.Start(ctx, opts)
		result <- err
	}()
	require.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(opts.Dir, "postgres.new", "PG_VERSION"))
		return err == nil || len(result) > 0
	}, patience, poll)
	interrupt()
	err := <-result

	assert.Equal(t, "1", query(t, start(t, opts).URL(), "SELECT 1"))
	assert.ErrorIs(t, err, context.Canceled)
}

func TestAWrongProgramFolderNamesTheSetting(t *testing.T) {
	t.Parallel()
	_, err := localpg.Start(t.Context(), localpg.Options{Dir: newFolder(t), BinDir: t.TempDir()})
	assert.ErrorContains(t, err, "BERTH_POSTGRES_BIN must name a folder with postgres and initdb")
}

func TestAFolderOutOfReachNamesWhatIsInTheWay(t *testing.T) {
	t.Parallel()
	closed := newFolder(t)
	// Root gets in whatever the mode, but the user that it runs Postgres as does not.
	require.NoError(t, os.Chmod(closed, 0))
	t.Cleanup(func() { assert.NoError(t, os.Chmod(closed, 0o700)) })

	_, err := localpg.Start(t.Context(), options(filepath.Join(closed, "berth", "data")))
	require.ErrorContains(t, err, "BERTH_DATA_DIR")
	if os.Geteuid() == 0 {
		assert.ErrorContains(t, err, "nobody, who cannot reach")
		assert.ErrorContains(t, err, "because "+closed+" is closed")
	} else {
		assert.ErrorIs(t, err, os.ErrPermission)
	}
}
