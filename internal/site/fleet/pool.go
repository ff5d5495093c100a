package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/fleetdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/task"
)

// Pool is GPUs that can stand in for each other.
type Pool struct {
	ID   int64  `json:"-"`
	Name string `json:"name"`
	// Match is the pattern that a GPU's model must fit.
	Match string `json:"match"`
	// Labels are those that its node must have.
	Labels planner.Labels `json:"labels"`
	// StoppableOnly confines borrowing to where a run can really be stopped.
	StoppableOnly bool `json:"stoppable_only"`
	// WalkUp pools are shared without booking, metered, and never a finding.
	WalkUp bool `json:"walk_up"`
	// Automatic says that the pool made itself, and no admin has shaped it.
	Automatic bool `json:"-"`
	// DefaultQuota is nil for the whole pool.
	DefaultQuota *int `json:"default_quota"`
}

// Stock is a pool with what is installed in it.
type Stock struct {
	Pool
	GPUs   int
	Models []string
	// MemoryMiB is the least that any of its GPUs has; zero if unknown.
	MemoryMiB int64
}

// Pools lists the pools by name, but for those that made themselves and have no GPUs left.
func (f *Fleet) Pools(ctx context.Context, actor access.Actor) ([]Stock, error) {
	if err := f.db.Check(ctx, actor, "pool.list", actor.RequireViewer()); err != nil {
		return nil, err
	}
	return ListPools(ctx, f.db)
}

// ListPools is Pools for features that have checked the actor themselves.
func ListPools(ctx context.Context, q fleetdb.DBTX) ([]Stock, error) {
	rows, err := fleetdb.New(q).ListPools(ctx)
	if err != nil {
		return nil, fmt.Errorf("list pools: %w", err)
	}
	var pools []Stock
	for _, row := range rows {
		if row.GPUs > 0 || !row.Pool.Automatic {
			pools = append(pools, Stock{Pool: poolFrom(row.Pool), GPUs: row.GPUs, Models: row.Models, MemoryMiB: row.MemoryMiB})
		}
	}
	return pools, nil
}

// FindPool finds a pool by its name, in any letter case.
func FindPool(ctx context.Context, q fleetdb.DBTX, name string) (Pool, error) {
	if name = strings.TrimSpace(name); name == "" {
		return Pool{}, problem.Field("pool", "is required")
	}
	if err := problem.CheckText("pool", name); err != nil {
		return Pool{}, err
	}
	row, err := fleetdb.New(q).PoolByName(ctx, name)
	if !change.IsMissing(err) {
		return poolFrom(row), err
	}
	pools, err := ListPools(ctx, q)
	if err != nil {
		return Pool{}, err
	}
	if len(pools) == 0 {
		return Pool{}, problem.Field("pool", "there is no pool %q; pools appear when a node reports its GPUs", name)
	}
	const shown = 8
	var names []string
	for _, pool := range pools[:min(len(pools), shown)] {
		names = append(names, pool.Name)
	}
	return Pool{}, problem.Field("pool", "there is no pool %q; try %s", name, strings.Join(names, ", "))
}

func poolFrom(row fleetdb.Pool) Pool {
	return Pool{
		ID: row.ID, Name: row.Name, Match: row.MatchModel, Labels: row.MatchLabels, Automatic: row.Automatic,
		DefaultQuota: row.DefaultQuota, StoppableOnly: row.StoppableOnly, WalkUp: row.WalkUp,
	}
}

// PoolInput names a pool and what shall change in it. Nil leaves a value alone.
type PoolInput struct {
	Name  string
	Match *string
	// Labels count only together with Match.
	Labels                planner.Labels
	DefaultQuota          *int
	StoppableOnly, WalkUp *bool
	// WholePool removes the default quota.
	WholePool bool
}

