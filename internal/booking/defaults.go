package booking

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// firstDuration is proposed to someone who has never booked.
const firstDuration = 4 * time.Hour

// Defaults are what someone most likely wants of their next booking.
type Defaults struct {
	// Team, Project and Duration are those of their last one. Team is empty if they have none.
	Team, Project, Duration string
	// DataNodes are the nodes that they have said their data is on.
	DataNodes []string
}

// Defaults proposes nothing that the actor could not book: no team that they
// have left, and no duration that the default class forbids.
func (b *Bookings) Defaults(ctx context.Context, actor access.Actor) (d Defaults, err error) {
	if err := b.db.Check(ctx, actor, "booking.read", actor.RequireViewer()); err != nil {
		return d, err
	}
	q := bookingdb.New(b.db)
	last, err := q.LastBooking(ctx, actor.ID)
	switch {
	case err != nil && !change.IsMissing(err):
		return d, fmt.Errorf("load the last booking: %w", err)
	case err == nil && actor.In(last.TeamID):
		d.Team, d.Project = last.Team, last.Project
	case len(actor.Teams) > 0:
		d.Team = actor.Teams[0].Team
	}
	class, err := policy.FindClass(ctx, b.db, policy.DefaultClass)
	if err != nil {
		return d, err
	}
	duration := firstDuration
	if last.DurationS != nil {
		duration = time.Duration(*last.DurationS) * time.Second
	}
	if class.Longest > 0 {
		duration = min(duration, class.Longest)
	}
	d.Duration = period.FormatDuration(duration)
	if d.DataNodes, err = q.DataNodes(ctx, actor.ID); err != nil {
		return d, fmt.Errorf("load the data nodes: %w", err)
	}
	return d, nil
}

// SetDataNodes remembers the nodes that the actor's data is on, or with none forgets them.
func (b *Bookings) SetDataNodes(ctx context.Context, actor access.Actor, names []string) (now []string, err error) {
	err = b.db.Do(ctx, actor, "principal.set_data_nodes", func(tx *change.Tx) error {
		if !actor.IsPrincipal() {
			return problem.New(problem.Forbidden, "Only a person or a service account has data nodes.")
		}
		ids, err := findDataNodes(ctx, tx, names)
		if err != nil {
			return err
		}
		q := bookingdb.New(tx)
		was, err := q.DataNodes(ctx, actor.ID)
		if err == nil {
			err = q.SetDataNodes(ctx, actor.ID, ids)
		}
		if err == nil {
			now, err = q.DataNodes(ctx, actor.ID)
		}
		if err != nil {
			return fmt.Errorf("store the data nodes: %w", err)
		}
		if slices.Equal(was, now) {
			return nil
		}
		return tx.Audit(ctx, change.Event{Subject: org.PrincipalSubject(actor.ID), Before: was, After: now})
	})
	return now, err
}

// findDataNodes is never nil.
func findDataNodes(ctx context.Context, q bookingdb.DBTX, names []string) ([]int64, error) {
	if len(names) > maxNamed {
		return nil, problem.Field("data_nodes", "may name at most %d", maxNamed)
	}
	ids := make([]int64, len(names))
	for i, name := range names {
		var err error
		if ids[i], _, err = fleet.FindNode(ctx, q, name); err != nil {
			return nil, problem.About("data_nodes", err)
		}
	}
	return ids, nil
}

// nearData is those of a request's data nodes that bind it: the ones with GPUs
// in its pool, unless it names nodes or GPUs itself.
func nearData(ctx context.Context, q bookingdb.DBTX, in Input, pool fleet.Pool) (names []string, nodeIDs []planner.NodeID, err error) {
	ids, err := findDataNodes(ctx, q, in.DataNodes)
	if err != nil || len(ids) == 0 || len(in.Nodes)+len(in.GPUUUIDs) > 0 {
		return nil, nil, err
	}
	rows, err := bookingdb.New(q).NodesInPool(ctx, ids, pool.ID)
	if err != nil {
		return nil, nil, fmt.Errorf("find the data nodes in the pool: %w", err)
	}
	for _, row := range rows {
		names, nodeIDs = append(names, row.Name), append(nodeIDs, planner.NodeID(row.ID))
	}
	return names, nodeIDs, nil
}

// keptNearData reports whether r may run only where its owner's data is.
func (r request) keptNearData() bool { return len(r.Nodes) == 0 && len(r.wish.Nodes) > 0 }
