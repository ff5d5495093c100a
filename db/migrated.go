package db

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/pressly/goose/v3"

	"github.com/berth-gpu/berth/migrations"
)

// RequireMigrated fails unless the schema is this program's. It is for commands that must change nothing.
func RequireMigrated(ctx context.Context, pool *pgxpool.Pool) error {
	files, err := fs.Glob(migrations.Files, "*.sql")
	if err != nil {
		return err
	}
	known, err := goose.NumericComponent(files[len(files)-1])
	if err != nil {
		return err
	}
	found, err := ourSchema(known).version(ctx, pool)
	switch {
	case err != nil:
		return err
	case found == 0:
		return errors.New("this is not Berth's database, or no portal has run on it yet")
	case found != known:
		return fmt.Errorf("the database's schema is at version %d, and this release of Berth has %d; use the release that the portals run", found, known)
	}
	return nil
}
