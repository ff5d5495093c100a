package insight

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/historydb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

// Verdict is how a booking has used its GPUs so far.
type Verdict struct {
	// Times are longest first.
	Times []StateTime
	// Remarks is empty with too little evidence.
	Remarks []Remark
}

// StateTime is the GPU-seconds of one state and cause.
type StateTime struct {
	State   span.State
	Cause   span.Cause
	Seconds int64
}

// Verdict judges a booking. Like its states, it is for anyone signed in.
func (i *Insight) Verdict(ctx context.Context, actor access.Actor, bookingID int64) (Verdict, error) {
	if err := i.db.Check(ctx, actor, "history.read", actor.RequireViewer()); err != nil {
		return Verdict{}, err
	}
	size, err := i.bookingSize(ctx, bookingID)
	if err != nil {
		return Verdict{}, err
	}
	rows, err := historydb.New(i.db).BookingTimes(ctx, bookingID)
	if err != nil {
		return Verdict{}, fmt.Errorf("add up the booking's spans: %w", err)
	}
	if len(rows) == 0 {
		return Verdict{}, nil
	}
	times, gpus := addUp(rows)
	e := Evidence{Booked: size.GPUs, GPUs: gpus}
	if err := i.addReadings(ctx, &e, bookingID); err != nil {
		return Verdict{}, err
	}
	pools, err := fleet.ListPools(ctx, i.db)
	for _, pool := range pools {
		if pool.ID == size.PoolID {
			e.Pool = pool
		} else if !pool.WalkUp {
			e.Pools = append(e.Pools, pool)
		}
	}
	return Verdict{Times: times, Remarks: Judge(e)}, err
}

func addUp(rows []historydb.BookingTimesRow) (times []StateTime, gpus []GPUTime) {
	byGPU, byCause := map[int64]GPUTime{}, map[StateTime]int64{}
	for _, row := range rows {
		key := StateTime{State: span.State(row.State), Cause: span.Cause(row.Cause)}
		byCause[key] += row.Seconds
		gpu, known := byGPU[row.GPUID]
		if !known {
			gpu.Idle = map[span.Cause]int64{}
		}
		if key.State == span.Busy {
			gpu.Busy += row.Seconds
		}
		if key.State == span.Idle {
			gpu.Idle[key.Cause] += row.Seconds
		}
		byGPU[row.GPUID] = gpu
	}
	for key, seconds := range byCause {
		times = append(times, StateTime{key.State, key.Cause, seconds})
	}
	slices.SortFunc(times, func(a, b StateTime) int {
		return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), cmp.Compare(a.State, b.State), cmp.Compare(a.Cause, b.Cause))
	})
	return times, slices.Collect(maps.Values(byGPU))
}

// addReadings reads all of a booking's runs as one step.
func (i *Insight) addReadings(ctx context.Context, e *Evidence, bookingID int64) error {
	stays, err := i.stays(ctx, Subject{BookingID: bookingID})
	if err != nil {
		return err
	}
	during := extent(stays, i.db.Now())
	whole := []Point{{At: during.From}}
	err = i.readGPUs(ctx, stays, whole, during.To.Sub(during.From)+time.Second)
	e.Utilization, e.IOWaitPercent, e.PeakMiB = whole[0].Utilization, whole[0].IOWaitPercent, whole[0].MemoryUsedMiB
	return err
}
