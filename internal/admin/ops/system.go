package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/opsdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/planning/whatif"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

const (
	// MostFailedJobs bounds the failures that System lists.
	MostFailedJobs = 50
	// backlogAfter is far longer than any job waits for a portal that works.
	backlogAfter = time.Minute
)

// System is how the portal itself is doing. In each list, what is in trouble comes first.
type System struct {
	Sweeps     []SweepStatus
	Queues     []Queue
	FailedJobs []FailedJob
	Versions   []AgentVersion
	// Silent has the nodes that have stopped reporting, or never began.
	Silent          []fleet.Node
	Nodes           int
	FailingChannels []FailingChannel
	DatabaseBytes   int64
	Tables          []Table
}

// Queue is one of River's queues.
type Queue struct {
	opsdb.Queue
	// Behind says that a job has waited for over a minute.
	Behind bool
}

type (
	// FailedJob is the jobs of one kind and arguments that have failed.
	FailedJob = opsdb.FailedJob
	// FailingChannel is a channel whose last delivery failed. Without a person or a team it is the organisation's.
	FailingChannel = opsdb.FailingChannelsRow
	// Table is a table's size.
	Table = opsdb.Table
)

// AgentVersion is the nodes that run one version of the agent, which is empty if they have not said.
type AgentVersion struct {
	Version string
	Nodes   []string
}

// Troubled reports whether a sweep needs looking at.
func (s SweepStatus) Troubled() bool { return s.Stalled || s.Failure != "" }

// System reports on the portal, for admins and auditors.
func (o *Ops) System(ctx context.Context, actor access.Actor) (System, error) {
	if err := o.db.Check(ctx, actor, "system.read", actor.RequireOverseer()); err != nil {
		return System{}, err
	}
	var s System
	var errs [7]error
	var queues []opsdb.Queue
	var nodes []fleet.Node
	q := opsdb.New(o.db)
	s.Sweeps, errs[0] = o.SweepStatuses(ctx, actor)
	queues, errs[1] = q.Queues(ctx)
	s.FailedJobs, errs[2] = q.FailedJobs(ctx, MostFailedJobs)
	nodes, errs[3] = fleet.New(o.db).Nodes(ctx, actor)
	s.FailingChannels, errs[4] = q.FailingChannels(ctx)
	s.DatabaseBytes, errs[5] = q.DatabaseBytes(ctx)
	s.Tables, errs[6] = q.Tables(ctx)
	if err := errors.Join(errs[:]...); err != nil {
		return System{}, fmt.Errorf("look at the system: %w", err)
	}
	s.Sweeps = troubledFirst(s.Sweeps, SweepStatus.Troubled)
	s.Queues = troubledFirst(o.judge(queues), func(q Queue) bool { return q.Behind })
	nodes = slices.DeleteFunc(nodes, func(n fleet.Node) bool { return n.Retired })
	s.Nodes, s.Versions = len(nodes), versionsOf(nodes)
	s.Silent = slices.DeleteFunc(nodes, func(n fleet.Node) bool { return !n.Silent && n.HeardAt != nil })
	return s, nil
}

// judge says of each queue whether it is behind.
func (o *Ops) judge(queues []opsdb.Queue) (judged []Queue) {
	for _, queue := range queues {
		patience := backlogAfter
		if queue.Name == whatif.Queue && queue.Running > 0 {
			patience = whatif.MostUnfinished * whatif.Longest // They take turns.
		}
		judged = append(judged, Queue{queue, queue.WaitingSince != nil && o.db.Now().Sub(*queue.WaitingSince) > patience})
	}
	return judged
}

func troubledFirst[T any](all []T, troubled func(T) bool) []T {
	var first, rest []T
	for _, one := range all {
		if troubled(one) {
			first = append(first, one)
		} else {
			rest = append(rest, one)
		}
	}
	return append(first, rest...)
}

// versionsOf has the rarest version first: its nodes are the ones that an upgrade has missed, or begun with.
func versionsOf(nodes []fleet.Node) []AgentVersion {
	names := map[string][]string{}
	for _, node := range nodes {
		names[node.AgentVersion] = append(names[node.AgentVersion], node.Name)
	}
	var versions []AgentVersion
	for version, nodes := range names {
		versions = append(versions, AgentVersion{version, nodes})
	}
	slices.SortFunc(versions, func(a, b AgentVersion) int {
		return cmp.Or(cmp.Compare(len(a.Nodes), len(b.Nodes)), cmp.Compare(a.Version, b.Version))
	})
	return versions
}
