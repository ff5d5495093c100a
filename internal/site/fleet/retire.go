package fleet

import (
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/fleetdb"
)

// Retire takes all of a node's GPUs out of the fleet as of its last report, unless
// that came after heardAt. It returns those that it took. The caller holds the
// locks of their pools, and has seen that they have no run and no promise.
func Retire(ctx context.Context, tx *change.Tx, nodeID int64, heardAt time.Time) (gpuIDs []int64, err error) {
	if err := tx.Actor.RequireAdmin(); err != nil {
		return nil, err
	}
	q := fleetdb.New(tx)
	node, err := q.LockNode(ctx, nodeID)
	if err != nil {
		return nil, fmt.Errorf("lock the node: %w", err)
	}
	if node.HeardAt != nil && node.HeardAt.After(heardAt) {
		return nil, nil
	}
	if gpuIDs, err = q.RetireGPUs(ctx, heardAt, nodeID); err != nil {
		return nil, fmt.Errorf("retire the node's GPUs: %w", err)
	}
	if err := q.ClearSilent(ctx, nodeID); err != nil {
		return nil, fmt.Errorf("retire the node: %w", err)
	}
	return gpuIDs, tx.Audit(ctx, change.Event{Action: "node.retire", Subject: nodeSubject(node.Name)})
}
