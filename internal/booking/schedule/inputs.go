package schedule

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/scheduledb"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// inputs are the fleet and the policy that a plan is made with. Their slices are replaced, never changed.
type inputs struct {
	pool     planner.Pool
	settings org.Settings
	bans     policy.Bans
	classes  []policy.Class
	// troubled says that some GPU is out of service.
	troubled bool
	// They hold from loadedAt until a ban or a cordon expires.
	loadedAt time.Time
	expires  planner.Time
}

// loadInputs loads them for a plan that goes from plannedAt to now.
func loadInputs(ctx context.Context, db scheduledb.DBTX, poolID int64, plannedAt planner.Time, now time.Time) (in inputs, err error) {
	in = inputs{loadedAt: now, expires: planner.Forever}
	if in.settings, err = org.LoadSettings(ctx, db); err != nil {
		return in, err
	}
	if in.classes, err = policy.ListClasses(ctx, db); err != nil {
		return in, err
	}
	if in.bans, err = policy.ListBans(ctx, db, now); err != nil {
		return in, err
	}
	for _, ban := range in.bans {
		in.expires = min(in.expires, planner.At(ban.Until))
	}
	rules, err := scheduledb.New(db).PoolRules(ctx, poolID)
	if err != nil {
		return in, fmt.Errorf("load the pool: %w", err)
	}
	in.pool.Rules = planner.Rules{
		Notice: Seconds(in.settings.Notice), HalfLife: Seconds(in.settings.HalfLife),
		WaitingPromises: in.settings.WaitingPromises, StoppableOnly: rules.StoppableOnly,
	}
	cordoned, err := in.loadMaintenance(ctx, db, poolID, plannedAt)
	if err != nil {
		return in, err
	}
	if in.pool.Nodes, err = in.loadNodes(ctx, db, poolID, cordoned); err != nil {
		return in, err
	}
	if in.pool.Teams, err = in.loadTeams(ctx, db, poolID, rules.DefaultQuota); err != nil {
		return in, err
	}
	err = in.reloadBorrowing(ctx, db, poolID)
	return in, err
}

// loadMaintenance adds the windows to the pool, and returns the GPUs that are cordoned.
func (in *inputs) loadMaintenance(ctx context.Context, db scheduledb.DBTX, poolID int64, plannedAt planner.Time) (map[int64]bool, error) {
	maintenance, err := scheduledb.New(db).PoolMaintenance(ctx, poolID, plannedAt.UTC())
	if err != nil {
		return nil, fmt.Errorf("load maintenance: %w", err)
	}
	cordoned := map[int64]bool{}
	for _, m := range maintenance {
		end := planner.At(m.EndsAt)
		if fleet.MaintenanceKind(m.Kind) == fleet.Window {
			in.pool.Windows = append(in.pool.Windows, planner.Window{GPUs: IDs[planner.GPUID](m.GPUIDs), Start: planner.At(m.StartsAt), End: end})
		} else if m.EndsAt.After(in.loadedAt) {
			in.expires = min(in.expires, end)
			for _, id := range m.GPUIDs {
				cordoned[id] = true
			}
		}
	}
	return cordoned, nil
}

func (in *inputs) loadNodes(ctx context.Context, db scheduledb.DBTX, poolID int64, cordoned map[int64]bool) ([]planner.Node, error) {
	q := scheduledb.New(db)
	gpus, err := q.PoolGPUs(ctx, poolID)
	if err != nil {
		return nil, fmt.Errorf("load GPUs: %w", err)
	}
	rows, err := q.PoolNodes(ctx, poolID)
	if err != nil {
		return nil, fmt.Errorf("load nodes: %w", err)
	}
	hosts := make(map[int64]scheduledb.PoolNodesRow, len(rows))
	for _, row := range rows {
		hosts[row.ID] = row
	}
	names := make(map[planner.GPUID]fleet.Users, len(gpus))
	for _, gpu := range gpus {
		names[planner.GPUID(gpu.ID)] = fleet.Users(gpu.Users)
	}
	users, err := identify(ctx, db, names)
	if err != nil {
		return nil, err
	}
	var nodes []planner.Node
	for _, gpu := range gpus {
		if id := planner.NodeID(gpu.NodeID); len(nodes) == 0 || nodes[len(nodes)-1].ID != id {
			host := hosts[gpu.NodeID]
			nodes = append(nodes, planner.Node{ID: id, Labels: host.Labels, CUDA: host.CUDAVersion, Enforcing: host.Enforcing})
		}
		node := &nodes[len(nodes)-1]
		id := planner.GPUID(gpu.ID)
		node.GPUs = append(node.GPUs, planner.GPU{ID: id, Outage: outageOf(gpu, cordoned[gpu.ID]), Island: gpu.NVLinkGroup, Users: users[id]})
		in.troubled = in.troubled || gpu.Failed || gpu.Silent
	}
	return nodes, nil
}

