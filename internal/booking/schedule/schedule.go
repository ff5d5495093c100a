// Package schedule keeps each pool's plan in the database. It is the only writer
// of promises and runs: lock, load, ask the planner, store.
package schedule

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/scheduledb"
	"github.com/berth-gpu/berth/internal/core/access"
)

// outlookLife is how long estimates stand while their plan does not change.
const outlookLife = time.Minute

// Schedule has the operations that keep the plans moving.
type Schedule struct {
	db *change.DB
}

// New makes a Schedule.
func New(db *change.DB) *Schedule { return &Schedule{db: db} }

// Lock takes the lock of a pool's plan, or with zero of every pool's, until the transaction ends.
func Lock(ctx context.Context, tx *change.Tx, poolID int64) error {
	q := scheduledb.New(tx)
	if err := q.CreatePlans(ctx, poolID); err != nil {
		return fmt.Errorf("create the plan: %w", err)
	}
	if _, err := q.LockPlans(ctx, poolID); err != nil {
		return fmt.Errorf("lock the plan: %w", err)
	}
	return nil
}

// Open locks and loads a pool's plan, and brings it up to the transaction's
// time. Nothing that happens to it is kept until Save.
func Open(ctx context.Context, tx *change.Tx, poolID int64) (*Plan, error) {
	if err := Lock(ctx, tx, poolID); err != nil {
		return nil, err
	}
	return load(ctx, tx, poolID, tx.Now())
}

// Preview loads a pool's plan as it stands now, for questions. It waits for no
// lock, and must not be saved.
func (s *Schedule) Preview(ctx context.Context, poolID int64) (plan *Plan, err error) {
	err = s.db.Snapshot(ctx, func(tx pgx.Tx) error {
		plan, err = load(ctx, tx, poolID, s.db.Now())
		return err
	})
	return plan, err
}

// CatchUp does whatever has fallen due in any plan. Everything that reads who
// holds a GPU calls it first, so that a late job never delays a right. It takes
// no actor, since it only stores what the passing of time has already decided.
func (s *Schedule) CatchUp(ctx context.Context) error {
	pools, err := scheduledb.New(s.db).DuePools(ctx, s.db.Now())
	if err != nil {
		return fmt.Errorf("find the plans that are due: %w", err)
	}
	return s.advance(ctx, access.AsSystem(), pools)
}

// Replan brings a pool's plan, or with zero every plan, in line with its fleet and policy.
func (s *Schedule) Replan(ctx context.Context, actor access.Actor, poolID int64) error {
	pools := []int64{poolID}
	if poolID == 0 {
		var err error
		if pools, err = scheduledb.New(s.db).PlannedPools(ctx); err != nil {
			return fmt.Errorf("list the plans: %w", err)
		}
	}
	return s.advance(ctx, actor, pools)
}

// advance goes on after an error, so that one pool's trouble is not every pool's.
func (s *Schedule) advance(ctx context.Context, actor access.Actor, pools []int64) error {
	var errs []error
	for _, id := range pools {
		errs = append(errs, s.db.Do(ctx, actor, "plan.advance", func(tx *change.Tx) error {
			if err := actor.RequireAdmin(); err != nil {
				return err
			}
			plan, err := Open(ctx, tx, id)
			if err != nil {
				return err
			}
			return plan.Save(ctx, tx)
		}))
	}
	return errors.Join(errs...)
}

// RefreshOutlooks renews the expected starts and reasons of waiting bookings.
// The estimating is done outside the lock, so that it delays no booking.
func (s *Schedule) RefreshOutlooks(ctx context.Context, actor access.Actor) error {
	if err := s.db.Check(ctx, actor, "plan.outlook", actor.RequireAdmin()); err != nil {
		return err
	}
	pools, err := scheduledb.New(s.db).StaleOutlooks(ctx, s.db.Now().Add(-outlookLife))
	if err != nil {
		return fmt.Errorf("find stale estimates: %w", err)
	}
	for _, id := range pools {
		plan, err := s.Preview(ctx, id)
		if err != nil {
			return err
		}
		waits := plan.Outlook()
		if err := s.db.Do(ctx, actor, "plan.outlook", func(tx *change.Tx) error {
			if err := Lock(ctx, tx, id); err != nil {
				return err
			}
			if err := saveWaits(ctx, tx, waits); err != nil {
				return err
			}
			if err := noteQueue(ctx, tx, id); err != nil {
				return err
			}
			return scheduledb.New(tx).SaveOutlookVersion(ctx, id, plan.version, tx.Now())
		}); err != nil {
			return err
		}
	}
	return nil
}
