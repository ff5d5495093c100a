package elastic

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/elasticdb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

// The times of a policy that gives none.
const (
	DefaultLeadTime = "10m"
	DefaultCoolDown = "30m"
)

const (
	mostNodes = 10000
	longest   = 7 * 24 * time.Hour
)

// Policy is the bounds within which a pool grows and shrinks.
type Policy struct {
	Min, Max int
	// Reserve is how many nodes stand ready beyond those that are needed.
	Reserve int
	// LeadTime is how long a new node takes from being wanted to its first report.
	LeadTime time.Duration
	// CoolDown is how long fewer nodes must have been enough before fewer are wanted.
	CoolDown time.Duration
}

// Input is a Policy as people write it.
type Input struct {
	Min      int    `json:"min_nodes"`
	Max      int    `json:"max_nodes"`
	Reserve  int    `json:"warm_reserve"`
	LeadTime string `json:"lead_time"`
	CoolDown string `json:"cool_down"`
}

// Input is what would set p.
func (p Policy) Input() Input {
	return Input{p.Min, p.Max, p.Reserve, period.FormatDuration(p.LeadTime), period.FormatDuration(p.CoolDown)}
}

func (p Policy) bound(nodes int) int { return min(max(nodes, p.Min), p.Max) }

func (in Input) parse() (Policy, error) {
	switch {
	case in.Min < 0:
		return Policy{}, problem.Field("min_nodes", "must not be negative")
	case in.Max < 1 || in.Max > mostNodes:
		return Policy{}, problem.Field("max_nodes", "must be from 1 to %d", mostNodes)
	case in.Max < in.Min:
		return Policy{}, problem.Field("max_nodes", "must be at least the minimum, %d", in.Min)
	case in.Reserve < 0 || in.Reserve > in.Max:
		return Policy{}, problem.Field("warm_reserve", "must be from 0 to the maximum, %d", in.Max)
	}
	lead, leadErr := parseTime("lead_time", in.LeadTime, DefaultLeadTime)
	cool, coolErr := parseTime("cool_down", in.CoolDown, DefaultCoolDown)
	return Policy{in.Min, in.Max, in.Reserve, lead, cool}, cmp.Or(leadErr, coolErr)
}

func parseTime(field, text, usual string) (time.Duration, error) {
	d, err := period.ParseDuration(cmp.Or(strings.TrimSpace(text), usual))
	switch {
	case err != nil:
		return 0, problem.Field(field, "%v", err)
	case d < time.Minute || d > longest:
		return 0, problem.Field(field, "must be from a minute to seven days")
	}
	return d, nil
}

// Set makes a pool elastic, or changes its policy, and decides for it at once.
func (e *Elastic) Set(ctx context.Context, actor access.Actor, poolName string, in Input) (Pool, error) {
	if err := e.db.Do(ctx, actor, "elastic.set", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		_, err := Put(ctx, tx, poolName, in)
		return err
	}); err != nil {
		return Pool{}, err
	}
	return e.Pool(ctx, actor, poolName)
}

// Put is Set within a transaction.
func Put(ctx context.Context, tx *change.Tx, poolName string, in Input) (change.Outcome, error) {
	if err := tx.Actor.RequireAdmin(); err != nil {
		return change.Unchanged, err
	}
	pool, err := fleet.FindPool(ctx, tx, poolName)
	if err != nil {
		return change.Unchanged, err
	}
	if pool.WalkUp {
		return change.Unchanged, problem.Field("pool", "%s is a walk-up pool, which has no queue to go by", pool.Name)
	}
	policy, err := in.parse()
	if err != nil {
		return change.Unchanged, err
	}
	if err := schedule.Lock(ctx, tx, pool.ID); err != nil {
		return change.Unchanged, err
	}
	old, err := PolicyOf(ctx, tx, pool.ID)
	if err != nil || old != nil && *old == policy {
		return change.Unchanged, err
	}
	outcome, event := change.Created, change.Event{Action: "elastic.set", Subject: subject(pool.Name), After: policy.Input()}
	if old != nil {
		outcome, event.Before = change.Updated, old.Input()
	}
	if err := elasticdb.New(tx).PutPool(ctx, elasticdb.PutPoolParams{
		PoolID: pool.ID, MinNodes: policy.Min, MaxNodes: policy.Max, WarmReserve: policy.Reserve,
		LeadTimeS: int64(policy.LeadTime / time.Second), CoolDownS: int64(policy.CoolDown / time.Second),
	}); err != nil {
		return change.Unchanged, fmt.Errorf("store the elastic policy: %w", err)
	}
	if err := tx.Audit(ctx, event); err != nil {
		return change.Unchanged, err
	}
	return outcome, reviewNow(ctx, tx, pool.ID)
}

// PolicyOf is nil for a pool that is not elastic.
func PolicyOf(ctx context.Context, q elasticdb.DBTX, poolID int64) (*Policy, error) {
	pools, err := loadPools(ctx, q, poolID)
	if err != nil || len(pools) == 0 {
		return nil, err
	}
	return &pools[0].Policy, nil
}

// Stop makes a pool an ordinary one again, and undoes its drains.
func (e *Elastic) Stop(ctx context.Context, actor access.Actor, poolName string) error {
	return e.db.Do(ctx, actor, "elastic.stop", func(tx *change.Tx) error {
		r, err := openByName(ctx, tx, poolName)
		if err != nil {
			return err
		}
		for _, n := range r.Nodes {
			if n.State == Leaving {
				return problem.New(problem.Conflict, "The node %s is being removed. Wait until it has gone, or lift its cordon.", n.Name)
			}
			if n.State.cordoned() {
				if err := r.move(ctx, n, InService); err != nil {
					return err
				}
			}
		}
		if err := elasticdb.New(tx).DeletePool(ctx, r.ID); err != nil {
			return fmt.Errorf("drop the elastic policy: %w", err)
		}
		if _, err := r.replan(ctx); err != nil {
			return err
		}
		return tx.Audit(ctx, change.Event{Subject: subject(r.Name), Before: r.Policy.Input()})
	})
}

func subject(pool string) string { return "pool/" + pool }
