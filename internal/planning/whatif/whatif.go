// Package whatif replays a past period of a pool through the planner, as it was and with changes.
package whatif

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/riverqueue/river"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/whatifdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/task"
)

const (
	// Queue has one worker, so that what-ifs take one core at most, and no other job waits for them.
	Queue = "what_ifs"
	// Longest is how long one may run.
	Longest = 30 * time.Minute
	// MostUnfinished is how many may wait or run at once.
	MostUnfinished = 10
)

// State is how far a what-if has got.
type State string

// The last three are final.
const (
	Waiting   State = "waiting"
	Running   State = "running"
	Done      State = "done"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// Finished reports whether nothing more will happen.
func (s State) Finished() bool { return s != Waiting && s != Running }

// WhatIf is a question, and what has become of it.
type WhatIf struct {
	ID        int64
	CreatedAt time.Time
	CreatedBy string
	Question  Question
	State     State
	// Step is what a running one is doing, and Percent how far it is with that.
	Step       string
	Percent    int
	FinishedAt *time.Time
	Failure    string
	// Answer is nil until it is done.
	Answer *Answer
}

// WhatIfs has the operations on what-ifs.
type WhatIfs struct{ db *change.DB }

// New makes a WhatIfs.
func New(db *change.DB) *WhatIfs { return &WhatIfs{db: db} }

type answerJob struct{ task.WhatIf }

func (answerJob) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: Queue} }

func subject(id int64) string { return fmt.Sprintf("what_if/%d", id) }

// Start checks a question, and queues the job that answers it.
func (w *WhatIfs) Start(ctx context.Context, actor access.Actor, question Question) (started WhatIf, err error) {
	err = w.db.Do(ctx, actor, "what_if.start", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		s, err := resolve(ctx, tx, question, tx.Now())
		if err != nil {
			return err
		}
		q := whatifdb.New(tx)
		if unfinished, err := q.Unfinished(ctx); err != nil {
			return fmt.Errorf("count the unfinished what-ifs: %w", err)
		} else if unfinished >= MostUnfinished {
			return problem.New(problem.Conflict, "%d what-ifs are under way. Wait for one, or cancel one.", unfinished)
		}
		stored, err := json.Marshal(s.Question)
		if err != nil {
			return fmt.Errorf("encode the question: %w", err)
		}
		started = WhatIf{CreatedAt: tx.Now(), CreatedBy: actor.Name, Question: s.Question, State: Waiting}
		started.ID, err = q.Insert(ctx, whatifdb.InsertParams{CreatedAt: tx.Now(), CreatedBy: actor.Name, PoolID: s.pool.ID, Question: stored})
		if err != nil {
			return fmt.Errorf("store the what-if: %w", err)
		}
		if err := tx.Enqueue(ctx, answerJob{task.WhatIf{ID: started.ID}}, time.Time{}); err != nil {
			return err
		}
		return tx.Audit(ctx, change.Event{Subject: subject(started.ID), After: s.Question})
	})
	return started, err
}

// Cancel stops a what-if that waits or runs. Its worker notices within a second.
func (w *WhatIfs) Cancel(ctx context.Context, actor access.Actor, id int64) (cancelled WhatIf, err error) {
	err = w.db.Do(ctx, actor, "what_if.cancel", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		stopped, err := whatifdb.New(tx).Finish(ctx, whatifdb.FinishParams{ID: id, State: string(Cancelled), FinishedAt: new(tx.Now())})
		if err != nil {
			return fmt.Errorf("cancel the what-if: %w", err)
		}
		if cancelled, err = find(ctx, tx, actor, id); err != nil {
			return err
		}
		switch {
		case stopped > 0:
			return tx.Audit(ctx, change.Event{Subject: subject(id)})
		case cancelled.State != Cancelled:
			return problem.New(problem.Conflict, "This what-if has already finished.")
		}
		return nil
	})
	return cancelled, err
}

// Get returns one what-if. Only those who oversee are told its costs.
func (w *WhatIfs) Get(ctx context.Context, actor access.Actor, id int64) (WhatIf, error) {
	if err := w.db.Check(ctx, actor, "what_if.get", actor.RequirePlanner()); err != nil {
		return WhatIf{}, err
	}
	return find(ctx, w.db, actor, id)
}

// List returns the newest what-ifs before an id, or with zero the newest of all. Next is zero on the last page.
func (w *WhatIfs) List(ctx context.Context, actor access.Actor, before int64, limit int) (list []WhatIf, next int64, err error) {
	if err := w.db.Check(ctx, actor, "what_if.list", actor.RequirePlanner()); err != nil {
		return nil, 0, err
	}
	rows, err := whatifdb.New(w.db).List(ctx, before, limit+1)
	if err != nil {
		return nil, 0, fmt.Errorf("list what-ifs: %w", err)
	}
	if len(rows) > limit {
		rows, next = rows[:limit], rows[limit-1].WhatIf.ID
	}
	list = make([]WhatIf, len(rows))
	for i, row := range rows {
		if list[i], err = from(row.WhatIf, row.Pool, actor); err != nil {
			return nil, 0, err
		}
	}
	return list, next, nil
}

func find(ctx context.Context, db whatifdb.DBTX, actor access.Actor, id int64) (WhatIf, error) {
	row, err := whatifdb.New(db).Get(ctx, id)
	if change.IsMissing(err) {
		return WhatIf{}, problem.New(problem.NotFound, "There is no what-if %d.", id)
	} else if err != nil {
		return WhatIf{}, fmt.Errorf("load the what-if: %w", err)
	}
	return from(row.WhatIf, row.Pool, actor)
}

func from(row whatifdb.WhatIf, pool string, actor access.Actor) (WhatIf, error) {
	w := WhatIf{
		ID: row.ID, CreatedAt: row.CreatedAt, CreatedBy: row.CreatedBy, State: State(row.State),
		Step: row.Step, Percent: row.Percent, FinishedAt: row.FinishedAt, Failure: row.Failure,
	}
	if err := json.Unmarshal(row.Question, &w.Question); err != nil {
		return w, fmt.Errorf("decode the question of what-if %d: %w", row.ID, err)
	}
	w.Question.Pool = pool
	if row.Answer == nil {
		return w, nil
	}
	if err := json.Unmarshal(row.Answer, &w.Answer); err != nil {
		return w, fmt.Errorf("decode the answer of what-if %d: %w", row.ID, err)
	}
	if !actor.Oversees() {
		w.Answer.Prices = nil
	}
	return w, nil
}
