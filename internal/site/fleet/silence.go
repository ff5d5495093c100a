package fleet

import (
	"context"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/fleetdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/task"
)

// SilentAfter is how long a node may go without a report before it gets no new starts.
const SilentAfter = 2 * time.Minute

// silentInCrowd replaces SilentAfter while the portal turns calls away. Anyone can cause that, so it has a limit.
const silentInCrowd = 15 * time.Minute

// ListenAnew gives every node the whole of SilentAfter from now, since the portal could not hear them before.
func (f *Fleet) ListenAnew() { f.listeningSince.Store(new(f.db.Now())) }

// NoteShed says that an agent's call was turned away, and so a node may go unheard through no fault of its own.
func (f *Fleet) NoteShed() { f.shedAt.Store(new(f.db.Now())) }

// MarkSilent withdraws the nodes that have stopped reporting. Their next report brings them back.
func (f *Fleet) MarkSilent(ctx context.Context, actor access.Actor) error {
	return f.db.Do(ctx, actor, "node.silent", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		heardBefore := tx.Now().Add(-SilentAfter)
		if shed := f.shedAt.Load(); shed != nil && shed.After(heardBefore) {
			heardBefore = tx.Now().Add(-silentInCrowd)
		}
		if heardBefore.Before(*f.listeningSince.Load()) {
			return nil
		}
		names, err := fleetdb.New(tx).MarkSilent(ctx, heardBefore)
		if err != nil || len(names) == 0 {
			return err
		}
		for _, name := range names {
			if err := tx.Audit(ctx, change.Event{Subject: nodeSubject(name)}); err != nil {
				return err
			}
		}
		return tx.Enqueue(ctx, task.Replan{}, time.Time{})
	})
}
