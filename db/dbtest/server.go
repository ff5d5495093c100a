package dbtest

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/berth-gpu/berth/db"
	"github.com/berth-gpu/berth/db/localpg"
)

const (
	emptyTemplate    = "template0"
	migratedTemplate = "migrated"

	folderPattern = "berth-dbtest-*"
	// No test binary runs for this long.
	abandonedAfter = 6 * time.Hour
)

// server is a throwaway Postgres. Each of its two set-up steps runs once.
type server struct {
	start           func() error
	migrateTemplate func() error

	dir       string
	postgres  *localpg.Server
	address   url.URL
	admin     *pgxpool.Pool
	databases atomic.Int64
	spares    spares
	// reset is the script that puts a database back as the migrations left it.
	reset atomic.Pointer[string]
}

func newServer() *server {
	s := &server{}
	s.start = sync.OnceValue(func() error { return s.launch(context.Background()) })
	s.migrateTemplate = sync.OnceValue(func() error { return s.migrate(context.Background()) })
	return s
}

func (s *server) launch(ctx context.Context) (err error) {
	removeAbandoned()
	if s.dir, err = os.MkdirTemp("", folderPattern); err != nil {
		return err
	}
	if shared := os.Getenv(seedSetting); shared != "" {
		if err := sow(ctx, shared, s.dir); err != nil {
			return err
		}
		s.migrateTemplate = func() error { return nil }
	}
	return s.open(ctx)
}

func (s *server) open(ctx context.Context) (err error) {
	opts := localpg.Options{Dir: s.dir, BinDir: os.Getenv("BERTH_POSTGRES_BIN"), NoDownload: true, Throwaway: true}
	if s.postgres, err = localpg.Start(ctx, opts); err != nil {
		return err
	}
	address, err := url.Parse(s.postgres.URL())
	if err != nil {
		return err
	}
	s.address = *address
	s.admin, err = db.Open(ctx, s.postgres.URL())
	return err
}

func (s *server) migrate(ctx context.Context) error {
	if err := s.create(ctx, migratedTemplate, emptyTemplate); err != nil {
		return err
	}
	pool, err := db.Open(ctx, s.url(migratedTemplate))
	if err != nil {
		return err
	}
	defer pool.Close()
	return db.Migrate(ctx, pool)
}

func (s *server) nextName() string { return fmt.Sprintf("test_%d", s.databases.Add(1)) }

func (s *server) url(database string) string {
	address := s.address
	address.Path = "/" + database
	return address.String()
}

func (s *server) create(ctx context.Context, name, template string) error {
	_, err := s.admin.Exec(ctx, "CREATE DATABASE "+name+" TEMPLATE "+template)
	return err
}

func (s *server) drop(ctx context.Context, name string) error {
	_, err := s.admin.Exec(ctx, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)")
	return err
}

func (s *server) remove() error {
	for l := s.spares.take(); l != nil; l = s.spares.take() {
		l.pool.Close()
	}
	return errors.Join(s.stop(), os.RemoveAll(s.dir))
}

func (s *server) stop() error {
	if s.admin != nil {
		s.admin.Close()
	}
	if s.postgres == nil {
		return nil
	}
	return s.postgres.Stop()
}

// removeAbandoned clears what test binaries left when they panicked or were
// interrupted. Whatever it cannot remove is another user's.
func removeAbandoned() {
	dirs, _ := filepath.Glob(filepath.Join(os.TempDir(), folderPattern))
	for _, dir := range dirs {
		if info, err := os.Lstat(dir); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.RemoveAll(dir)
		}
	}
}