// identify turns the Unix names on each GPU into people.
func identify(ctx context.Context, db scheduledb.DBTX, names map[planner.GPUID]fleet.Users) (map[planner.GPUID][]planner.PersonID, error) {
	var all []string
	for _, users := range names {
		all = append(all, users.Names()...)
	}
	slices.Sort(all)
	owners, err := org.Owners(ctx, db, slices.Compact(all))
	people := make(map[planner.GPUID][]planner.PersonID, len(names))
	for id, users := range names {
		people[id] = nil
		for _, name := range users.Names() {
			people[id] = append(people[id], planner.PersonID(owners[name].ID))
		}
	}
	return people, err
}

func (in *inputs) reloadUsers(ctx context.Context, db scheduledb.DBTX, gpuIDs []int64) error {
	if len(gpuIDs) == 0 {
		return nil
	}
	rows, err := scheduledb.New(db).GPUUsers(ctx, gpuIDs)
	if err != nil {
		return fmt.Errorf("load the GPUs' users: %w", err)
	}
	names, changed := map[planner.GPUID]fleet.Users{}, map[planner.NodeID]bool{}
	for _, row := range rows {
		names[planner.GPUID(row.ID)], changed[planner.NodeID(row.NodeID)] = fleet.Users(row.Users), true
	}
	users, err := identify(ctx, db, names)
	if err != nil {
		return err
	}
	nodes := slices.Clone(in.pool.Nodes)
	for i, node := range nodes {
		if !changed[node.ID] {
			continue
		}
		nodes[i].GPUs = slices.Clone(node.GPUs)
		for j, gpu := range node.GPUs {
			if now, found := users[gpu.ID]; found {
				nodes[i].GPUs[j].Users = now
			}
		}
	}
	in.pool.Nodes = nodes
	return nil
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

func (in *inputs) loadTeams(ctx context.Context, db scheduledb.DBTX, poolID int64, defaultQuota *int) ([]planner.Team, error) {
	rows, err := scheduledb.New(db).Teams(ctx)
	if err != nil {
		return nil, fmt.Errorf("load teams: %w", err)
	}
	quotas, err := policy.ListQuotas(ctx, db, poolID)
	if err != nil {
		return nil, err
	}
	caps, err := policy.ListPersonCaps(ctx, db, poolID)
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
			BorrowLimit: *cmp.Or(quota.BorrowLimit, unlimited), PersonCap: *cmp.Or(caps.Of(row.ID, poolID), new(0)),
		}
		for _, boost := range quota.Boosts {
			during := boost.In(in.settings.Zone)
			teams[i].Boosts = append(teams[i].Boosts, planner.Boost{GPUs: boost.GPUs, Start: planner.At(during.From), End: planner.At(during.To)})
		}
	}
	return teams, nil
}

func (in *inputs) reloadBorrowing(ctx context.Context, db scheduledb.DBTX, poolID int64) error {
	rows, err := scheduledb.New(db).Borrowing(ctx, poolID)
	if err != nil {
		return fmt.Errorf("load fair share: %w", err)
	}
	borrowing := make(map[planner.TeamID]planner.Borrowing, len(rows))
	for _, row := range rows {
		borrowing[planner.TeamID(row.TeamID)] = planner.Borrowing{GPUSeconds: row.GPUSeconds, At: planner.At(row.At)}
	}
	in.pool.Teams = slices.Clone(in.pool.Teams)
	for i, team := range in.pool.Teams {
		in.pool.Teams[i].Borrowing = borrowing[team.ID]
	}
	return nil
}
