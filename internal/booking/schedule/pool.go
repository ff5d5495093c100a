package schedule

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/berth-gpu/berth/db/scheduledb"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// loadPool loads the fleet and the policy for a plan that goes from plannedAt to now.
func (p *Plan) loadPool(ctx context.Context, db scheduledb.DBTX, plannedAt, now planner.Time) (pool planner.Pool, err error) {
	q := scheduledb.New(db)
	if p.Settings, err = org.LoadSettings(ctx, db); err != nil {
		return pool, err
	}
	rules, err := q.PoolRules(ctx, p.poolID)
	if err != nil {
		return pool, fmt.Errorf("load the pool: %w", err)
	}
	pool.Rules = planner.Rules{
		Notice: Seconds(p.Settings.Notice), HalfLife: Seconds(p.Settings.HalfLife),
		WaitingPromises: p.Settings.WaitingPromises, StoppableOnly: rules.StoppableOnly,
	}
	maintenance, err := q.PoolMaintenance(ctx, p.poolID, plannedAt.UTC())
	if err != nil {
		return pool, fmt.Errorf("load maintenance: %w", err)
	}
	cordoned := map[int64]bool{}
	for _, m := range maintenance {
		if fleet.MaintenanceKind(m.Kind) == fleet.Window {
			pool.Windows = append(pool.Windows, planner.Window{GPUs: IDs[planner.GPUID](m.GPUIDs), Start: planner.At(m.StartsAt), End: planner.At(m.EndsAt)})
			continue
		}
		for _, id := range m.GPUIDs {
			cordoned[id] = cordoned[id] || planner.At(m.EndsAt) > max(now, plannedAt)
		}
	}
	if pool.Nodes, err = p.loadNodes(ctx, db, cordoned); err != nil {
		return pool, err
	}
	pool.Teams, err = p.loadTeams(ctx, db, rules.DefaultQuota)
	return pool, err
}

func (p *Plan) loadNodes(ctx context.Context, db scheduledb.DBTX, cordoned map[int64]bool) ([]planner.Node, error) {
	q := scheduledb.New(db)
	gpus, err := q.PoolGPUs(ctx, p.poolID)
	if err != nil {
		return nil, fmt.Errorf("load GPUs: %w", err)
	}
	rows, err := q.PoolNodes(ctx, p.poolID)
	if err != nil {
		return nil, fmt.Errorf("load nodes: %w", err)
	}
	hosts := make(map[int64]scheduledb.PoolNodesRow, len(rows))
	for _, row := range rows {
		hosts[row.ID] = row
	}
	var names []string
	for _, gpu := range gpus {
		names = append(names, fleet.Users(gpu.Users).Names()...)
	}
	owners, err := org.Owners(ctx, db, names)
	if err != nil {
		return nil, err
	}
	var nodes []planner.Node
	for _, gpu := range gpus {
		if id := planner.NodeID(gpu.NodeID); len(nodes) == 0 || nodes[len(nodes)-1].ID != id {
			host := hosts[gpu.NodeID]
			nodes = append(nodes, planner.Node{ID: id, Labels: host.Labels, CUDA: fleet.CUDANumber(host.CUDAVersion), Enforcing: host.Enforcing})
		}
		node := &nodes[len(nodes)-1]
		planned := planner.GPU{ID: planner.GPUID(gpu.ID), Outage: outageOf(gpu, cordoned[gpu.ID]), Island: gpu.NVLinkGroup}
		for _, name := range fleet.Users(gpu.Users).Names() {
			planned.Users = append(planned.Users, planner.PersonID(owners[name].ID))
		}
		node.GPUs = append(node.GPUs, planned)
		p.troubled = p.troubled || gpu.Failed || gpu.Silent
	}
	return nodes, nil
}

func outageOf(gpu scheduledb.PoolGPUsRow, cordoned bool) planner.Outage {
	switch {
	case gpu.Retired:
		return planner.Retired
	case gpu.Failed:
		return planner.Failed
	case cordoned:
		return planner.Cordoned
	case gpu.Silent:
		return planner.Silent
	}
	return planner.InService
}

func (p *Plan) loadTeams(ctx context.Context, db scheduledb.DBTX, defaultQuota *int) ([]planner.Team, error) {
	rows, err := scheduledb.New(db).PoolTeams(ctx, p.poolID)
	if err != nil {
		return nil, fmt.Errorf("load teams: %w", err)
	}
	quotas, err := policy.ListQuotas(ctx, db, p.poolID)
	if err != nil {
		return nil, err
	}
	caps, err := policy.ListPersonCaps(ctx, db, p.poolID)
	if err != nil {
		return nil, err
	}
	unlimited := new(planner.Unlimited)
	teams := make([]planner.Team, len(rows))
	for i, row := range rows {
		quota := policy.Quota{GPUs: *cmp.Or(defaultQuota, unlimited)}
		if j := slices.IndexFunc(quotas, func(q policy.TeamQuota) bool { return q.TeamID == row.ID }); j >= 0 {
			quota = quotas[j].Quota
		}
		teams[i] = planner.Team{
			ID: planner.TeamID(row.ID), Quota: quota.GPUs, Weight: row.Weight,
			BorrowLimit: *cmp.Or(quota.BorrowLimit, unlimited), PersonCap: *cmp.Or(caps.Of(row.ID, p.poolID), new(0)),
			Borrowing: planner.Borrowing{GPUSeconds: row.BorrowedSeconds, At: planner.At(row.BorrowedAt)},
		}
		for _, boost := range quota.Boosts {
			during := boost.In(p.Settings.Zone)
			teams[i].Boosts = append(teams[i].Boosts, planner.Boost{GPUs: boost.GPUs, Start: planner.At(during.From), End: planner.At(during.To)})
		}
	}
	return teams, nil
}
