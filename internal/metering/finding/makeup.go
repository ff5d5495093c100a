package finding

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/findingdb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
)

// leastMadeUp is more than an orderly handover takes. It is also how long the way
// must have been clear, or how near the end must be, before time is given back:
// so it is done once, and not at every round.
const leastMadeUp = time.Minute

// MakeUp gives running bookings back the time for which others kept them out of
// their GPUs, up to as much as they asked for themselves.
func (f *Findings) MakeUp(ctx context.Context, actor access.Actor) error {
	if err := f.db.Check(ctx, actor, "booking.make_up", actor.RequireAdmin()); err != nil {
		return err
	}
	rows, err := findingdb.New(f.db).KeptOut(ctx)
	if err != nil {
		return fmt.Errorf("find the bookings that were kept out: %w", err)
	}
	now := f.db.Now()
	for _, row := range rows {
		total := min(row.LostS, row.DurationS-row.MadeUpS)
		settled := now.Sub(row.Until) >= leastMadeUp || row.EndsAt != nil && row.EndsAt.Sub(now) <= leastMadeUp
		if lost := time.Duration(total-row.MadeUpS) * time.Second; lost >= leastMadeUp && settled {
			if err := f.db.Do(ctx, actor, "booking.make_up", func(tx *change.Tx) error { return makeUp(ctx, tx, row, lost) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func makeUp(ctx context.Context, tx *change.Tx, row findingdb.KeptOutRow, lost time.Duration) error {
	plan, err := schedule.Open(ctx, tx, row.PoolID)
	if err != nil {
		return err
	}
	planned, live := plan.Booking(planner.BookingID(row.ID))
	if !live || planned.Run == nil {
		return nil
	}
	if changed, err := findingdb.New(tx).MakeUp(ctx, row.ID, row.MadeUpS+int64(lost/time.Second), row.MadeUpS); err != nil || changed == 0 {
		return err
	}
	// A plain extension, where one fits, spares its owner a notice that is withdrawn at once.
	longer := planner.Edit{Duration: planned.Duration + schedule.Seconds(lost), GPUs: planned.GPUs}
	if planned.Run.Borrowed || planned.Overtime || plan.Edit(planned.ID, longer) != nil {
		plan.MakeUp(planned.ID, schedule.Seconds(lost))
	}
	b, err := loadParty(ctx, tx, row.ID)
	if err != nil {
		return err
	}
	text := "Given back " + period.Spoken(lost) + ", for which someone else's process kept it out of its GPUs."
	return errors.Join(schedule.Note(ctx, tx, row.ID, "made_up", text), plan.Save(ctx, tx), b.tell(ctx, tx, "made_up", text),
		tx.Audit(ctx, change.Event{Subject: schedule.Subject(row.ID), After: text}))
}
