package booking

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
)

// recordDemand notes a request that has to wait as the booking given, or with nil was refused.
func recordDemand(ctx context.Context, q bookingdb.DBTX, r request, now time.Time, bookingID *int64, reason Reason) error {
	row := bookingdb.InsertUnmetDemandParams{
		At: now, PoolID: r.pool.ID, TeamID: r.team.ID, OwnerID: r.owner.ID, BookingID: bookingID, GPUs: r.GPUs,
		DurationS: schedule.StoredSeconds(schedule.Seconds(r.duration)), WantedAt: *cmp.Or(r.Start, &now),
		Cause: string(reason.Cause), Short: reason.Short,
	}
	if bookingID == nil {
		row.Attempt = new(fmt.Sprint(r.owner.ID, r.pool.ID, r.GPUs, r.duration, row.WantedAt.Unix()/3600, now.Unix()/3600))
	}
	if err := bookingdb.New(q).InsertUnmetDemand(ctx, row); err != nil {
		return fmt.Errorf("record unmet demand: %w", err)
	}
	return nil
}
