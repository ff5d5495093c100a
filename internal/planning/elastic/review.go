package elastic

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/elasticdb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/usage"
)

const cordonReason = "Drained, since its elastic pool wants fewer nodes"

// Review decides for every elastic pool. It goes on after an error, so that one pool's trouble is not every pool's.
func (e *Elastic) Review(ctx context.Context, actor access.Actor) error {
	if err := e.db.Check(ctx, actor, "elastic.review", actor.RequireAdmin()); err != nil {
		return err
	}
	pools, err := e.read(ctx, 0)
	errs := []error{err}
	for _, pool := range pools {
		errs = append(errs, e.review(ctx, actor, pool))
	}
	return errors.Join(errs...)
}

// review measures outside the plan's lock, so that trying nodes out delays no booking.
func (e *Elastic) review(ctx context.Context, actor access.Actor, pool Pool) error {
	plan, err := e.schedule.Preview(ctx, pool.ID)
	if err != nil {
		return err
	}
	demand, err := measure(ctx, e.db, pool, plan.Plan)
	if err != nil {
		return err
	}
	return e.db.Do(ctx, actor, "elastic.review", func(tx *change.Tx) error {
		r, err := open(ctx, tx, pool.ID)
		if r == nil {
			return err
		}
		goneBefore := tx.Now().Add(-fleet.SilentAfter)
		if goneBefore.Before(*e.listeningSince.Load()) {
			goneBefore = time.Time{}
		}
		return r.act(ctx, demand, goneBefore)
	})
}

// reviewNow follows a change of policy. Which nodes have gone, it leaves to the sweep.
func reviewNow(ctx context.Context, tx *change.Tx, poolID int64) error {
	r, err := open(ctx, tx, poolID)
	if r == nil {
		return err
	}
	plan, err := r.replan(ctx)
	if err != nil {
		return err
	}
	demand, err := measure(ctx, tx, r.Pool, plan)
	if err != nil {
		return err
	}
	return r.act(ctx, demand, time.Time{})
}

func measure(ctx context.Context, db elasticdb.DBTX, pool Pool, plan *planner.Plan) (Demand, error) {
	q := elasticdb.New(db)
	s := scene{plan: plan, nodes: pool.Nodes, waitingSince: map[planner.BookingID]planner.Time{}}
	like, err := q.Pattern(ctx, pool.ID)
	if err != nil && !change.IsMissing(err) {
		return Demand{}, fmt.Errorf("find the pool's newest node: %w", err)
	}
	s.pattern = planner.Node{Labels: like.Labels, CUDA: like.CUDAVersion, Enforcing: like.Enforcing, GPUs: make([]planner.GPU, like.GPUs)}
	waiting, err := q.WaitingSince(ctx, pool.ID)
	if err != nil {
		return Demand{}, fmt.Errorf("load the queue: %w", err)
	}
	for _, row := range waiting {
		s.waitingSince[planner.BookingID(row.ID)] = planner.At(row.CreatedAt)
	}
	refused, err := q.Refusals(ctx, pool.ID, plan.Now().UTC().Add(-pool.Policy.LeadTime))
	if err != nil {
		return Demand{}, fmt.Errorf("load refusals: %w", err)
	}
	for _, row := range refused {
		s.refused = append(s.refused, planner.Request{Team: planner.TeamID(row.TeamID), GPUs: row.GPUs})
	}
	return s.measure(pool.Policy), nil
}

// Remove takes a node that is offered for removal, so that it is not recalled while
// it is being stopped. It also takes one that is lost. Taking it again changes nothing.
func (e *Elastic) Remove(ctx context.Context, actor access.Actor, poolName, node string) error {
	return e.db.Do(ctx, actor, "elastic.remove", func(tx *change.Tx) error {
		r, err := openByName(ctx, tx, poolName)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(r.Nodes, func(n Node) bool { return strings.EqualFold(n.Name, node) })
		if i < 0 {
			return problem.New(problem.NotFound, "The pool %s has no node %.63q.", r.Name, node)
		}
		switch n := r.Nodes[i]; {
		case n.State == Leaving:
			return nil
		case n.State == Removable && n.empty(), n.Lost():
			if err := r.move(ctx, n, Leaving); err != nil {
				return err
			}
			return r.record(ctx, r.Wanted)
		default:
			return problem.New(problem.Conflict, "The node %s is not offered for removal: it is wanted, or not yet drained.", n.Name)
		}
	})
}

// round is a pool whose plan is locked, and what has been done to its nodes since.
type round struct {
	Pool
	tx    *change.Tx
	moves []Move
}

// open returns nil for a pool that is not elastic.
func open(ctx context.Context, tx *change.Tx, poolID int64) (*round, error) {
	if err := schedule.Lock(ctx, tx, poolID); err != nil {
		return nil, err
	}
	pools, err := loadPools(ctx, tx, poolID)
	if err != nil || len(pools) == 0 {
		return nil, err
	}
	if err := elasticdb.New(tx).DeleteLiftedDrains(ctx, poolID, tx.Now()); err != nil {
		return nil, fmt.Errorf("drop the drains that were lifted: %w", err)
	}
	r := &round{Pool: pools[0], tx: tx}
	if r.Nodes, err = loadNodes(ctx, tx, poolID, tx.Now()); err != nil {
		return nil, err
	}
	return r, nil
}

