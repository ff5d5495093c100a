package fleet

import (
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/fleetdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// MaintenanceKind says what maintenance does to runs.
type MaintenanceKind string

const (
	// Cordon stops new starts from now until it is lifted, and ends nothing.
	Cordon MaintenanceKind = "cordon"
	// Window ends the runs on its GPUs, after notice.
	Window MaintenanceKind = "window"
)

// Target is what maintenance is on. Exactly one field is set.
type Target struct {
	Pool    string `json:"pool,omitempty"`
	Node    string `json:"node,omitempty"`
	GPUUUID string `json:"gpu_uuid,omitempty"`
}

// Maintenance is a cordon or a window.
type Maintenance struct {
	ID   int64           `json:"-"`
	Kind MaintenanceKind `json:"kind"`
	Target
	// On words the target, as in "GPU 3 of node a1".
	On string `json:"-"`
	// OnNode is the node, or that of the GPU; empty for a pool.
	OnNode string    `json:"-"`
	Start  time.Time `json:"start"`
	// End is nil for a cordon.
	End       *time.Time `json:"end"`
	Reason    string     `json:"reason"`
	CreatedBy string     `json:"-"`
}

// Reach is a Target that has been looked up.
type Reach struct {
	// PoolIDs are in order.
	PoolIDs, GPUIDs []int64
	// Held says that something runs on it.
	Held bool
	ids  fleetdb.InsertMaintenanceParams
}

// Locate finds the GPUs of a target.
func Locate(ctx context.Context, q fleetdb.DBTX, target Target) (Reach, error) {
	var r Reach
	var err error
	switch target {
	case Target{}:
		err = problem.Field("node", "is required, unless pool or gpu_uuid is given")
	case Target{Pool: target.Pool}:
		var pool Pool
		pool, err = FindPool(ctx, q, target.Pool)
		r.ids.PoolID = &pool.ID
	case Target{Node: target.Node}:
		r.ids.NodeID = new(int64)
		*r.ids.NodeID, _, err = FindNode(ctx, q, target.Node)
	case Target{GPUUUID: target.GPUUUID}:
		var gpu GPU
		gpu, err = FindGPU(ctx, q, target.GPUUUID)
		r.ids.GPUID = &gpu.ID
	default:
		err = problem.Field("node", "give only one of pool, node and gpu_uuid")
	}
	if err != nil {
		return r, err
	}
	gpus, err := fleetdb.New(q).TargetGPUs(ctx, r.ids.PoolID, r.ids.NodeID, r.ids.GPUID)
	for _, gpu := range gpus {
		if len(r.PoolIDs) == 0 || r.PoolIDs[len(r.PoolIDs)-1] != gpu.PoolID {
			r.PoolIDs = append(r.PoolIDs, gpu.PoolID)
		}
		r.GPUIDs, r.Held = append(r.GPUIDs, gpu.ID), r.Held || gpu.Held
	}
	return r, err
}

// AddMaintenance stores m on what r reaches. The caller holds the locks of its pools, and plans them again.
func AddMaintenance(ctx context.Context, tx *change.Tx, r Reach, m Maintenance) (Maintenance, error) {
	if err := tx.Actor.RequireAdmin(); err != nil {
		return m, err
	}
	row := r.ids
	row.Kind, row.StartsAt, row.EndsAt, row.Reason, row.CreatedBy = string(m.Kind), m.Start, planner.Forever.UTC(), m.Reason, tx.Actor.Name
	if m.End != nil {
		row.EndsAt = *m.End
	}
	id, err := fleetdb.New(tx).InsertMaintenance(ctx, row)
	if err != nil {
		return m, fmt.Errorf("store the maintenance: %w", err)
	}
	if m, err = FindMaintenance(ctx, tx, id, tx.Now()); err != nil {
		return m, err
	}
	return m, tx.Audit(ctx, change.Event{Subject: m.subject(), After: m})
}

// EndMaintenance lifts a cordon, ends a window, or calls one off. The caller plans its pools again.
func EndMaintenance(ctx context.Context, tx *change.Tx, m Maintenance) error {
	if err := tx.Actor.RequireAdmin(); err != nil {
		return err
	}
	if err := fleetdb.New(tx).EndMaintenance(ctx, tx.Now(), m.ID); err != nil {
		return fmt.Errorf("end the maintenance: %w", err)
	}
	return tx.Audit(ctx, change.Event{Subject: m.subject(), Before: m})
}

func (m Maintenance) subject() string { return fmt.Sprintf("maintenance/%d", m.ID) }

// FindMaintenance finds a cordon or window that is not over.
func FindMaintenance(ctx context.Context, q fleetdb.DBTX, id int64, now time.Time) (Maintenance, error) {
	found, err := listMaintenance(ctx, q, id, now)
	if err != nil {
		return Maintenance{}, err
	}
	if len(found) != 1 || id == 0 {
		return Maintenance{}, problem.New(problem.NotFound, "There is no cordon or window %d, or it is over.", id)
	}
	return found[0], nil
}

// Maintenance lists the cordons and windows that are not over, by start.
func (f *Fleet) Maintenance(ctx context.Context, actor access.Actor) ([]Maintenance, error) {
	if err := f.db.Check(ctx, actor, "maintenance.list", actor.RequireViewer()); err != nil {
		return nil, err
	}
	return listMaintenance(ctx, f.db, 0, f.db.Now())
}

func listMaintenance(ctx context.Context, q fleetdb.DBTX, id int64, now time.Time) ([]Maintenance, error) {
	rows, err := fleetdb.New(q).ListMaintenance(ctx, now, id)
	if err != nil {
		return nil, fmt.Errorf("list maintenance: %w", err)
	}
	list := make([]Maintenance, len(rows))
	for i, joined := range rows {
		row := joined.Maintenance
		m := Maintenance{ID: row.ID, Kind: MaintenanceKind(row.Kind), Start: row.StartsAt, Reason: row.Reason, CreatedBy: row.CreatedBy}
		if m.Kind == Window {
			m.End = &row.EndsAt
		}
		switch {
		case joined.Pool != nil:
			m.Pool, m.On = *joined.Pool, "pool "+*joined.Pool
		case joined.Node != nil:
			m.Node, m.OnNode, m.On = *joined.Node, *joined.Node, "node "+*joined.Node
		default:
			m.GPUUUID, m.OnNode, m.On = *joined.GPUUUID, *joined.GPUNode, fmt.Sprintf("GPU %d of node %s", *joined.GPUIndex, *joined.GPUNode)
		}
		list[i] = m
	}
	return list, nil
}
