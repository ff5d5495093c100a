package span

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/spandb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/usage"
)

// GPU is a GPU as it is now.
type GPU struct {
	ID, PoolID              int64
	UUID, Node, Pool, Model string
	Index                   int
	Health                  wire.Health
	Fault                   string
	State                   State
	// Cordoned says that it gets no new starts, even if a run goes on.
	Cordoned bool
	// A nil reading is unknown.
	MemoryMiB, MemoryUsedMiB *int64
	Utilization              *float32
	// Holder is nil if nobody holds it.
	Holder *Holder
	// Processes are shown only to admins and to the holder's team.
	Processes []wire.Process
}

// Holder is the booking that holds a GPU.
type Holder struct {
	BookingID, TeamID        int64
	BookingName, Owner, Team string
	// Until is nil if the run has no end.
	Until    *time.Time
	Borrowed bool
}

// Now lists GPUs in physical order, each in the state of its newest reading.
func (s *Spans) Now(ctx context.Context, actor access.Actor, where Where) ([]GPU, error) {
	poolID, node, err := s.lookUp(ctx, actor, where)
	if err != nil {
		return nil, err
	}
	return s.now(ctx, actor, poolID, node, 0)
}

// HeldBy is Now for the GPUs that a booking holds.
func (s *Spans) HeldBy(ctx context.Context, actor access.Actor, bookingID int64) ([]GPU, error) {
	if _, _, err := s.lookUp(ctx, actor, Where{}); err != nil {
		return nil, err
	}
	return s.now(ctx, actor, 0, "", bookingID)
}

func (s *Spans) now(ctx context.Context, actor access.Actor, poolID int64, node string, bookingID int64) ([]GPU, error) {
	if err := s.schedule.CatchUp(ctx); err != nil {
		return nil, err
	}
	settings, err := org.LoadSettings(ctx, s.db)
	if err != nil {
		return nil, err
	}
	rows, err := spandb.New(s.db).GPUsNow(ctx, poolID, node, bookingID)
	if err != nil {
		return nil, fmt.Errorf("list GPUs: %w", err)
	}
	ids := make([]int64, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
	}
	latest, err := usage.Latest(ctx, s.db, ids, s.db.Now().Add(-fleet.SilentAfter))
	if err != nil {
		return nil, err
	}
	now := s.db.Now()
	work, err := loadMaintenance(ctx, spandb.New(s.db), ids, now)
	if err != nil {
		return nil, err
	}
	gpus := make([]GPU, len(rows))
	for i, row := range rows {
		gpus[i] = gpuFrom(row)
		gpu := &gpus[i]
		m := moment{held: gpu.Holder != nil, workingPercent: settings.WorkingPercent}
		if reading, fresh := latest[row.ID]; fresh && !row.Silent {
			m.reading, gpu.Utilization, gpu.MemoryUsedMiB = &reading, reading.Utilization, reading.MemoryUsedMiB
			if actor.Admin || gpu.Holder != nil && actor.In(gpu.Holder.TeamID) {
				gpu.Processes = slices.DeleteFunc(slices.Clone(reading.Processes), func(p wire.Process) bool { return !isUsers(p) })
			}
		} else if gpu.Health == wire.HealthFailed {
			m.reading = &usage.Reading{Failed: true}
		}
		evidence{maintenance: work[row.ID]}.underMaintenance(&m, now, now)
		gpu.State, gpu.Cordoned = m.state(), m.cordoned
	}
	return gpus, nil
}

func gpuFrom(row spandb.GPUsNowRow) GPU {
	gpu := GPU{
		ID: row.ID, PoolID: row.PoolID, UUID: row.UUID, Node: row.Node, Pool: row.Pool, Model: row.Model, Index: row.Index,
		Health: wire.Health(row.Health), Fault: row.Fault, MemoryMiB: row.MemoryMiB,
	}
	if row.BookingID != nil {
		gpu.Holder = &Holder{
			BookingID: *row.BookingID, TeamID: *row.TeamID, BookingName: *row.BookingName, Owner: *row.Owner, Team: *row.Team,
			Until: schedule.TimeOrNil(planner.At(*row.EndsAt)), Borrowed: *row.Borrowed,
		}
	}
	return gpu
}
