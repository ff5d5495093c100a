package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/berth-gpu/berth/db"
	"github.com/berth-gpu/berth/db/backup"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/localpg"
	"github.com/berth-gpu/berth/internal/core/access"
)

// Backup copies the settings' database, whether or not a portal is running.
func Backup(ctx context.Context, s Settings, to io.Writer, version string) (m backup.Manifest, err error) {
	err = s.joinDatabase(ctx, func(pool *pgxpool.Pool) (err error) {
		m, err = backup.Write(ctx, pool, to, version, time.Now())
		return err
	})
	return m, err
}

// Restore loads a backup into the settings' database, and says so in the audit log, which it has wound back.
func Restore(ctx context.Context, s Settings, from io.Reader, replace bool) (restored backup.Restored, err error) {
	err = s.withDatabase(ctx, func(pool *pgxpool.Pool) (err error) {
		if restored, err = backup.Restore(ctx, pool, from, replace); err != nil {
			return fmt.Errorf("nothing was restored: %w", err)
		}
		if err := auditRestore(context.WithoutCancel(ctx), pool, restored.Manifest); err != nil {
			return fmt.Errorf("the backup was restored, but the audit log does not say so: %w", err)
		}
		return nil
	})
	return restored, err
}

func auditRestore(ctx context.Context, pool *pgxpool.Pool, m backup.Manifest) error {
	database, err := change.New(pool, time.Now)
	if err != nil {
		return err
	}
	return database.Do(ctx, access.AsSystem(), "database.restore", func(tx *change.Tx) error {
		return tx.Audit(ctx, change.Event{Subject: "database", After: struct {
			MadeAt  time.Time `json:"backup_made_at"`
			Release string    `json:"backup_made_by"`
		}{m.MadeAt, m.Release}})
	})
}

func (s Settings) dataDir() string { return cmp.Or(s.DataDir, localpg.DefaultDir("serve")) }

// joinDatabase is withDatabase for a reader: it makes no database, and shares an embedded server that is running.
func (s Settings) joinDatabase(ctx context.Context, fn func(*pgxpool.Pool) error) error {
	if s.DatabaseURL == "" && !localpg.HasData(s.dataDir()) {
		return fmt.Errorf("there is no database in %s: set BERTH_DATABASE_URL or BERTH_DATA_DIR as the portal has it", s.dataDir())
	}
	if err := s.withDatabase(ctx, fn); !errors.Is(err, localpg.ErrInUse) {
		return err
	}
	url, err := localpg.RunningURL(s.dataDir())
	if err != nil {
		return err
	}
	return withPool(ctx, url, "the embedded Postgres", fn)
}

// withDatabase runs the embedded server for as long as fn takes, if the settings name no other.
func (s Settings) withDatabase(ctx context.Context, fn func(*pgxpool.Pool) error) error {
	if s.DatabaseURL != "" {
		return withPool(ctx, s.DatabaseURL, "BERTH_DATABASE_URL", fn)
	}
	embedded, err := localpg.Start(ctx, localpg.Options{Dir: s.dataDir(), BinDir: s.PostgresBin})
	if err != nil {
		return err
	}
	return errors.Join(withPool(ctx, embedded.URL(), "the embedded Postgres", fn), embedded.Stop())
}

func withPool(ctx context.Context, url, name string, fn func(*pgxpool.Pool) error) error {
	pool, err := db.Open(ctx, url)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	defer pool.Close()
	return fn(pool)
}
