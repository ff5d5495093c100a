package schedule

import (
	"context"
	"fmt"
	"slices"

	"github.com/berth-gpu/berth/db/scheduledb"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// loadBookings reads these bookings afresh, and drops those that are over.
func (r *replica) loadBookings(ctx context.Context, db scheduledb.DBTX, ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	q := scheduledb.New(db)
	rows, err := q.LiveBookings(ctx, ids)
	if err != nil {
		return fmt.Errorf("load bookings: %w", err)
	}
	for _, id := range ids {
		delete(r.bookings, planner.BookingID(id))
	}
	for _, row := range rows {
		booking, err := bookingFrom(row)
		if err != nil {
			return err
		}
		booking.Class = r.classes[slices.IndexFunc(r.classes, func(c policy.Class) bool { return c.ID == row.ClassID })].ToPlanner()
		_, booking.Banned = r.bans.Of(row.OwnerID)
		r.bookings[booking.ID] = &stored{
			Booking: booking, state: State(row.State), firstStarted: row.FirstStarted, promisedStart: row.PromisedStart,
			ownerID: row.OwnerID, name: row.Name,
		}
	}
	claims, err := q.OpenClaims(ctx, ids)
	if err != nil {
		return fmt.Errorf("load promises and runs: %w", err)
	}
	for _, c := range claims {
		b, start, end, gpus := r.bookings[planner.BookingID(c.BookingID)], planner.At(c.StartsAt), planner.At(c.EndsAt), IDs[planner.GPUID](c.GPUIDs)
		if c.Running {
			b.Run = &planner.Run{Start: start, End: end, GPUs: gpus, Borrowed: c.Borrowed, Noticed: c.Noticed}
		} else {
			b.Promise = &planner.Promise{Start: start, End: end, GPUs: gpus}
		}
	}
	return nil
}

func bookingFrom(row scheduledb.LiveBookingsRow) (planner.Booking, error) {
	zone, err := period.LoadZone(row.Timezone)
	if err != nil {
		return planner.Booking{}, fmt.Errorf("load booking %d: %w", row.ID, err)
	}
	r := planner.Request{
		ID: planner.BookingID(row.ID), Team: planner.TeamID(row.TeamID),
		GPUs: row.GPUs, Duration: planner.Open, Early: Early(row.StartEarly).ToPlanner(), Zone: zone,
		Interruptible: row.Interruptible, Overtime: row.Overtime, Supervised: row.Supervised, PendingUntil: planner.At(row.PendingUntil),
		Users: IDs[planner.PersonID](append(row.ColleagueIDs, row.OwnerID)),
	}
	wish, err := DecodeWish(row.Wish)
	if err != nil {
		return planner.Booking{}, fmt.Errorf("load booking %d: %w", row.ID, err)
	}
	r.Wish = wish.ToPlanner()
	if row.ByPerson {
		r.Person = planner.PersonID(row.OwnerID)
	}
	if row.DurationS != nil {
		r.Duration = planner.Seconds(*row.DurationS)
	}
	if row.FixedStart != nil {
		r.Start = planner.At(*row.FixedStart)
	}
	return planner.Booking{Request: r, Used: planner.Seconds(row.UsedS), Resumes: row.Resumes, Replaced: row.Replaced}, nil
}
