package booking

import (
	"context"
	"fmt"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/site/org"
)

// HandOver gives each of a person's bookings that is not over to the heir for its team, and counts
// them. Promises and runs stay as they are. The caller checks permission, and has locked every plan.
func HandOver(ctx context.Context, tx *change.Tx, from org.Person, heir func(teamID int64) (org.Person, error)) (int, error) {
	q := bookingdb.New(tx)
	live, err := q.LiveOf(ctx, from.ID)
	if err != nil {
		return 0, fmt.Errorf("list the bookings of %s: %w", from.Name, err)
	}
	for _, b := range live {
		to, err := heir(b.TeamID)
		if err != nil {
			return 0, err
		}
		if err = q.HandOver(ctx, to.ID, b.ID); err == nil {
			err = schedule.Note(ctx, tx, b.ID, edited, fmt.Sprintf("the owner %s (from %s)", to.Name, from.Name))
		}
		if err != nil {
			return 0, fmt.Errorf("hand booking %d over: %w", b.ID, err)
		}
		if err := tx.Audit(ctx, change.Event{
			Action: "booking.hand_over", Subject: schedule.Subject(b.ID), Before: auditedOwner{from.ID, from.Name}, After: auditedOwner{to.ID, to.Name},
		}); err != nil {
			return 0, err
		}
	}
	return len(live), nil
}
