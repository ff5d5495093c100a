// Package elastic works out how many nodes a pool wants, for the site's own
// autoscaler, and drains those that it can do without. It starts and stops none.
package elastic

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/elasticdb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

// Path is the portal's page about elastic pools.
const Path = "/planning/elastic"

// Elastic has the operations on elastic pools.
type Elastic struct {
	db       *change.DB
	schedule *schedule.Schedule
	// listeningSince keeps the portal's own downtime from being taken for a node's removal.
	listeningSince atomic.Pointer[time.Time]
}

// New makes an Elastic.
func New(db *change.DB) *Elastic {
	e := &Elastic{db: db, schedule: schedule.New(db)}
	e.ListenAnew()
	return e
}

// ListenAnew takes no node for removed until it has had its time to report again.
func (e *Elastic) ListenAnew() { e.listeningSince.Store(new(e.db.Now())) }

// Pool is an elastic pool as it stands.
type Pool struct {
	ID     int64
	Name   string
	Policy Policy
	Standing
	// Nodes has the newest first.
	Nodes []Node
}

// Named lists the pool's nodes that are in a state.
func (p Pool) Named(state State) []string {
	names := []string{}
	for _, n := range p.Nodes {
		if n.State == state {
			names = append(names, n.Name)
		}
	}
	return names
}

// Serving counts the nodes that are in service, or about to be again. It is the number to hold against Wanted.
func (p Pool) Serving() int { return len(p.Named(InService)) + len(p.Named(Recalled)) }

// Pools lists the elastic pools by name. Anyone may, so that an autoscaler can read them as a service account.
func (e *Elastic) Pools(ctx context.Context, actor access.Actor) (pools []Pool, err error) {
	if err := e.db.Check(ctx, actor, "elastic.list", actor.RequireViewer()); err != nil {
		return nil, err
	}
	return e.read(ctx, 0)
}

// Pool returns one elastic pool.
func (e *Elastic) Pool(ctx context.Context, actor access.Actor, name string) (Pool, error) {
	if err := e.db.Check(ctx, actor, "elastic.read", actor.RequireViewer()); err != nil {
		return Pool{}, err
	}
	id, err := findPool(ctx, e.db, name)
	if err != nil {
		return Pool{}, err
	}
	pools, err := e.read(ctx, id)
	if err != nil {
		return Pool{}, err
	}
	if len(pools) == 0 {
		return Pool{}, notElastic(name)
	}
	return pools[0], nil
}

func (e *Elastic) read(ctx context.Context, poolID int64) (pools []Pool, err error) {
	err = e.db.Snapshot(ctx, func(tx pgx.Tx) error {
		pools, err = loadPools(ctx, tx, poolID)
		for i := 0; i < len(pools) && err == nil; i++ {
			pools[i].Nodes, err = loadNodes(ctx, tx, pools[i].ID, e.db.Now())
		}
		return err
	})
	return pools, err
}

func findPool(ctx context.Context, q elasticdb.DBTX, name string) (int64, error) {
	pool, err := fleet.FindPool(ctx, q, name)
	if problem.Is(err, problem.Invalid) {
		err = notElastic(name)
	}
	return pool.ID, err
}

func notElastic(name string) error {
	return problem.New(problem.NotFound, "There is no elastic pool %.63q.", name)
}

// loadPools loads one pool, or with zero all, without their nodes.
func loadPools(ctx context.Context, q elasticdb.DBTX, poolID int64) ([]Pool, error) {
	rows, err := elasticdb.New(q).Pools(ctx, poolID)
	if err != nil {
		return nil, fmt.Errorf("list the elastic pools: %w", err)
	}
	pools := make([]Pool, len(rows))
	for i, joined := range rows {
		row := joined.ElasticPool
		pools[i] = Pool{ID: row.PoolID, Name: joined.Name, Policy: Policy{
			Min: row.MinNodes, Max: row.MaxNodes, Reserve: row.WarmReserve,
			LeadTime: time.Duration(row.LeadTimeS) * time.Second, CoolDown: time.Duration(row.CoolDownS) * time.Second,
		}}
		if row.Standing == nil {
			continue
		}
		if err := json.Unmarshal(row.Standing, &pools[i].Standing); err != nil {
			return nil, fmt.Errorf("read how %s stands: %w", joined.Name, err)
		}
	}
	return pools, nil
}
