// Package span gives every GPU-second exactly one state, an owner and a cause, from the runs and the readings.
package span

import (
	"context"
	"strings"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/spandb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
)

// Spans has the operations on spans.
type Spans struct {
	db       *change.DB
	schedule *schedule.Schedule
}

// New makes a Spans.
func New(db *change.DB) *Spans {
	return &Spans{db: db, schedule: schedule.New(db)}
}

// locked runs fn as an admin's change to spans or sums, of which there is one at a time.
func (s *Spans) locked(ctx context.Context, actor access.Actor, action string, fn func(*change.Tx, org.Settings) error) error {
	return s.db.Do(ctx, actor, action, func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		if err := tx.Lock(ctx, change.LockSpans); err != nil {
			return err
		}
		settings, err := org.LoadSettings(ctx, tx)
		if err != nil {
			return err
		}
		return fn(tx, settings)
	})
}

// Where picks GPUs by the names of their pool and node. An empty name picks all.
type Where struct {
	Pool, Node string
}

func (s *Spans) lookUp(ctx context.Context, actor access.Actor, where Where) (poolID int64, node string, err error) {
	if err := s.db.Check(ctx, actor, "span.read", actor.RequireViewer()); err != nil {
		return 0, "", err
	}
	if where.Pool != "" {
		pool, err := fleet.FindPool(ctx, s.db, where.Pool)
		if err != nil {
			return 0, "", err
		}
		poolID = pool.ID
	}
	if node = strings.ToLower(where.Node); node == "" {
		return poolID, "", nil
	}
	if err := problem.CheckName("node", where.Node); err != nil {
		return 0, "", err
	}
	exists, err := spandb.New(s.db).NodeExists(ctx, node)
	if err == nil && !exists {
		err = problem.Field("node", "there is no node %q", where.Node)
	}
	return poolID, node, err
}
