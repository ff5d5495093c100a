package server

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/berth-gpu/berth/db"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// Verify checks the settings' database, whether or not a portal is running.
func Verify(ctx context.Context, s Settings) (v wire.Verification, err error) {
	err = s.joinDatabase(ctx, func(pool *pgxpool.Pool) error {
		if err := db.RequireMigrated(ctx, pool); err != nil {
			return err
		}
		database, err := change.New(pool, time.Now)
		if err == nil {
			v, err = ops.New(database).Verify(ctx, access.AsSystem())
		}
		return err
	})
	return v, err
}
