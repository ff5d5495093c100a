package usage

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/usagedb"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

// Store keeps a node's readings and marks their time dirty. A repeat changes nothing. The caller holds
// the node's lock, and heardTo is the end of its newest report so far: what ends later cannot be a repeat.
func Store(ctx context.Context, tx *change.Tx, readings []Reading, heardTo time.Time) error {
	byGPU := map[int64][]Reading{}
	for _, r := range readings {
		byGPU[r.GPUID] = append(byGPU[r.GPUID], r)
	}
	var doubtful []Want
	for id, own := range byGPU {
		if byGPU[id] = inOrder(own); !own[0].From.Before(heardTo) {
			continue
		}
		doubtful = append(doubtful, Want{id, period.Interval{From: own[0].From, To: byGPU[id][len(byGPU[id])-1].To}})
	}
	if err := Each(ctx, tx, doubtful, func(i int, stored []Reading) {
		id := doubtful[i].GPUID
		byGPU[id] = slices.DeleteFunc(byGPU[id], func(r Reading) bool {
			_, found := slices.BinarySearchFunc(stored, r, func(a, b Reading) int { return precedence(&a, &b) })
			return found
		})
	}); err != nil {
		return err
	}
	var rows packRows
	for _, id := range slices.Sorted(maps.Keys(byGPU)) {
		rows.add(byGPU[id])
	}
	if len(rows.Packs) == 0 {
		return nil
	}
	if err := usagedb.New(tx).InsertReadings(ctx, usagedb.InsertReadingsParams(rows)); err != nil {
		return fmt.Errorf("store readings: %w", err)
	}
	return noteSightings(ctx, tx, readings)
}

// packRows are rows for a table of readings.
type packRows usagedb.InsertPacksParams

// hourOf is the hour that a reading's last second lies in.
func hourOf(r *Reading) time.Time { return r.To.Add(-time.Second).Truncate(time.Hour) }

// add packs one GPU's readings, which are in order, by the hour in which they end.
func (rows *packRows) add(readings []Reading) {
	for len(readings) > 0 {
		n, to := 1, readings[0].To
		for ; n < len(readings) && hourOf(&readings[n]).Equal(hourOf(&readings[0])); n++ {
			if readings[n].To.After(to) {
				to = readings[n].To
			}
		}
		rows.GPUIDs, rows.Packs = append(rows.GPUIDs, readings[0].GPUID), append(rows.Packs, pack(readings[:n]))
		rows.FromAts, rows.ToAts = append(rows.FromAts, readings[0].From), append(rows.ToAts, to)
		readings = readings[n:]
	}
}

// HostReading is what one report said of its node. The JSON names are those of the table's columns.
type HostReading struct {
	NodeID int64     `json:"node_id"`
	From   time.Time `json:"from_at"`
	To     time.Time `json:"to_at"`
	wire.Host
}

// StoreHost is Store for what the reports say of the node itself.
func StoreHost(ctx context.Context, tx *change.Tx, readings []HostReading, heardTo time.Time) error {
	q := usagedb.New(tx)
	if slices.ContainsFunc(readings, func(r HostReading) bool { return !r.To.After(heardTo) }) {
		byEnd := func(a, b HostReading) int { return a.To.Compare(b.To) }
		rows, err := q.HostIntervals(ctx, readings[0].NodeID, slices.MinFunc(readings, byEnd).To.Add(-time.Second), slices.MaxFunc(readings, byEnd).To.Add(time.Hour))
		if err != nil {
			return fmt.Errorf("look for the node's readings: %w", err)
		}
		stored := map[[2]int64]bool{}
		for _, row := range rows {
			stored[[2]int64{row.FromAt.Unix(), row.ToAt.Unix()}] = true
		}
		readings = slices.DeleteFunc(readings, func(r HostReading) bool { return stored[[2]int64{r.From.Unix(), r.To.Unix()}] })
	}
	if len(readings) == 0 {
		return nil
	}
	encoded, err := json.Marshal(readings)
	if err == nil {
		err = q.InsertHostReadings(ctx, encoded)
	}
	if err != nil {
		return fmt.Errorf("store the node's readings: %w", err)
	}
	return nil
}

// freshFor is how long a pack is left as it came, so that the sweeps and Latest find the newest readings without unpacking an hour's.
const freshFor = fleet.SilentAfter + time.Minute

// Batch is as many readings as one transaction packs: those that end in an interval, of some GPUs or of some nodes.
type Batch struct {
	ending          period.Interval
	gpuIDs, nodeIDs []int64
}

// Unpacked lists what there is to pack.
func Unpacked(ctx context.Context, db usagedb.DBTX, now time.Time) (batches []Batch, err error) {
	q, until := usagedb.New(db), now.Add(-freshFor)
	hours, err := q.HoursToPack(ctx, until)
	if err != nil {
		return nil, fmt.Errorf("list the readings to pack: %w", err)
	}
	for _, row := range hours {
		ending := period.Interval{From: row.Hour, To: until}.Intersect(period.Interval{From: row.Hour, To: row.Hour.Add(time.Hour)})
		for ids := range slices.Chunk(row.GPUIDs, hoursAtOnce) {
			batches = append(batches, Batch{ending: ending, gpuIDs: ids})
		}
	}
	over := period.Interval{To: until.Truncate(time.Hour)}
	nodes, err := q.NodesToPack(ctx, over.To)
	if err != nil {
		return nil, fmt.Errorf("list the nodes' readings to pack: %w", err)
	}
	for ids := range slices.Chunk(nodes, hoursAtOnce) {
		batches = append(batches, Batch{ending: over, nodeIDs: ids})
	}
	return batches, nil
}

// Pack makes one pack of each GPU's or node's readings. That of an hour that is over leaves the fresh ones.
func (b Batch) Pack(ctx context.Context, tx *change.Tx) error {
	q := usagedb.New(tx)
	if b.nodeIDs != nil {
		return q.PackHostReadings(ctx, b.nodeIDs, b.ending.To)
	}
	taken, err := q.TakeFreshPacks(ctx, b.gpuIDs, b.ending.From, b.ending.To)
	if err != nil {
		return fmt.Errorf("take the readings to pack: %w", err)
	}
	packs := map[int64][][]byte{}
	for _, row := range taken {
		packs[row.GPUID] = append(packs[row.GPUID], row.Packed)
	}
	var rows packRows
	var readings []Reading
	for _, id := range b.gpuIDs {
		if readings, err = (Want{id, period.Interval{To: endOfTime}}).unpack(readings[:0], packs[id]); err != nil {
			return err
		}
		rows.add(readings)
	}
	if b.ending.To.Sub(b.ending.From) < time.Hour {
		return q.InsertFreshPacks(ctx, usagedb.InsertFreshPacksParams(rows))
	}
	return q.InsertPacks(ctx, usagedb.InsertPacksParams(rows))
}
