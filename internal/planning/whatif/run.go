package whatif

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/whatifdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/pricing"
)

const (
	// mostAttempts ends a what-if that keeps breaking off, or keeps bringing its portal down.
	mostAttempts = 3
	reportEvery  = 500 * time.Millisecond
)

var errCancelled = errors.New("the what-if was cancelled")

// Run answers a what-if, unless it has finished. It reads one snapshot, and then replays with no transaction,
// lock or connection. After an error it should be called again, and starts afresh.
func (w *WhatIfs) Run(ctx context.Context, actor access.Actor, id int64) error {
	if err := w.db.Check(ctx, actor, "what_if.run", actor.RequireKind(access.System)); err != nil {
		return err
	}
	attempt, err := whatifdb.New(w.db).Begin(ctx, id)
	switch {
	case change.IsMissing(err):
		return nil
	case err != nil:
		return fmt.Errorf("begin what-if %d: %w", id, err)
	case attempt > mostAttempts:
		return w.finish(ctx, actor, id, nil, fmt.Sprintf("It broke off %d times. The portal's log says why.", mostAttempts))
	}
	answer, err := w.work(ctx, actor, id)
	if refusal, final := errors.AsType[*problem.Error](err); final {
		return w.finish(ctx, actor, id, nil, refusal.Error())
	}
	if errors.Is(err, errCancelled) {
		return nil
	} else if err != nil {
		return err
	}
	stored, err := json.Marshal(answer)
	if err != nil {
		return fmt.Errorf("encode the answer: %w", err)
	}
	return w.finish(ctx, actor, id, stored, "")
}

func (w *WhatIfs) work(ctx context.Context, actor access.Actor, id int64) (Answer, error) {
	var (
		s      study
		past   []job
		prices Prices
	)
	err := w.db.Snapshot(ctx, func(tx pgx.Tx) error {
		asked, err := find(ctx, tx, actor, id)
		if err != nil {
			return err
		}
		if s, err = resolve(ctx, tx, asked.Question, asked.CreatedAt); err != nil {
			return err
		}
		if prices, err = s.loadPrices(ctx, tx, asked.CreatedAt); err != nil {
			return err
		}
		past, err = s.loadJobs(ctx, tx, w.db.Now())
		return err
	})
	if err != nil {
		return Answer{}, err
	}

	tooLong := problem.New(problem.Invalid, "It was stopped after %s. Take a shorter period, or a pool that is less overloaded.", period.Spoken(Longest))
	ctx, release := context.WithTimeoutCause(ctx, Longest, tooLong)
	defer release()
	ctx, stop := context.WithCancelCause(ctx)
	var (
		p        progress
		watching sync.WaitGroup
	)
	defer watching.Wait()
	defer stop(nil)
	watching.Go(func() { stop(w.report(ctx, id, &p)) })
	answer, err := s.answer(ctx, past, &p)
	answer.Prices = &prices
	return answer, err
}

// report stores the progress until ctx ends, or the what-if turns out to have been cancelled.
func (w *WhatIfs) report(ctx context.Context, id int64, p *progress) error {
	tick := time.NewTicker(reportEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick.C:
		}
		step, percent := p.read()
		// A report that fails is not worth the replay: the next one makes up for it.
		if running, err := whatifdb.New(w.db).Progress(ctx, id, step, percent); err == nil && running == 0 {
			return errCancelled
		}
	}
}

func (w *WhatIfs) finish(ctx context.Context, actor access.Actor, id int64, answer []byte, failure string) error {
	state := Done
	if answer == nil {
		state = Failed
	}
	return w.db.Do(ctx, actor, "what_if.finish", func(tx *change.Tx) error {
		finished, err := whatifdb.New(tx).Finish(ctx, whatifdb.FinishParams{ID: id, State: string(state), FinishedAt: new(tx.Now()), Failure: failure, Answer: answer})
		if err != nil {
			return fmt.Errorf("finish what-if %d: %w", id, err)
		}
		if finished == 0 {
			return nil
		}
		return tx.Audit(ctx, change.Event{Subject: subject(id), After: state})
	})
}

func (s study) loadPrices(ctx context.Context, db whatifdb.DBTX, at time.Time) (Prices, error) {
	rates, err := pricing.LoadRates(ctx, db, s.pool.ID)
	if err != nil {
		return Prices{}, err
	}
	prices := Prices{Currency: s.settings.Currency, PerGPUHour: rates.On(period.DateOf(at, s.settings.Zone))}
	all, err := pricing.ListCosts(ctx, db)
	if costs, saved := all[s.pool.ID]; saved {
		var built pricing.Built
		built, err = costs.Build()
		prices.OwningPerYear = &built.PerYear
	}
	return prices, err
}

// progress is how many of its jobs the present replay has finished.
type progress struct {
	mu         sync.Mutex
	step       string
	done, jobs int
}

func (p *progress) begin(step string, jobs int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.step, p.done, p.jobs = step, 0, jobs
}

func (p *progress) advance() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done++
}

func (p *progress) read() (step string, percent int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.step, 100 * p.done / max(p.jobs, 1)
}
