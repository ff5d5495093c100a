package fleet

import (
	"context"
	"time"

	"github.com/berth-gpu/berth/db/fleetdb"
	"github.com/berth-gpu/berth/internal/core/access"
)

// NoteClock records how far a node's clock is off, from the time at which it says that it sent a call.
func (f *Fleet) NoteClock(ctx context.Context, node access.Actor, sentAt time.Time) error {
	if err := f.db.Check(ctx, node, "node.report", node.RequireKind(access.Node)); err != nil {
		return err
	}
	return fleetdb.New(f.db).NoteClock(ctx, node.ID, clockAhead(sentAt, f.db.Now()))
}

// clockAhead is in seconds.
func clockAhead(sentAt, now time.Time) int64 {
	// Less than this is a slow call, and the rounding keeps the row from changing with every one.
	const tolerance = 10 * time.Second
	return int64(sentAt.Sub(now).Truncate(tolerance) / time.Second)
}
