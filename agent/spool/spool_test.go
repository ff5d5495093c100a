package spool

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func open(t *testing.T, dir string, files int64) (*Spool, *strings.Builder) {
	t.Helper()
	var log strings.Builder
	s, err := Open(dir, files*block, slog.New(slog.NewTextHandler(&log, nil)))
	require.NoError(t, err)
	return s, &log
}

func add(s *Spool, seconds ...int64) {
	for _, second := range seconds {
		s.Add(wire.Report{From: time.Unix(second, 0)})
	}
}

func take(t *testing.T, s *Spool) (seconds []int64) {
	t.Helper()
	batch, all, err := s.Oldest(100)
	require.NoError(t, err)
	require.True(t, all)
	for _, entry := range batch {
		seconds = append(seconds, entry.From.Unix())
	}
	s.Remove(batch...)
	return seconds
}

func TestARestartKeepsTheOrderAndATornWriteCostsOneReport(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, _ := open(t, dir, 10)
	add(s, 9, 8, 7, 6)
	require.NoError(t, os.Truncate(s.path(1), 20))
	require.NoError(t, os.Truncate(s.path(3), 0))

	s, log := open(t, dir, 10)
	add(s, 5)
	assert.Equal(t, []int64{9, 7, 5}, take(t, s))
	assert.Equal(t, 2, strings.Count(log.String(), "damaged"))
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestTheOldestGiveWayAndAreCounted(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, log := open(t, dir, 3)
	add(s, 1, 2, 3)
	inFlight, all, err := s.Oldest(1)
	require.NoError(t, err)
	assert.False(t, all)
	add(s, 4, 5)
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, files, 3)

	s.Remove(inFlight...)
	assert.Equal(t, []int64{3, 4, 5}, take(t, s))
	assert.Equal(t, 1, strings.Count(log.String(), "dropping the oldest"))
	assert.Contains(t, log.String(), "reports=2")
}

func TestADiskThatTakesNothingLosesNothing(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "spool")
	s, log := open(t, dir, 10)
	require.NoError(t, os.Remove(dir))
	require.NoError(t, os.WriteFile(dir, nil, 0o600))
	add(s, 1, 2)
	require.NoError(t, os.Remove(dir))
	add(s, 3)
	assert.FileExists(t, s.path(2))
	assert.Equal(t, []int64{1, 2, 3}, take(t, s))
	assert.Equal(t, 1, strings.Count(log.String(), "in memory"))
}
