package usage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/usagedb"
	"github.com/berth-gpu/berth/internal/core/period"
)

// Want asks for the readings of a GPU that reach into an interval.
type Want struct {
	GPUID int64
	period.Interval
}

// loadAtOnce is how much time, over all GPUs, one query fetches the packs of.
const loadAtOnce = 30 * 24 * time.Hour

// Each hands use the readings of one want after the other, by its index and in order of their beginning.
// The list is used again afterwards, so that only one want's readings are in memory at a time.
func Each(ctx context.Context, db usagedb.DBTX, wants []Want, use func(i int, readings []Reading)) error {
	var readings []Reading
	for first := 0; first < len(wants); {
		var length time.Duration
		end := first
		for ; end < len(wants) && length < loadAtOnce; end++ {
			length += min(wants[end].To.Sub(wants[end].From), loadAtOnce)
		}
		packs, err := packsOf(ctx, db, wants[first:end])
		if err != nil {
			return err
		}
		for i, own := range packs {
			if readings, err = wants[first+i].unpack(readings[:0], own); err != nil {
				return err
			}
			use(first+i, readings)
		}
		first = end
	}
	return nil
}

func packsOf(ctx context.Context, db usagedb.DBTX, wants []Want) ([][][]byte, error) {
	ids, froms, tos := make([]int64, len(wants)), make([]time.Time, len(wants)), make([]time.Time, len(wants))
	for i, want := range wants {
		ids[i], froms[i], tos[i] = want.GPUID, want.From, want.To
	}
	rows, err := usagedb.New(db).PacksDuring(ctx, ids, froms, tos)
	if err != nil {
		return nil, fmt.Errorf("load readings: %w", err)
	}
	packs := make([][][]byte, len(wants))
	for _, row := range rows {
		packs[row.N] = append(packs[row.N], row.Packed)
	}
	return packs, nil
}

func (w Want) unpack(readings []Reading, packs [][]byte) (_ []Reading, err error) {
	for _, packed := range packs {
		if readings, err = unpack(readings, w.GPUID, packed); err != nil {
			return nil, fmt.Errorf("GPU %d: %w", w.GPUID, err)
		}
	}
	return inOrder(slices.DeleteFunc(readings, func(r Reading) bool { return !r.To.After(w.From) || !r.From.Before(w.To) })), nil
}

// endOfTime is after every reading.
var endOfTime = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

// Since returns, by GPU and in order of their beginning, the readings that reach past the marks.
func Since(ctx context.Context, db usagedb.DBTX, marks Marks) (map[int64][]Reading, error) {
	wants := make([]Want, 0, len(marks))
	for id, from := range marks {
		wants = append(wants, Want{id, period.Interval{From: from, To: endOfTime}})
	}
	packs, err := packsOf(ctx, db, wants)
	readings := make(map[int64][]Reading, len(wants))
	for i := 0; i < len(packs) && err == nil; i++ {
		readings[wants[i].GPUID], err = wants[i].unpack(nil, packs[i])
	}
	return readings, err
}

// Latest returns each GPU's newest reading, if it ends after since, which is at most freshFor ago.
func Latest(ctx context.Context, db usagedb.DBTX, gpuIDs []int64, since time.Time) (map[int64]Reading, error) {
	rows, err := usagedb.New(db).LatestPacks(ctx, gpuIDs, since)
	if err != nil {
		return nil, fmt.Errorf("load the latest readings: %w", err)
	}
	latest := make(map[int64]Reading, len(rows))
	var readings []Reading
	for _, row := range rows {
		if readings, err = unpack(readings[:0], row.GPUID, row.Packed); err != nil {
			return nil, fmt.Errorf("GPU %d: %w", row.GPUID, err)
		}
		if len(readings) > 1 {
			// Packed afresh, it holds on to the memory of no other reading.
			newest := slices.MaxFunc(readings, newer)
			readings, _ = unpack(readings[:0], row.GPUID, pack([]Reading{newest}))
		}
		if known, found := latest[row.GPUID]; !found || newer(readings[0], known) > 0 {
			latest[row.GPUID] = readings[0]
		}
	}
	return latest, nil
}

func newer(a, b Reading) int { return cmp.Or(a.To.Compare(b.To), precedence(&a, &b)) }
