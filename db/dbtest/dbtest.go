// Package dbtest gives each test a database of its own, on a real Postgres
// that starts when the first test asks for one. A package that uses it has:
//
//	func TestMain(m *testing.M) { dbtest.Main(m) }
package dbtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/localpg"
	"github.com/berth-gpu/berth/internal/testneed"
)

// shared is the test binary's one server. Main sets it before any test runs.
var shared *server

// Main runs the tests, removes the server if one was started, and exits.
func Main(m *testing.M) {
	shared = newServer()
	code := m.Run()
	if err := shared.remove(); err != nil {
		fmt.Fprintln(os.Stderr, "dbtest:", err)
		code = max(code, 1)
	}
	os.Exit(code)
}

// New opens a database that is as the migrations leave it, with a clock that the test moves.
func New(tb testing.TB) (*change.DB, *Clock) {
	tb.Helper()
	s := migrated(tb)
	l, err := s.lend(tb.Context())
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, s.takeBack(context.WithoutCancel(tb.Context()), l)) })
	clock := NewClock()
	database, err := change.New(l.pool, clock.Now)
	require.NoError(tb, err)
	return database, clock
}

// URL makes a fresh, migrated database, which is dropped when the test ends.
func URL(tb testing.TB) string {
	tb.Helper()
	return copyOf(tb, migrated(tb), migratedTemplate)
}

// EmptyURL is URL without the migrations.
func EmptyURL(tb testing.TB) string {
	tb.Helper()
	return copyOf(tb, running(tb), emptyTemplate)
}

func migrated(tb testing.TB) *server {
	tb.Helper()
	s := running(tb)
	require.NoError(tb, s.migrateTemplate(), "migrate the template database")
	return s
}

func running(tb testing.TB) *server {
	tb.Helper()
	if shared == nil {
		tb.Fatal("this package needs: func TestMain(m *testing.M) { dbtest.Main(m) }")
	}
	err := shared.start()
	if errors.Is(err, localpg.ErrNotInstalled) {
		testneed.Missing(tb, "Postgres", localpg.InstallCommand())
	}
	require.NoError(tb, err, "start Postgres")
	return shared
}

func copyOf(tb testing.TB, s *server, template string) string {
	tb.Helper()
	name := s.nextName()
	require.NoError(tb, s.create(tb.Context(), name, template))
	tb.Cleanup(func() { require.NoError(tb, s.drop(context.WithoutCancel(tb.Context()), name)) })
	return s.url(name)
}
