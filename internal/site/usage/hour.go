package usage

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/usagedb"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// MarkHours has the hours that readings touch summed again. The caller holds
// LockSpans, as SumHour's does, so that no mark is removed unseen.
func MarkHours(ctx context.Context, tx *change.Tx, readings map[int64][]Reading) error {
	var gpus []int64
	var hours []time.Time
	for gpu, list := range readings {
		var marked time.Time
		for _, r := range list {
			for hour := r.From.Truncate(time.Hour); hour.Before(r.To); hour = hour.Add(time.Hour) {
				if hour.After(marked) {
					gpus, hours, marked = append(gpus, gpu), append(hours, hour), hour
				}
			}
		}
	}
	if err := usagedb.New(tx).MarkHours(ctx, gpus, hours); err != nil {
		return fmt.Errorf("mark hours: %w", err)
	}
	return nil
}

// DirtyHour is some GPUs whose sums for an hour are out of date.
type DirtyHour struct {
	Hour   time.Time
	GPUIDs []int64
}

// DirtyHours lists them, oldest first, in batches that fit one transaction.
func DirtyHours(ctx context.Context, q usagedb.DBTX) ([]DirtyHour, error) {
	const batch = 128
	rows, err := usagedb.New(q).DirtyHours(ctx)
	if err != nil {
		return nil, fmt.Errorf("list dirty hours: %w", err)
	}
	var hours []DirtyHour
	for _, row := range rows {
		for ids := range slices.Chunk(row.GPUIDs, batch) {
			hours = append(hours, DirtyHour{row.Hour, ids})
		}
	}
	return hours, nil
}

// hourSum is a row of the table of hours.
type hourSum struct {
	GPUID         int64     `json:"gpu_id"`
	Hour          time.Time `json:"hour"`
	Seconds       int64     `json:"seconds"`
	Utilization   *float64  `json:"utilization"`
	SMActivity    *float64  `json:"sm_activity"`
	IOWaitPercent *float64  `json:"iowait_percent"`
	EnergyJ       *float64  `json:"energy_j"`
	TemperatureC  *float32  `json:"temperature_c"`
	MemoryUsedMiB *int64    `json:"memory_used_mib"`
}

// SumHour works out an hour's sums from its readings, counting each second once.
func SumHour(ctx context.Context, tx *change.Tx, dirty DirtyHour) error {
	q := usagedb.New(tx)
	during := period.Interval{From: dirty.Hour, To: dirty.Hour.Add(time.Hour)}
	if err := q.UnmarkHour(ctx, dirty.Hour, dirty.GPUIDs); err != nil {
		return fmt.Errorf("unmark an hour: %w", err)
	}
	rows, err := q.ReadingsOfHour(ctx, dirty.GPUIDs, during.From, during.To.Add(wire.MaxReportLength))
	if err != nil {
		return fmt.Errorf("load an hour's readings: %w", err)
	}
	readings, err := byGPU(rows)
	if err != nil {
		return err
	}
	sums := []hourSum{}
	for _, id := range dirty.GPUIDs {
		if sum := sumOf(readings[id], during); sum.Seconds > 0 {
			sum.GPUID = id
			sums = append(sums, sum)
		}
	}
	encoded, err := json.Marshal(sums)
	if err != nil {
		return fmt.Errorf("encode an hour's sums: %w", err)
	}
	return q.PutHours(ctx, encoded)
}

func sumOf(readings []Reading, during period.Interval) hourSum {
	sum := hourSum{Hour: during.From}
	var utilization, activity, iowait, power tally
	for piece := range Pieces(readings, during) {
		r, seconds := piece.Reading, piece.Seconds()
		if r == nil {
			continue
		}
		sum.Seconds += seconds
		utilization.add(r.Utilization, seconds)
		activity.add(r.SMActivity, seconds)
		iowait.add(r.IOWaitPercent, seconds)
		watts := r.PowerW
		if r.EnergyJ != nil {
			watts = new(*r.EnergyJ / float32(r.To.Sub(r.From).Seconds()))
		}
		power.add(watts, seconds)
		sum.TemperatureC, sum.MemoryUsedMiB = higher(sum.TemperatureC, r.TemperatureC), higher(sum.MemoryUsedMiB, r.MemoryUsedMiB)
	}
	sum.Utilization, sum.SMActivity, sum.IOWaitPercent = utilization.mean(), activity.mean(), iowait.mean()
	if power.seconds > 0 {
		sum.EnergyJ = &power.total
	}
	return sum
}

// tally adds up a reading over the seconds in which it is known.
type tally struct {
	total   float64
	seconds int64
}

func (t *tally) add(value *float32, seconds int64) {
	if value != nil {
		t.total, t.seconds = t.total+float64(*value)*float64(seconds), t.seconds+seconds
	}
}

func (t *tally) mean() *float64 {
	if t.seconds == 0 {
		return nil
	}
	return new(t.total / float64(t.seconds))
}

func higher[T cmp.Ordered](a, b *T) *T {
	if a == nil || b != nil && *b > *a {
		return b
	}
	return a
}