func openByName(ctx context.Context, tx *change.Tx, name string) (*round, error) {
	if err := tx.Actor.RequireAdmin(); err != nil {
		return nil, err
	}
	id, err := findPool(ctx, tx, name)
	if err != nil {
		return nil, err
	}
	r, err := open(ctx, tx, id)
	if r == nil && err == nil {
		err = notElastic(name)
	}
	return r, err
}

// replan brings the plan in line with the cordons, and the nodes in line with the plan.
func (r *round) replan(ctx context.Context) (*planner.Plan, error) {
	plan, err := schedule.Open(ctx, r.tx, r.ID)
	if err != nil {
		return nil, err
	}
	if err := plan.Save(ctx, r.tx); err != nil {
		return nil, err
	}
	r.Nodes, err = loadNodes(ctx, r.tx, r.ID, r.tx.Now())
	return plan.Plan, err
}

func (r *round) act(ctx context.Context, demand Demand, goneBefore time.Time) error {
	was := r.Standing
	r.Standing = r.Policy.decide(was, demand, r.Serving(), r.tx.Now())
	cordoned := slices.ContainsFunc(r.Nodes, func(n Node) bool { return n.State.cordoned() })
	if cordoned || r.Serving() > r.Wanted {
		if err := r.moveNodes(ctx, goneBefore); err != nil {
			return err
		}
	}
	standing, err := json.Marshal(r.Standing)
	if err != nil {
		return fmt.Errorf("encode how the pool stands: %w", err)
	}
	if err := elasticdb.New(r.tx).SaveStanding(ctx, r.ID, standing); err != nil {
		return fmt.Errorf("store how the pool stands: %w", err)
	}
	switch {
	case was.At.IsZero():
		return r.record(ctx, r.Serving())
	case was.Wanted != r.Wanted || len(r.moves) > 0:
		return r.record(ctx, was.Wanted)
	}
	return nil
}

// moveNodes plans again after each step that has moved a node, so that the next sees runs and promises as they are.
func (r *round) moveNodes(ctx context.Context, goneBefore time.Time) error {
	plan, err := r.replan(ctx)
	if err != nil {
		return err
	}
	step := func(nodes []Node, to func(Node) State) (err error) {
		moved := len(r.moves)
		for _, n := range nodes {
			if err := r.move(ctx, n, to(n)); err != nil {
				return err
			}
		}
		if len(r.moves) > moved {
			plan, err = r.replan(ctx)
		}
		return err
	}
	settle := func(n Node) State { return n.settled(goneBefore) }
	if err := step(r.Nodes, settle); err != nil {
		return err
	}
	if err := step(r.toRecall(plan), func(n Node) State {
		if n.State == Draining {
			// It is not on offer, so nobody is stopping it.
			return InService
		}
		return Recalled
	}); err != nil {
		return err
	}
	if err := step(r.toDrain(plan), func(Node) State { return Draining }); err != nil {
		return err
	}
	return step(r.Nodes, settle)
}

// move puts a node in a state, with the cordon that goes with it.
func (r *round) move(ctx context.Context, n Node, to State) (err error) {
	if to == n.State {
		return nil
	}
	if to == Retired {
		gpus, err := fleet.Retire(ctx, r.tx, n.ID, n.HeardAt)
		if err != nil || len(gpus) == 0 {
			return err
		}
	}
	if to.cordoned() != n.State.cordoned() {
		if n.cordonID, err = r.switchCordon(ctx, n); err != nil {
			return err
		}
	}
	if q := elasticdb.New(r.tx); to.cordoned() {
		err = q.PutDrain(ctx, elasticdb.PutDrainParams{NodeID: n.ID, PoolID: r.ID, CordonID: n.cordonID, State: string(to), Since: r.tx.Now()})
	} else {
		err = q.DeleteDrain(ctx, n.ID)
	}
	if err != nil {
		return fmt.Errorf("store the drain of %s: %w", n.Name, err)
	}
	r.moves = append(r.moves, Move{Node: n.Name, To: to})
	if i := slices.IndexFunc(r.Nodes, func(other Node) bool { return other.ID == n.ID }); i >= 0 {
		r.Nodes[i].State = to
	}
	return nil
}

// switchCordon lifts the node's cordon if it has one, and else adds one.
func (r *round) switchCordon(ctx context.Context, n Node) (cordonID int64, err error) {
	reach, err := fleet.Locate(ctx, r.tx, fleet.Target{Node: n.Name})
	if err != nil {
		return 0, err
	}
	dirty := usage.Marks{}
	for _, id := range reach.GPUIDs {
		dirty.Add(id, r.tx.Now())
	}
	if err := usage.MarkDirty(ctx, r.tx, dirty); err != nil {
		return 0, err
	}
	if n.cordonID == 0 {
		m, err := fleet.AddMaintenance(ctx, r.tx, reach, fleet.Maintenance{Kind: fleet.Cordon, Start: r.tx.Now(), Reason: cordonReason})
		return m.ID, err
	}
	m, err := fleet.FindMaintenance(ctx, r.tx, n.cordonID, r.tx.Now())
	if err != nil {
		return 0, err
	}
	return 0, fleet.EndMaintenance(ctx, r.tx, m)
}
