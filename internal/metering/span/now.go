package span

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/spandb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/usage"
)

// GPU is a GPU as it is now.
type GPU struct {
	ID, PoolID, NodeID      int64
	UUID, Node, Pool, Model string
	Index                   int
	Health                  wire.Health
	Fault                   string
	State                   State
	Cause                   Cause
	// Cordoned says that it gets no new starts, even if a run goes on.
	Cordoned, WalkUp bool
	// SharedMemory says that its memory is the host's own.
	SharedMemory bool
	// ComputeCapability is empty if it is unknown, and ParentUUID for any but a MIG slice.
	ComputeCapability, ParentUUID string
	// Read is the interval of its newest reading; empty if there is none that is fresh.
	Read period.Interval
	// A nil reading is unknown.
	MemoryMiB, MemoryUsedMiB                      *int64
	Utilization, SMActivity, PowerW, TemperatureC *float32
	// Holder is nil if nobody holds it.
	Holder *Holder
	// Processes are shown to admins and to the holder's team; anyone else sees only their own.
	Processes []Process
}

// Holder is the booking that holds a GPU.
type Holder struct {
	BookingID, TeamID, OwnerID, ClassID int64
	BookingName, Owner, Team            string
	Since                               time.Time
	// Until is nil if the run has no end.
	Until *time.Time
	// Noticed says that the run will be stopped at Until, and that its holder has been told.
	Borrowed, Noticed bool
}

// Now lists GPUs in physical order, each in the state of its newest reading.
func (s *Spans) Now(ctx context.Context, actor access.Actor, where Where) ([]GPU, error) {
	poolID, node, err := s.lookUp(ctx, actor, where)
	if err != nil {
		return nil, err
	}
	return s.seenBy(ctx, actor, Selection{PoolID: poolID, Node: node})
}

// HeldBy is Now for the GPUs that a booking holds.
func (s *Spans) HeldBy(ctx context.Context, actor access.Actor, bookingID int64) ([]GPU, error) {
	if _, _, err := s.lookUp(ctx, actor, Where{}); err != nil {
		return nil, err
	}
	if err := s.schedule.CatchUp(ctx); err != nil {
		return nil, err
	}
	// Naming its nodes spares a look at every GPU's holder.
	nodes, err := spandb.New(s.db).NodesHeldBy(ctx, bookingID)
	if err != nil || len(nodes) == 0 {
		return nil, err
	}
	return s.seenBy(ctx, actor, Selection{BookingID: bookingID, NodeIDs: nodes})
}

func (s *Spans) seenBy(ctx context.Context, actor access.Actor, which Selection) ([]GPU, error) {
	if err := s.schedule.CatchUp(ctx); err != nil {
		return nil, err
	}
	gpus, err := Look(ctx, s.db, s.db.Now(), which)
	for i := range gpus {
		if gpu := &gpus[i]; !actor.Oversees() && (gpu.Holder == nil || !actor.In(gpu.Holder.TeamID)) {
			gpu.Processes = slices.DeleteFunc(gpu.Processes, func(p Process) bool { return p.Owner.ID != actor.ID })
		}
	}
	return gpus, err
}

// Selection picks GPUs. A zero field picks all.
type Selection struct {
	PoolID, BookingID int64
	// Node is in lower case.
	Node    string
	NodeIDs []int64
}

// Look is Now with all processes, for features that have checked the actor, and
// caught the plans up, themselves.
func Look(ctx context.Context, db spandb.DBTX, now time.Time, which Selection) ([]GPU, error) {
	rows, err := spandb.New(db).GPUsNow(ctx, spandb.GPUsNowParams{PoolID: which.PoolID, Node: which.Node, BookingID: which.BookingID, NodeIDs: which.NodeIDs})
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	marks := usage.Marks{}
	var heard []int64
	for _, row := range rows {
		if marks[row.ID] = now; !row.Silent {
			heard = append(heard, row.ID)
		}
	}
	latest, err := usage.Latest(ctx, db, heard, now.Add(-fleet.SilentAfter))
	if err != nil {
		return nil, err
	}
	readings := make(map[int64][]usage.Reading, len(latest))
	for id, reading := range latest {
		readings[id] = []usage.Reading{reading}
	}
	settings, err := org.LoadSettings(ctx, db)
	if err != nil {
		return nil, err
	}
	dossier, err := loadDossier(ctx, db, marks, readings, settings)
	if err != nil {
		return nil, fmt.Errorf("look at the GPUs: %w", err)
	}
	gpus := make([]GPU, len(rows))
	for i, row := range rows {
		gpus[i] = gpuFrom(row)
		gpus[i].judge(dossier.on(row.ID, row.PoolID, row.WalkUp), now)
	}
	return gpus, nil
}

