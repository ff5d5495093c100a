package fleet

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/fleetdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/auth"
)

// FindNode finds a node by its name, in any letter case.
func FindNode(ctx context.Context, q fleetdb.DBTX, name string) (id int64, properName string, err error) {
	name = strings.TrimSpace(name)
	if err := problem.CheckName("node", name); err != nil {
		return 0, "", err
	}
	node, err := fleetdb.New(q).NodeByName(ctx, name)
	if change.IsMissing(err) {
		err = problem.Field("node", "there is no node %q", name)
	}
	return node.ID, node.Name, err
}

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

func nodeFrom(row fleetdb.ListNodesRow) Node {
	n := row.Node
	return Node{
		ID: n.ID, Name: n.Name, EnrolledAt: n.EnrolledAt, HeardAt: n.HeardAt, Silent: n.Silent,
		AgentVersion: n.AgentVersion, GPUs: row.GPUs, Failed: row.Failed, Labels: n.Labels, Enforcing: n.Enforcing,
		ClockAhead: time.Duration(n.ClockAheadS) * time.Second, Retired: row.Retired,
		Driver: wire.Driver{
			State: wire.DriverState(n.DriverState), Message: n.DriverMessage,
			Version: n.DriverVersion, CUDA: VersionText(n.CUDAVersion),
		},
	}
}

func nodeSubject(name string) string { return "node/" + name }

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
