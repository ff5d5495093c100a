// Package usage keeps what the agents saw, and marks the time whose spans must be rebuilt.
package usage

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/usagedb"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// Reading is what one report said of one GPU. A nil value is unknown.
// The JSON names are those of the table's columns.
type Reading struct {
	GPUID         int64          `json:"gpu_id"`
	From          time.Time      `json:"from_at"`
	To            time.Time      `json:"to_at"`
	Digest        int64          `json:"digest"`
	Failed        bool           `json:"failed"`
	Fault         string         `json:"fault"`
	Utilization   *float32       `json:"utilization"`
	MemoryUsedMiB *int64         `json:"memory_used_mib"`
	Processes     []wire.Process `json:"processes"`
	SMActivity    *float32       `json:"sm_activity"`
	PowerW        *float32       `json:"power_w"`
	EnergyJ       *float32       `json:"energy_j"`
	TemperatureC  *float32       `json:"temperature_c"`
	// These two are the node's.
	IOWaitPercent *float32   `json:"iowait_percent"`
	BootedAt      *time.Time `json:"booted_at"`
}

// HostReading is what one report said of its node. The JSON names are those of the table's columns.
type HostReading struct {
	NodeID int64     `json:"node_id"`
	From   time.Time `json:"from_at"`
	To     time.Time `json:"to_at"`
	wire.Host
}

// StoreHost keeps a node's readings. A repeat changes nothing.
func StoreHost(ctx context.Context, tx *change.Tx, readings []HostReading) error {
	if len(readings) == 0 {
		return nil
	}
	encoded, err := json.Marshal(readings)
	if err == nil {
		err = usagedb.New(tx).InsertHostReadings(ctx, encoded)
	}
	if err != nil {
		return fmt.Errorf("store the node's readings: %w", err)
	}
	return nil
}

// precedence orders readings so that, where they overlap, the greatest counts:
// the one that began last, then the shorter. It does not depend on their arrival.
func precedence(a, b *Reading) int {
	return cmp.Or(a.From.Compare(b.From), b.To.Compare(a.To), cmp.Compare(a.Digest, b.Digest))
}

// Store keeps readings and marks their time dirty. A repeat changes nothing.
func Store(ctx context.Context, tx *change.Tx, readings []Reading) error {
	if len(readings) == 0 {
		return nil
	}
	for i := range readings {
		digest := fnv.New64a()
		if err := json.NewEncoder(digest).Encode(readings[i]); err != nil {
			return fmt.Errorf("encode a reading: %w", err)
		}
		readings[i].Digest = int64(digest.Sum64() >> 1)
	}
	encoded, err := json.Marshal(readings)
	if err != nil {
		return fmt.Errorf("encode readings: %w", err)
	}
	if err := usagedb.New(tx).InsertReadings(ctx, encoded); err != nil {
		return fmt.Errorf("store readings: %w", err)
	}
	return noteSightings(ctx, tx, readings)
}

// Marks say, by GPU id, from when on something is out of date, or wanted.
type Marks map[int64]time.Time

// Add moves a GPU's mark back to from, if it is not there already.
func (m Marks) Add(gpuID int64, from time.Time) {
	if old, marked := m[gpuID]; !marked || from.Before(old) {
		m[gpuID] = from
	}
}

// Columns gives the marks as two lists, for a query.
func (m Marks) Columns() (gpuIDs []int64, froms []time.Time) {
	for id, from := range m {
		gpuIDs, froms = append(gpuIDs, id), append(froms, from)
	}
	return gpuIDs, froms
}

// MarkDirty has the GPUs' spans rebuilt from the marks on.
func MarkDirty(ctx context.Context, tx *change.Tx, marks Marks) error {
	if len(marks) == 0 {
		return nil
	}
	ids, froms := marks.Columns()
	if err := usagedb.New(tx).MarkDirty(ctx, ids, froms); err != nil {
		return fmt.Errorf("mark GPUs dirty: %w", err)
	}
	return nil
}

// TakeDirty removes and returns the GPUs' marks. Read what they point to only
// afterwards: then a change is either seen, or still has its mark.
func TakeDirty(ctx context.Context, tx *change.Tx, gpuIDs []int64) (Marks, error) {
	rows, err := usagedb.New(tx).TakeDirty(ctx, gpuIDs)
	if err != nil {
		return nil, fmt.Errorf("take dirty marks: %w", err)
	}
	marks := Marks{}
	for _, row := range rows {
		marks.Add(row.GPUID, row.FromAt)
	}
	return marks, nil
}

// Since returns, by GPU and in order of their beginning, the readings that reach past the marks.
func Since(ctx context.Context, q usagedb.DBTX, marks Marks) (map[int64][]Reading, error) {
	ids, froms := marks.Columns()
	rows, err := usagedb.New(q).ReadingsSince(ctx, ids, froms)
	if err != nil {
		return nil, fmt.Errorf("load readings: %w", err)
	}
	return byGPU(rows)
}

// Latest returns each GPU's newest reading, if it ends after since.
func Latest(ctx context.Context, q usagedb.DBTX, gpuIDs []int64, since time.Time) (map[int64]Reading, error) {
	rows, err := usagedb.New(q).LatestReadings(ctx, gpuIDs, since)
	if err != nil {
		return nil, fmt.Errorf("load the latest readings: %w", err)
	}
	grouped, err := byGPU(rows)
	latest := make(map[int64]Reading, len(grouped))
	for id, readings := range grouped {
		latest[id] = readings[0]
	}
	return latest, err
}

func byGPU(rows []usagedb.Reading) (map[int64][]Reading, error) {
	grouped := map[int64][]Reading{}
	for _, row := range rows {
		r := Reading{
			GPUID: row.GPUID, From: row.FromAt, To: row.ToAt, Digest: row.Digest, Failed: row.Failed,
			Fault: row.Fault, Utilization: row.Utilization, MemoryUsedMiB: row.MemoryUsedMiB, SMActivity: row.SMActivity,
			PowerW: row.PowerW, EnergyJ: row.EnergyJ, TemperatureC: row.TemperatureC, IOWaitPercent: row.IOWaitPercent, BootedAt: row.BootedAt,
		}
		if row.Processes != nil {
			if err := json.Unmarshal(row.Processes, &r.Processes); err != nil {
				return nil, fmt.Errorf("decode a reading's processes: %w", err)
			}
		}
		grouped[r.GPUID] = append(grouped[r.GPUID], r)
	}
	return grouped, nil
}

// KeptFrom is the time from which on Prune has left all readings, whatever the setting was then.
func KeptFrom(ctx context.Context, q usagedb.DBTX) (time.Time, error) {
	from, err := usagedb.New(q).KeptFrom(ctx)
	if err != nil {
		return from, fmt.Errorf("look up how far readings reach back: %w", err)
	}
	return from, nil
}

// Prune drops the readings that are not needed from a time on. Spans and hourly sums stay.
func Prune(ctx context.Context, tx *change.Tx, keptFrom time.Time) error {
	// The margin keeps whole the hour, and the reading, that the oldest rebuild begins in.
	before := keptFrom.Add(-time.Hour - wire.MaxReportLength)
	if err := usagedb.New(tx).Prune(ctx, before, keptFrom); err != nil {
		return fmt.Errorf("prune readings: %w", err)
	}
	return nil
}