// judge takes the newest reading to hold still.
func (gpu *GPU) judge(e evidence, now time.Time) {
	piece := usage.Piece{Interval: period.Interval{From: now, To: now}}
	if len(e.readings) > 0 {
		r := &e.readings[0]
		piece.Reading, gpu.Read = r, period.Interval{From: r.From, To: r.To}
		gpu.Utilization, gpu.SMActivity, gpu.MemoryUsedMiB, gpu.PowerW, gpu.TemperatureC = r.Utilization, r.SMActivity, r.MemoryUsedMiB, r.PowerW, r.TemperatureC
	} else if gpu.Health == wire.HealthFailed {
		piece.Reading = &usage.Reading{Failed: true, Fault: gpu.Fault}
	}
	m, _ := e.momentAt(now, piece)
	v := m.judge()
	gpu.State, gpu.Cause, gpu.Cordoned, gpu.Processes = v.State, v.Cause, m.cordoned, m.processes
}

func gpuFrom(row spandb.GPUsNowRow) GPU {
	gpu := GPU{
		ID: row.ID, PoolID: row.PoolID, NodeID: row.NodeID, UUID: row.UUID, Node: row.Node, Pool: row.Pool, Model: row.Model, Index: row.Index,
		Health: wire.Health(row.Health), Fault: row.Fault, MemoryMiB: row.MemoryMiB, SharedMemory: row.SharedMemory, WalkUp: row.WalkUp,
		ComputeCapability: fleet.VersionText(row.ComputeCapability), ParentUUID: row.ParentUUID,
	}
	if row.BookingID != nil {
		gpu.Holder = &Holder{
			BookingID: *row.BookingID, TeamID: *row.TeamID, OwnerID: *row.OwnerID, ClassID: *row.ClassID,
			BookingName: *row.BookingName, Owner: *row.Owner, Team: *row.Team,
			Since: *row.StartsAt, Until: schedule.TimeOrNil(planner.At(*row.EndsAt)), Borrowed: *row.Borrowed, Noticed: *row.Noticed,
		}
	}
	return gpu
}

// OnNodes is Now for some nodes. A pool of zero stands for all.
func (s *Spans) OnNodes(ctx context.Context, actor access.Actor, nodeIDs []int64, poolID int64) ([]GPU, error) {
	if _, _, err := s.lookUp(ctx, actor, Where{}); err != nil || len(nodeIDs) == 0 {
		return nil, err
	}
	return s.seenBy(ctx, actor, Selection{PoolID: poolID, NodeIDs: nodeIDs})
}

// Page is up to limit of Now's GPUs, from an offset on. If there are more, next is where they begin.
func (s *Spans) Page(ctx context.Context, actor access.Actor, where Where, offset int64, limit int) (gpus []GPU, next int64, err error) {
	poolID, node, err := s.lookUp(ctx, actor, where)
	if err != nil {
		return nil, 0, err
	}
	rows, err := spandb.New(s.db).PageOfGPUs(ctx, spandb.PageOfGPUsParams{PoolID: poolID, Node: node, RowOffset: offset, RowLimit: int64(limit) + 1})
	if err != nil {
		return nil, 0, fmt.Errorf("list GPUs: %w", err)
	}
	if len(rows) > limit {
		rows, next = rows[:limit], offset+int64(limit)
	}
	wanted, nodeIDs := map[int64]bool{}, make([]int64, len(rows))
	for i, row := range rows {
		wanted[row.ID], nodeIDs[i] = true, row.NodeID
	}
	gpus, err = s.OnNodes(ctx, actor, slices.Compact(nodeIDs), poolID)
	return slices.DeleteFunc(gpus, func(gpu GPU) bool { return !wanted[gpu.ID] }), next, err
}
