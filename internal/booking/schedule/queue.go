package schedule

import (
	"context"
	"fmt"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/scheduledb"
	"github.com/berth-gpu/berth/internal/core/planner"
)

// storedReason is a waiting booking's reason, as its column has it.
type storedReason struct {
	planner.Reason
	Obstacle planner.Obstacle `json:"obstacle,omitempty"`
}

// noteQueue keeps the history of why a pool's bookings wait, since their own rows know only the present.
func noteQueue(ctx context.Context, tx *change.Tx, poolID int64) error {
	q := scheduledb.New(tx)
	if err := q.NotePressure(ctx, poolID, tx.Now()); err != nil {
		return fmt.Errorf("note what holds the queue back: %w", err)
	}
	if err := q.NoteWaits(ctx, poolID, tx.Now()); err != nil {
		return fmt.Errorf("note why each booking waits: %w", err)
	}
	return nil
}
