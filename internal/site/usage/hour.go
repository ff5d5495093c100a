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

// hoursAtOnce is for how many GPUs one transaction sums or packs an hour.
const hoursAtOnce = 128

// DirtyHour is some GPUs whose sums for an hour are out of date.
type DirtyHour struct {
	Hour   time.Time
	GPUIDs []int64
}

// DirtyHours lists them, oldest first, in batches that fit one transaction.
func DirtyHours(ctx context.Context, q usagedb.DBTX) ([]DirtyHour, error) {
	rows, err := usagedb.New(q).DirtyHours(ctx)
	if err != nil {
		return nil, fmt.Errorf("list dirty hours: %w", err)
	}
	var hours []DirtyHour
	for _, row := range rows {
		for ids := range slices.Chunk(row.GPUIDs, hoursAtOnce) {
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
	wants := make([]Want, len(dirty.GPUIDs))
	for i, id := range dirty.GPUIDs {
		wants[i] = Want{id, during}
	}
	sums := []hourSum{}
	if err := Each(ctx, tx, wants, func(i int, readings []Reading) {
		if sum := sumOf(readings, during); sum.Seconds > 0 {
			sum.GPUID = wants[i].GPUID
			sums = append(sums, sum)
		}
	}); err != nil {
		return err
	}
	encoded, err := json.Marshal(sums)
	if err != nil {
		return fmt.Errorf("encode an hour's sums: %w", err)
	}
	return q.PutHours(ctx, encoded)
}

func sumOf(readings []Reading, during period.Interval) hourSum {
	sum := hourSum{Hour: during.From}
	var utilization, activity, iowait, power Tally
	for piece := range Pieces(readings, during) {
		r, seconds := piece.Reading, piece.Seconds()
		if r == nil {
			continue
		}
		sum.Seconds += seconds
		utilization.Add(r.Utilization, seconds)
		activity.Add(r.SMActivity, seconds)
		iowait.Add(r.IOWaitPercent, seconds)
		watts := r.PowerW
		if r.EnergyJ != nil {
			watts = new(*r.EnergyJ / float32(r.To.Sub(r.From).Seconds()))
		}
		power.Add(watts, seconds)
		sum.TemperatureC, sum.MemoryUsedMiB = higher(sum.TemperatureC, r.TemperatureC), higher(sum.MemoryUsedMiB, r.MemoryUsedMiB)
	}
	sum.Utilization, sum.SMActivity, sum.IOWaitPercent = utilization.Mean(), activity.Mean(), iowait.Mean()
	if power.Seconds > 0 {
		sum.EnergyJ = &power.Total
	}
	return sum
}

// Tally adds up a reading over the seconds in which it is known.
type Tally struct {
	Total   float64
	Seconds int64
}

// Add counts a value for some seconds, if it is known.
func (t *Tally) Add(value *float32, seconds int64) {
	if value != nil {
		t.Total, t.Seconds = t.Total+float64(*value)*float64(seconds), t.Seconds+seconds
	}
}

// Mean is nil if the reading was never known.
func (t *Tally) Mean() *float64 {
	if t.Seconds == 0 {
		return nil
	}
	return new(t.Total / float64(t.Seconds))
}

func higher[T cmp.Ordered](a, b *T) *T {
	if a == nil || b != nil && *b > *a {
		return b
	}
	return a
}

// looseFor is how long hourly sums stay a row each after the last reading of theirs has gone. Until then
// the table of hours alone will do, as it does for a day's energy and for the last week of a service.
const looseFor = 8 * 24 * time.Hour

// PackableBefore is the midnight in UTC before which hourly sums can no longer change, and may be packed.
func PackableBefore(ctx context.Context, db usagedb.DBTX) (time.Time, error) {
	keptFrom, err := KeptFrom(ctx, db)
	return keptFrom.Add(-looseFor).Truncate(24 * time.Hour), err
}

// PackOldestDay makes one row of each GPU's hourly sums for the oldest day before a midnight in UTC.
// It reports whether there was such a day. The caller holds LockSpans.
func PackOldestDay(ctx context.Context, tx *change.Tx, before time.Time) (bool, error) {
	q := usagedb.New(tx)
	oldest, err := q.OldestHour(ctx, before)
	if err == nil && oldest.Before(before) {
		err = q.PackHours(ctx, oldest.Truncate(24*time.Hour))
	}
	if err != nil {
		return false, fmt.Errorf("pack hourly sums: %w", err)
	}
	return oldest.Before(before), nil
}
