// Package usage keeps what the agents saw, and marks the time whose spans must be rebuilt.
package usage

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/usagedb"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// Reading is what one report said of one GPU. A nil value is unknown. Readings that
// have been loaded share what they point to, which therefore must not be changed.
type Reading struct {
	GPUID                                                  int64
	From, To                                               time.Time
	Failed                                                 bool
	Fault                                                  string
	MemoryUsedMiB                                          *int64
	Utilization, SMActivity, PowerW, EnergyJ, TemperatureC *float32
	Processes                                              []wire.Process
	// These two are the node's.
	IOWaitPercent *float32
	BootedAt      *time.Time
}

// precedence orders readings so that, where they overlap, the greatest counts: the one that
// began last, then the shorter, then by content. It does not depend on their arrival.
func precedence(a, b *Reading) int {
	if order := cmp.Or(a.From.Compare(b.From), b.To.Compare(a.To)); order != 0 {
		return order
	}
	return bytes.Compare(pack([]Reading{*a}), pack([]Reading{*b}))
}

// inOrder sorts one GPU's readings by their beginning, and drops repeats.
func inOrder(readings []Reading) []Reading {
	for i := 1; i < len(readings); i++ {
		if !readings[i].From.After(readings[i-1].From) {
			slices.SortFunc(readings, func(a, b Reading) int { return precedence(&a, &b) })
			return slices.CompactFunc(readings, func(a, b Reading) bool { return precedence(&a, &b) == 0 })
		}
	}
	return readings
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
	q := usagedb.New(tx)
	if err := q.Prune(ctx, before, keptFrom); err != nil {
		return fmt.Errorf("prune readings: %w", err)
	}
	if err := q.PruneClaims(ctx, before); err != nil {
		return fmt.Errorf("prune claims of processes: %w", err)
	}
	return nil
}
