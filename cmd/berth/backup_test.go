package main

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/localpg"
)

func TestASiteMovesFromTheEmbeddedServerToAnOutsideOneAndBack(t *testing.T) {
	t.Parallel()
	dir, folder := newDataDir(t), t.TempDir()
	outside, err := localpg.Start(t.Context(), localpg.Options{Dir: t.TempDir(), BinDir: os.Getenv("BERTH_POSTGRES_BIN"), NoDownload: true, Throwaway: true})
	require.NoError(t, err)
	defer func() { assert.NoError(t, outside.Stop()) }()
	embedded, other := "BERTH_DATA_DIR="+dir, "BERTH_DATABASE_URL="+outside.URL()
	file, notes := filepath.Join(folder, "berth.backup"), filepath.Join(folder, "notes")
	require.NoError(t, os.WriteFile(notes, []byte("mine"), 0o600))
	expect := func(status int, says, line, setting string) {
		t.Helper()
		got, output := finish(t, command(t, line, setting), "")
		require.Equal(t, status, got, output)
		assert.Contains(t, output, says)
		assert.NotContains(t, output, "hunter2")
	}

	expect(1, "there is no database in", "backup "+file, embedded)
	p := start(t, "serve", dir)
	p.run("apply -f -", "teams: [{name: vision}]")
	expect(0, "Backed up", "backup "+file, embedded)
	expect(1, "is not a backup", "backup "+notes, embedded)
	expect(1, "in use", "restore --replace "+file, embedded)
	p.run("apply -f -", "teams: [{name: later}]")
	p.interrupt(dir)

	expect(1, "BERTH_DATABASE_URL", "backup "+file, "BERTH_DATABASE_URL=postgres://berth:hunter2@[/berth")
	expect(0, "is whole", "restore --check "+file, "")
	expect(0, "Restored", "restore "+file, other)
	expect(0, "Backed up", "backup "+file, other)
	expect(1, "--replace", "restore "+file, embedded)
	expect(0, "Restored", "restore --replace "+file, embedded)

	p = start(t, "serve", dir)
	teams := p.call(http.MethodGet, "/api/v1/teams", "")
	assert.Contains(t, teams, "vision")
	assert.NotContains(t, teams, "later")
	assert.Contains(t, p.call(http.MethodGet, "/api/v1/audit", ""), "database.restore")
	p.interrupt(dir)
	info, err := os.Stat(file)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	left, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Len(t, left, 2, "a failed backup leaves no file")
}
