package booking

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
)

// demand is that of a request that has to wait as the booking given, or with nil was refused.
func (r request) demand(now time.Time, bookingID *int64, reason Reason) bookingdb.InsertUnmetDemandParams {
	row := bookingdb.InsertUnmetDemandParams{
		At: now, PoolID: r.pool.ID, TeamID: r.team.ID, OwnerID: r.owner.ID, BookingID: bookingID, GPUs: r.GPUs,
		DurationS: schedule.StoredSeconds(schedule.Seconds(r.duration)), WantedAt: *cmp.Or(r.Start, &now),
		Cause: string(reason.Cause), Short: reason.Short,
	}
	if bookingID == nil {
		row.Attempt = new(fmt.Sprint(r.owner.ID, r.pool.ID, r.GPUs, r.duration, row.WantedAt.Unix()/3600, now.Unix()/3600))
	}
	return row
}

func recordDemand(ctx context.Context, q bookingdb.DBTX, rows ...bookingdb.InsertUnmetDemandParams) error {
	if len(rows) == 0 {
		return nil
	}
	if err := bookingdb.New(q).InsertUnmetDemand(ctx, rows).Close(); err != nil {
		return fmt.Errorf("record unmet demand: %w", err)
	}
	return nil
}
