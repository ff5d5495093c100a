package booking

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// adjacent is the largest gap across which two bookings are one stay. Nobody
// else could use the GPUs in so little time.
const adjacent = 5 * time.Minute

// checkStay holds a stored booking to its class's longest duration together
// with its owner's bookings that adjoin it on the same nodes, within which any
// GPU can be exchanged for any other. Bookings that wait for their turn are
// not checked as they are made, since the queue decides what they adjoin.
func checkStay(ctx context.Context, tx *change.Tx, id int64, class policy.Class) error {
	return checkLongerStay(ctx, tx, id, class, 0)
}

// checkLongerStay is checkStay for a booking that would last longer than is stored.
func checkLongerStay(ctx context.Context, tx *change.Tx, id int64, class policy.Class, by time.Duration) error {
	if class.Longest == 0 {
		return nil
	}
	rows, err := bookingdb.New(tx).Neighbours(ctx, id, tx.Now().Add(-class.Longest))
	if err != nil {
		return fmt.Errorf("load the owner's other bookings: %w", err)
	}
	own := slices.IndexFunc(rows, func(row bookingdb.NeighboursRow) bool { return row.ID == id })
	if own < 0 {
		return nil
	}
	rows[own].EndsAt = rows[own].EndsAt.Add(by)
	stay := period.Interval{From: rows[own].StartsAt, To: rows[own].EndsAt}
	for _, row := range rows[own+1:] {
		if row.StartsAt.Sub(stay.To).Abs() <= adjacent {
			stay.To = row.EndsAt
		}
	}
	for _, row := range slices.Backward(rows[:own]) {
		if row.EndsAt.Sub(stay.From).Abs() <= adjacent {
			stay.From = row.StartsAt
		}
	}
	if length := stay.To.Sub(stay.From); length > class.Longest && length > rows[own].EndsAt.Sub(rows[own].StartsAt) {
		return problem.Field("duration", "together with your bookings just before or after it on the same GPUs, this makes %s; the class %s allows %s",
			period.Spoken(length), class.Name, period.Spoken(class.Longest))
	}
	return nil
}

// checkEditedStay is checkStay for an edit that moves or lengthens a booking.
func checkEditedStay(ctx context.Context, tx *change.Tx, was, is Booking) error {
	if !is.movedFrom(was) && is.Duration <= was.Duration {
		return nil
	}
	class, err := policy.FindClass(ctx, tx, is.Class)
	if err != nil {
		return err
	}
	return checkStay(ctx, tx, is.ID, class)
}
