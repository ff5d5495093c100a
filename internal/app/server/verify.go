package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/localpg"
	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// Verify checks the settings' database, whether or not a portal is running.
func Verify(ctx context.Context, s Settings) (v wire.Verification, err error) {
	url := s.DatabaseURL
	if dir := cmp.Or(s.DataDir, localpg.DefaultDir("serve")); url == "" {
		if !localpg.HasData(dir) {
			return v, fmt.Errorf("there is no database in %s: set BERTH_DATABASE_URL or BERTH_DATA_DIR as the portal has it", dir)
		}
		embedded, err := localpg.Start(ctx, localpg.Options{Dir: dir, BinDir: s.PostgresBin})
		if errors.Is(err, localpg.ErrInUse) {
			url, err = localpg.RunningURL(dir)
		} else if err == nil {
			defer embedded.Stop()
			url = embedded.URL()
		}
		if err != nil {
			return v, err
		}
	}
	pool, err := db.Open(ctx, url)
	if err != nil {
		return v, err
	}
	defer pool.Close()
	if err := db.RequireMigrated(ctx, pool); err != nil {
		return v, err
	}
	database, err := change.New(pool, time.Now)
	if err != nil {
		return v, err
	}
	return ops.New(database).Verify(ctx, access.AsSystem())
}
