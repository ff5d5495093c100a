package booking

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// mostTogether bounds the requests in one transaction, and so how long the first of them waits.
const mostTogether = 64

var (
	errNotTogether = errors.New("these requests cannot share a transaction")
	errAbandoned   = errors.New("the transaction that this request shared has failed")
)

// lines has a line for each pool. The requests that come while one transaction has
// the pool's lock share the next, and with it one catching up, one save and one commit.
type lines struct {
	mu     sync.Mutex
	byPool map[int64]*line
}

type line struct {
	// waiting is guarded by lines.mu.
	waiting []*waiter
	// turn is held by the waiter that runs a transaction for the others.
	turn chan struct{}
}

type waiter struct {
	*entry
	ctx  context.Context //nolint:containedctx // It lives no longer than the call that waits.
	done chan struct{}
}

func (l *lines) join(w *waiter) *line {
	l.mu.Lock()
	defer l.mu.Unlock()
	in := l.byPool[w.pool.ID]
	if in == nil {
		in = &line{turn: make(chan struct{}, 1)}
		l.byPool[w.pool.ID] = in
	}
	in.waiting = append(in.waiting, w)
	return in
}

// leave reports whether w was still in line.
func (l *lines) leave(in *line, w *waiter) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := len(in.waiting)
	in.waiting = slices.DeleteFunc(in.waiting, func(other *waiter) bool { return other == w })
	return len(in.waiting) < before
}

func (l *lines) take(in *line) []*waiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := min(len(in.waiting), mostTogether)
	taken := slices.Clone(in.waiting[:n])
	in.waiting = slices.Delete(in.waiting, 0, n)
	return taken
}

// commitTogether books an entry, in one transaction with whichever others wait for its pool.
func (b *Bookings) commitTogether(ctx context.Context, e *entry) error {
	w := &waiter{e, ctx, make(chan struct{})}
	in := b.lines.join(w)
	for {
		select {
		case <-w.done:
			return e.err
		case <-ctx.Done():
			if b.lines.leave(in, w) {
				return context.Cause(ctx)
			}
			<-w.done
			return e.err
		case in.turn <- struct{}{}:
			b.takeTurn(ctx, in, w)
		}
	}
}

func (b *Bookings) takeTurn(ctx context.Context, in *line, own *waiter) {
	defer func() { <-in.turn }()
	select {
	case <-own.done:
		return
	default:
	}
	waiters, finished := b.lines.take(in), false
	defer func() {
		for _, w := range waiters {
			if !finished {
				w.err = errAbandoned
			}
			close(w.done)
		}
	}()
	// The work goes on for as long as anybody waits for it.
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	var gone atomic.Int64
	entries := make([]*entry, len(waiters))
	for i, w := range waiters {
		entries[i] = w.entry
		defer context.AfterFunc(w.ctx, func() {
			if gone.Add(1) == int64(len(waiters)) {
				cancel(context.Cause(w.ctx))
			}
		})()
	}
	b.commit(ctx, entries)
	finished = true
}

// commit leaves a reply in each entry. If one of them dooms the transaction, it is found by halving.
func (b *Bookings) commit(ctx context.Context, entries []*entry) {
	shared := len(entries) > 1
	requestID := entries[0].requestID
	if shared {
		requestID = ""
	}
	ctx = change.WithRequestID(ctx, requestID)
	err := b.db.Do(ctx, entries[0].actor, createAction, func(tx *change.Tx) error {
		err := tx.ReuseQueryPlans(ctx)
		if err == nil {
			err = create(ctx, tx, entries)
		}
		if err == nil {
			err = answer(ctx, tx, entries)
		}
		if err != nil && shared && (!problem.Is(err, problem.Internal) || change.IsRejected(err)) {
			return errNotTogether
		}
		return err
	})
	if errors.Is(err, errNotTogether) {
		b.commit(ctx, entries[:len(entries)/2])
		b.commit(ctx, entries[len(entries)/2:])
	} else if err != nil {
		for _, e := range entries {
			e.err = err
		}
	}
}
