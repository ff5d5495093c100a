// Package schedule keeps each pool's plan in the database. It is the only writer
// of promises and runs: lock, catch up, ask the planner, store.
package schedule

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/scheduledb"
	"github.com/berth-gpu/berth/internal/core/access"
)

// mostPending is how many changes may wait for a plan's next version.
const mostPending = 50

// Schedule has the operations that keep the plans moving.
type Schedule struct {
	db *change.DB
}

// New makes a Schedule.
func New(db *change.DB) *Schedule { return &Schedule{db: db} }

// Lock takes the lock of a pool's plan, or with zero of every pool's, until the transaction ends.
func Lock(ctx context.Context, tx *change.Tx, poolID int64) error {
	q := scheduledb.New(tx)
	if poolID != 0 {
		if locked, err := q.LockPlans(ctx, poolID); err != nil {
			return fmt.Errorf("lock the plan: %w", err)
		} else if locked > 0 {
			return nil
		}
	}
	if err := q.CreatePlans(ctx, poolID); err != nil {
		return fmt.Errorf("create the plan: %w", err)
	}
	if _, err := q.LockPlans(ctx, poolID); err != nil {
		return fmt.Errorf("lock the plan: %w", err)
	}
	return nil
}

// Open locks a pool's plan, and brings it up to the transaction's time. Nothing that happens
// to it is kept until Save. It can be used until the transaction ends, or opens it again.
func Open(ctx context.Context, tx *change.Tx, poolID int64) (*Plan, error) {
	if err := Lock(ctx, tx, poolID); err != nil {
		return nil, err
	}
	r, err := replicasOf(tx.DB(), poolID).lendTo(ctx, tx)
	if err != nil {
		return nil, err
	}
	if err := r.catchUp(ctx, tx, tx.Now()); err != nil {
		return nil, err
	}
	return r.planAt(tx.Now()), nil
}

// Ask puts a question to a pool's plan as it stands now, without waiting for the plan's lock. What the
// question does to the plan is undone. Other questions wait for it, so it must be brief, and do no I/O.
func (s *Schedule) Ask(ctx context.Context, poolID int64, question func(*Plan) error) error {
	return s.read(ctx, poolID, func(r *replica) error { return question(r.planAt(s.db.Now())) })
}

// Preview is a copy of a pool's plan as it stands now, for work that is too long for Ask.
func (s *Schedule) Preview(ctx context.Context, poolID int64) (*Plan, error) {
	r, err := s.snapshot(ctx, poolID)
	if err != nil {
		return nil, err
	}
	return r.planAt(s.db.Now()), nil
}

func (s *Schedule) snapshot(ctx context.Context, poolID int64) (snapshot *replica, err error) {
	err = s.read(ctx, poolID, func(r *replica) error {
		snapshot = r.snapshot()
		return nil
	})
	return snapshot, err
}

// read calls fn with the replica for questions, once that is up to date.
func (s *Schedule) read(ctx context.Context, poolID int64, fn func(*replica) error) error {
	r := &replicasOf(s.db, poolID).forQuestions
	if err := r.lock(ctx); err != nil {
		return err
	}
	panicked := true
	defer func() { r.unlock(panicked) }()
	head, err := r.readHead(ctx, s.db)
	if now := s.db.Now(); err == nil && !r.isAt(head, now) {
		err = s.db.Snapshot(ctx, func(tx pgx.Tx) error { return r.catchUp(ctx, tx, now) })
	}
	if err == nil {
		err = fn(&r.replica)
	}
	panicked = false
	return err
}

// CatchUp does whatever has fallen due in any plan. Everything that reads who
// holds a GPU calls it first, so that a late job never delays a right. It takes
// no actor, since it only stores what the passing of time has already decided.
func (s *Schedule) CatchUp(ctx context.Context) error {
	pools, err := scheduledb.New(s.db).DuePools(ctx, s.db.Now())
	if err != nil {
		return fmt.Errorf("find the plans that are due: %w", err)
	}
	return s.advance(ctx, access.AsSystem(), pools, true)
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
	return s.advance(ctx, actor, pools, false)
}

// advance goes on after an error, so that one pool's trouble is not every pool's.
func (s *Schedule) advance(ctx context.Context, actor access.Actor, pools []int64, onlyIfDue bool) error {
	var errs []error
	for _, id := range pools {
		errs = append(errs, s.db.Do(ctx, actor, "plan.advance", func(tx *change.Tx) error {
			if err := actor.RequireAdmin(); err != nil {
				return err
			}
			plan, err := Open(ctx, tx, id)
			// Many may have seen it due, and the first has done the work.
			if err != nil || onlyIfDue && plan.from.head.DueAt.After(tx.Now()) {
				return err
			}
			return plan.Save(ctx, tx)
		}))
	}
	return errors.Join(errs...)
}

// Tidy saves the plans that have gathered many changes of fleet or policy, which every use of them would else read.
func (s *Schedule) Tidy(ctx context.Context, actor access.Actor) error {
	pools, err := scheduledb.New(s.db).UntidyPools(ctx, mostPending)
	if err != nil {
		return fmt.Errorf("find the plans with many changes: %w", err)
	}
	return s.advance(ctx, actor, pools, false)
}
