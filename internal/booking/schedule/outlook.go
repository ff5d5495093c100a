package schedule

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/scheduledb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
)

const (
	// outlookLife is how long estimates stand while their plan does not change.
	outlookLife = time.Minute
	// waitsAtOnce bounds how long storing estimates can keep a save waiting for a row.
	waitsAtOnce = 100
)

// RefreshOutlooks renews the expected starts and reasons of waiting bookings.
// Nearly all of it is done outside the lock, so that it delays no booking.
func (s *Schedule) RefreshOutlooks(ctx context.Context, actor access.Actor) error {
	if err := s.db.Check(ctx, actor, "plan.outlook", actor.RequireAdmin()); err != nil {
		return err
	}
	pools, err := scheduledb.New(s.db).StaleOutlooks(ctx, s.db.Now().Add(-outlookLife))
	if err != nil {
		return fmt.Errorf("find stale estimates: %w", err)
	}
	for _, id := range pools {
		if err := s.refreshOutlook(ctx, actor, id); err != nil {
			return err
		}
	}
	return nil
}

func (s *Schedule) refreshOutlook(ctx context.Context, actor access.Actor, poolID int64) error {
	r, err := s.snapshot(ctx, poolID)
	if err != nil {
		return err
	}
	waits, err := changedWaits(ctx, s.db, r.planAt(s.db.Now()).Outlook())
	if err != nil {
		return err
	}
	for some := range slices.Chunk(waits, waitsAtOnce) {
		if err := s.db.Do(ctx, actor, "plan.outlook", func(tx *change.Tx) error { return saveUnlocked(ctx, tx, poolID, some) }); err != nil {
			return err
		}
	}
	late, err := scheduledb.New(s.db).LateBookings(ctx, poolID, s.db.Now())
	if err != nil {
		return fmt.Errorf("find the bookings whose start has passed: %w", err)
	}
	return s.db.Do(ctx, actor, "plan.outlook", func(tx *change.Tx) error {
		if err := Lock(ctx, tx, poolID); err != nil {
			return err
		}
		if err := saveWaits(ctx, tx, poolID, nil, late); err != nil {
			return err
		}
		if err := notePressure(ctx, tx, poolID); err != nil {
			return err
		}
		return scheduledb.New(tx).SaveOutlookVersion(ctx, poolID, r.head.Version, tx.Now())
	})
}

// saveUnlocked is saveWaits without the plan's lock. It passes over the bookings that a save is
// changing: that makes a new version, whose estimates are then worked out in turn.
func saveUnlocked(ctx context.Context, tx *change.Tx, poolID int64, waits []planner.Wait) error {
	ids := make([]int64, len(waits))
	for i, w := range waits {
		ids[i] = int64(w.Booking)
	}
	free, err := scheduledb.New(tx).LockFreeBookings(ctx, ids)
	if err != nil {
		return fmt.Errorf("lock waiting bookings: %w", err)
	}
	return saveWaits(ctx, tx, poolID, among(slices.Clone(waits), free), nil)
}

// among keeps the waits of the bookings with these ids, which are in order.
func among(waits []planner.Wait, ids []int64) []planner.Wait {
	return slices.DeleteFunc(waits, func(w planner.Wait) bool {
		_, found := slices.BinarySearch(ids, int64(w.Booking))
		return !found
	})
}

// storedReason is a waiting booking's reason, as its column has it.
type storedReason struct {
	planner.Reason
	Obstacle planner.Obstacle `json:"obstacle,omitempty"`
}

func waitColumns(waits []planner.Wait) (ids []int64, expected []time.Time, reasons []string, err error) {
	for _, w := range waits {
		reason, err := json.Marshal(storedReason{w.Reason, w.Obstacle})
		if err != nil {
			return nil, nil, nil, fmt.Errorf("encode a reason: %w", err)
		}
		ids, expected, reasons = append(ids, int64(w.Booking)), append(expected, w.Expected.UTC()), append(reasons, string(reason))
	}
	return ids, expected, reasons, nil
}

func changedWaits(ctx context.Context, db scheduledb.DBTX, waits []planner.Wait) ([]planner.Wait, error) {
	ids, expected, reasons, err := waitColumns(waits)
	if err != nil {
		return nil, err
	}
	changed, err := scheduledb.New(db).ChangedWaits(ctx, ids, expected, reasons)
	if err != nil {
		return nil, fmt.Errorf("compare estimates: %w", err)
	}
	return among(waits, changed), nil
}

// saveWaits stores estimates and reasons. For those bookings and the others given it also
// keeps the history of why they wait, since their own rows know only the present.
func saveWaits(ctx context.Context, tx *change.Tx, poolID int64, waits []planner.Wait, others []int64) error {
	q := scheduledb.New(tx)
	ids, expected, reasons, err := waitColumns(waits)
	if err != nil || len(ids)+len(others) == 0 {
		return err
	}
	if len(ids) > 0 {
		if err := q.SaveWaits(ctx, ids, expected, reasons); err != nil {
			return fmt.Errorf("store estimates: %w", err)
		}
	}
	if err := q.NoteWaits(ctx, poolID, tx.Now(), append(ids, others...)); err != nil {
		return fmt.Errorf("note why each booking waits: %w", err)
	}
	return nil
}

func notePressure(ctx context.Context, tx *change.Tx, poolID int64) error {
	if err := scheduledb.New(tx).NotePressure(ctx, poolID, tx.Now()); err != nil {
		return fmt.Errorf("note what holds the queue back: %w", err)
	}
	return nil
}
