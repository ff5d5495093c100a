package elastic

import (
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/elasticdb"
)

// A node whose label KeepLabel has the value KeepValue is never drained. Owned nodes want it.
const KeepLabel, KeepValue = "elastic", "keep"

// State is where a node stands on its way through an elastic pool.
type State string

const (
	InService State = "in_service"
	// OutOfService nodes are silent, broken or under an admin's maintenance. They do not count.
	OutOfService State = "out_of_service"
	// Draining nodes are cordoned, and something still runs on them.
	Draining State = "draining"
	// Removable nodes are cordoned, with no run, no promise and no user's process.
	Removable State = "removable"
	// Recalled nodes are wanted again. They may have been stopped meanwhile, so they stay cordoned until they report.
	Recalled State = "recalled"
	// Leaving nodes have been taken by the autoscaler, and are never recalled.
	Leaving State = "leaving"
	// Retired nodes have left the pool.
	Retired State = "retired"
)

func (s State) cordoned() bool {
	return s == Draining || s == Removable || s == Recalled || s == Leaving
}

// Node is a node of an elastic pool.
type Node struct {
	ID    int64
	Name  string
	State State
	// Since is when a cordoned node came into its state.
	Since, HeardAt time.Time
	GPUs, Held     int
	// Promised says that a booking which has not started has a promise on it.
	Promised bool
	// Processes says that a user has a process on one of its GPUs.
	Processes bool
	// Kept says that it is never drained: by its label, or since it serves another pool too.
	Kept bool

	silent, broken bool
	cordonID       int64
}

func (n Node) empty() bool { return n.Held == 0 && !n.Promised && !n.Processes }

// Lost reports whether the node went silent without a drain, and can be retired with no harm to a booking.
func (n Node) Lost() bool {
	return n.State == OutOfService && n.silent && n.Held == 0 && !n.Promised && !n.Kept
}

func loadNodes(ctx context.Context, q elasticdb.DBTX, poolID int64, now time.Time) ([]Node, error) {
	rows, err := elasticdb.New(q).Nodes(ctx, now, poolID)
	if err != nil {
		return nil, fmt.Errorf("list the pool's nodes: %w", err)
	}
	nodes := make([]Node, len(rows))
	for i, row := range rows {
		n := Node{
			ID: row.ID, Name: row.Name, State: InService, HeardAt: row.HeardAt, GPUs: row.GPUs, Held: row.Held, Promised: row.Promised,
			Processes: row.Processes, Kept: row.Shared || row.Labels[KeepLabel] == KeepValue,
			silent: row.Silent, broken: row.OutOfService, cordonID: change.ID(row.CordonID),
		}
		if row.State != nil {
			n.State, n.Since = State(*row.State), *row.Since
		} else if row.OutOfService {
			n.State = OutOfService
		}
		nodes[i] = n
	}
	return nodes, nil
}
