package ops

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/berth-gpu/berth/db"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// outageRetry is how long callers are asked to wait for the database.
const outageRetry = 2 * time.Second

// Outage is the problem to show if err comes from the database being away, and else nil.
func (o *Ops) Outage(ctx context.Context, err error) *problem.Error {
	if !problem.Is(err, problem.Internal) || ctx.Err() != nil || !change.IsAway(err) && o.Ready(ctx) == nil {
		return nil //nolint:nilerr // The result is a verdict on err, and nil says that it is no outage.
	}
	return &problem.Error{
		Code: problem.Unavailable, RetryAfter: outageRetry,
		Message: "The portal cannot reach its database. Bookings stand, and running work goes on. " +
			"Try again shortly; if you were changing something, look first whether it was done.",
	}
}

// OutageLevel keeps a known outage from filling the log, while a connection that fails by itself still shows.
func OutageLevel(err error) slog.Level {
	if errors.Is(err, db.ErrAway) {
		return slog.LevelDebug
	}
	return slog.LevelWarn
}