// PutPool creates or updates a pool. A new one takes over a pool that made
// itself for a model that it matches, bookings and all. Call Rehome afterwards.
func PutPool(ctx context.Context, tx *change.Tx, in PoolInput) (Pool, change.Outcome, error) {
	if err := checkPool(tx.Actor, in); err != nil {
		return Pool{}, change.Unchanged, err
	}
	if err := tx.Lock(ctx, change.LockPools); err != nil {
		return Pool{}, change.Unchanged, err
	}
	before, outcome, err := findOrMakePool(ctx, tx, in)
	if err != nil {
		return Pool{}, change.Unchanged, err
	}
	after := before
	if outcome == change.Created {
		after.Name = in.Name
	}
	if in.Match != nil {
		after.Match, after.Automatic, after.Labels = *in.Match, false, planner.Labels{}
		maps.Copy(after.Labels, in.Labels)
	}
	after.DefaultQuota, after.StoppableOnly = cmp.Or(in.DefaultQuota, before.DefaultQuota), *cmp.Or(in.StoppableOnly, &before.StoppableOnly)
	after.WalkUp = *cmp.Or(in.WalkUp, &before.WalkUp)
	if in.WholePool {
		after.DefaultQuota = nil
	}
	if reflect.DeepEqual(after, before) && outcome != change.Created {
		return after, change.Unchanged, nil
	}
	if err := fleetdb.New(tx).UpdatePool(ctx, after.row()); err != nil {
		return Pool{}, change.Unchanged, fmt.Errorf("store the pool: %w", err)
	}
	if err := tx.Enqueue(ctx, task.Replan{PoolID: after.ID}, time.Time{}); err != nil {
		return Pool{}, change.Unchanged, err
	}
	event := change.Event{Action: "pool.put", Subject: "pool/" + after.Name, After: after}
	// A new pool has a before only if it takes over one that made itself.
	if outcome != change.Created || before.Automatic {
		event.Before = before
	}
	return after, outcome, tx.Audit(ctx, event)
}

func checkPool(actor access.Actor, in PoolInput) error {
	if err := actor.RequireAdmin(); err != nil {
		return err
	}
	if err := problem.CheckName("name", in.Name); err != nil {
		return err
	}
	if in.DefaultQuota != nil {
		if in.WholePool {
			return problem.Field("default_quota", "cannot be given together with whole_pool")
		}
		if err := problem.CheckCount("default_quota", *in.DefaultQuota, 0); err != nil {
			return err
		}
	}
	if in.Match == nil {
		return nil
	}
	if *in.Match == "" {
		return problem.Field("match", `needs a model, such as "*H100*"`)
	}
	return cmp.Or(problem.CheckText("match", *in.Match), CheckLabels("match", in.Labels))
}

func findOrMakePool(ctx context.Context, tx *change.Tx, in PoolInput) (Pool, change.Outcome, error) {
	q := fleetdb.New(tx)
	rows, err := q.PoolRows(ctx)
	if err != nil {
		return Pool{}, change.Unchanged, fmt.Errorf("list pools: %w", err)
	}
	if i := slices.IndexFunc(rows, func(row fleetdb.Pool) bool { return strings.EqualFold(row.Name, in.Name) }); i >= 0 {
		return poolFrom(rows[i]), change.Updated, nil
	}
	if in.Match == nil {
		return Pool{}, change.Unchanged, problem.Field("match", `a new pool needs one, such as {model: "*H100*"}`)
	}
	// A pool that asks for labels splits a model's GPUs, and leaves the rest where they are.
	var row fleetdb.Pool
	if len(in.Labels) == 0 {
		row, err = poolToAdopt(ctx, q, rows, *in.Match)
	}
	if err == nil && row.ID == 0 {
		row, err = q.InsertPool(ctx, in.Name, *in.Match, false)
	}
	return poolFrom(row), change.Created, err
}

// poolToAdopt picks, among the pools that made themselves for a model that fits
// the pattern, one with bookings, since the others' GPUs are free to move. It
// returns the zero Pool if none fits.
func poolToAdopt(ctx context.Context, q *fleetdb.Queries, pools []fleetdb.Pool, pattern string) (fleetdb.Pool, error) {
	gpus, err := q.GPUHomes(ctx)
	if err != nil {
		return fleetdb.Pool{}, fmt.Errorf("list GPUs: %w", err)
	}
	var first fleetdb.Pool
	for _, pool := range pools {
		if !pool.Automatic || !matches(pattern, pool.MatchModel) || bestPool(pools, pool.MatchModel, nil).ID != pool.ID {
			continue
		}
		if slices.ContainsFunc(gpus, func(gpu fleetdb.GPUHomesRow) bool { return gpu.PoolID == pool.ID && gpu.BookingID != 0 }) {
			return pool, nil
		}
		if first.ID == 0 {
			first = pool
		}
	}
	return first, nil
}

func (p Pool) row() fleetdb.UpdatePoolParams {
	return fleetdb.UpdatePoolParams{
		ID: p.ID, Name: p.Name, MatchModel: p.Match, Automatic: p.Automatic, DefaultQuota: p.DefaultQuota,
		MatchLabels: p.Labels, StoppableOnly: p.StoppableOnly, WalkUp: p.WalkUp,
	}
}
