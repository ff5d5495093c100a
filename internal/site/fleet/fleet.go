// Package fleet knows the nodes, their GPUs, and the pools that those form.
package fleet

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/fleetdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/task"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/auth"
)

// SilentAfter is how long a node may go without a report before it gets no new starts.
const SilentAfter = 2 * time.Minute

// silentInCrowd replaces SilentAfter while the portal turns calls away. Anyone can cause that, so it has a limit.
const silentInCrowd = 15 * time.Minute

// Fleet has the operations on nodes and pools.
type Fleet struct {
	db *change.DB
	// listeningSince keeps the portal's own downtime from being taken for the nodes' silence.
	listeningSince atomic.Pointer[time.Time]
	shedAt         atomic.Pointer[time.Time]
}

// New starts to listen for nodes.
func New(db *change.DB) *Fleet {
	f := &Fleet{db: db}
	f.ListenAnew()
	return f
}

// ListenAnew gives every node the whole of SilentAfter from now, since the portal could not hear them before.
func (f *Fleet) ListenAnew() { f.listeningSince.Store(new(f.db.Now())) }

// NoteShed says that an agent's call was turned away, and so a node may go unheard through no fault of its own.
func (f *Fleet) NoteShed() { f.shedAt.Store(new(f.db.Now())) }

// Node is a host with an agent.
type Node struct {
	ID         int64
	Name       string
	EnrolledAt time.Time
	// HeardAt is nil until the first report.
	HeardAt      *time.Time
	Silent       bool
	AgentVersion string
	Driver       wire.Driver
	GPUs, Failed int
	Labels       planner.Labels
	// Enforcing says that its agent can stop a run.
	Enforcing bool
	// ClockAhead is negative if its clock is behind, and zero if it is about right.
	ClockAhead time.Duration
	// Retired says that it has been removed from an elastic pool. A report brings it back.
	Retired bool
}

// Enroll gives the bearer of a join token the token of the named node. A node
// that enrols again keeps its GPUs and history, and its old token stops working.
func (f *Fleet) Enroll(ctx context.Context, actor access.Actor, name string) (token string, err error) {
	err = f.db.Do(ctx, actor, "node.enroll", func(tx *change.Tx) error {
		if err := actor.RequireKind(access.JoinToken); err != nil {
			return err
		}
		if err := problem.CheckName("node", name); err != nil {
			return err
		}
		id, err := fleetdb.New(tx).EnrollNode(ctx, name, tx.Now())
		if err != nil {
			return fmt.Errorf("store the node: %w", err)
		}
		if token, err = auth.Enroll(ctx, tx, id); err != nil {
			return err
		}
		return tx.Audit(ctx, change.Event{Subject: nodeSubject(name)})
	})
	return token, err
}

// Nodes lists all nodes by name.
func (f *Fleet) Nodes(ctx context.Context, actor access.Actor) ([]Node, error) {
	if err := f.db.Check(ctx, actor, "node.list", actor.RequireViewer()); err != nil {
		return nil, err
	}
	rows, err := fleetdb.New(f.db).ListNodes(ctx)
	if err != nil {
		return nil, fmt.Errorf("list nodes: %w", err)
	}
	nodes := make([]Node, len(rows))
	for i, row := range rows {
		nodes[i] = nodeFrom(row)
	}
	return nodes, nil
}

// Node finds a node by its name, in any letter case.
func (f *Fleet) Node(ctx context.Context, actor access.Actor, name string) (Node, error) {
	if err := f.db.Check(ctx, actor, "node.list", actor.RequireViewer()); err != nil {
		return Node{}, err
	}
	missing := problem.New(problem.NotFound, "There is no node %.64q.", name)
	if problem.CheckName("node", name) != nil {
		return Node{}, missing
	}
	switch row, err := fleetdb.New(f.db).OneNode(ctx, name); {
	case change.IsMissing(err):
		return Node{}, missing
	case err != nil:
		return Node{}, fmt.Errorf("load a node: %w", err)
	default:
		return nodeFrom(fleetdb.ListNodesRow(row)), nil
	}
}

// NodeNames is Nodes for a list to choose from.
func (f *Fleet) NodeNames(ctx context.Context, actor access.Actor) ([]string, error) {
	if err := f.db.Check(ctx, actor, "node.list", actor.RequireViewer()); err != nil {
		return nil, err
	}
	names, err := fleetdb.New(f.db).NodeNames(ctx)
	if err != nil {
		return nil, fmt.Errorf("list nodes: %w", err)
	}
	return names, nil
}

func nodeFrom(row fleetdb.ListNodesRow) Node {
	n := row.Node
	return Node{
		ID: n.ID, Name: n.Name, EnrolledAt: n.EnrolledAt, HeardAt: n.HeardAt, Silent: n.Silent,
		AgentVersion: n.AgentVersion, GPUs: row.GPUs, Failed: row.Failed, Labels: n.Labels, Enforcing: n.Enforcing,
		ClockAhead: time.Duration(n.ClockAheadS) * time.Second, Retired: row.Retired,
		Driver: wire.Driver{
			State: wire.DriverState(n.DriverState), Message: n.DriverMessage,
			Version: n.DriverVersion, CUDA: n.CUDAVersion,
		},
	}
}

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

// NoteClock records how far a node's clock is off, from the time at which it says that it sent a call.
func (f *Fleet) NoteClock(ctx context.Context, node access.Actor, sentAt time.Time) error {
	if err := f.db.Check(ctx, node, "node.report", node.RequireKind(access.Node)); err != nil {
		return err
	}
	return fleetdb.New(f.db).NoteClock(ctx, node.ID, clockAhead(sentAt, f.db.Now()))
}

// clockAhead is in seconds.
func clockAhead(sentAt, now time.Time) int64 {
	// Less than this is a slow call, and the rounding keeps the row from changing with every one.
	const tolerance = 10 * time.Second
	return int64(sentAt.Sub(now).Truncate(tolerance) / time.Second)
}

func nodeSubject(name string) string { return "node/" + name }
