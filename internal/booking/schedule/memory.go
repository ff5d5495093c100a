package schedule

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/berth-gpu/berth/db/change"
)

// memory has a portal's replicas of each pool's plan.
type memory struct {
	mu    sync.Mutex
	pools map[int64]*replicas
}

// replicas are two, so that no question waits for a transaction.
type replicas struct {
	forChanges, forQuestions guarded
	// changer is the transaction that has forChanges.
	changer atomic.Pointer[change.Tx]
}

// guarded is a replica with a lock whose wait a context can end.
type guarded struct {
	replica
	turn chan struct{}
}

func replicasOf(db *change.DB, poolID int64) *replicas {
	m := change.Memory[memory](db)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pools == nil {
		m.pools = map[int64]*replicas{}
	}
	if m.pools[poolID] == nil {
		m.pools[poolID] = &replicas{
			forChanges:   guarded{replica{poolID: poolID}, make(chan struct{}, 1)},
			forQuestions: guarded{replica{poolID: poolID}, make(chan struct{}, 1)},
		}
	}
	return m.pools[poolID]
}

func (g *guarded) lock(ctx context.Context) error {
	select {
	case g.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// unlock drops a replica that a panic may have left half changed.
func (g *guarded) unlock(panicked bool) {
	if panicked {
		g.drop()
	}
	<-g.turn
}

// lendTo gives the replica for changes to a transaction that has the plan's lock, until it ends.
// So the only wait here is for a transaction that has just let go of that lock.
func (r *replicas) lendTo(ctx context.Context, tx *change.Tx) (*replica, error) {
	if r.changer.Load() != tx {
		if err := r.forChanges.lock(ctx); err != nil {
			return nil, err
		}
		r.changer.Store(tx)
		tx.AtEnd(func(panicked bool) {
			r.changer.Store(nil)
			r.forChanges.unlock(panicked)
		})
	}
	return &r.forChanges.replica, nil
}
