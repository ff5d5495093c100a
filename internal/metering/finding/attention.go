package finding

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/berth-gpu/berth/db/findingdb"
	"github.com/berth-gpu/berth/internal/core/access"
)

// Attention sums up the open findings.
type Attention struct {
	// Gravest are a few of Total: those that keep someone from working before those that only waste, and then the newest.
	Gravest []Finding
	Total   int
	// GPUs and SilentNodes have the ids of those that any of Total tells of.
	GPUs, SilentNodes map[int64]bool
}

// Attention looks at a pool, or with zero at all, and loads at most so many findings whole.
func (f *Findings) Attention(ctx context.Context, actor access.Actor, poolID int64, most int) (Attention, error) {
	if err := f.db.Check(ctx, actor, "finding.list", actor.RequireViewer()); err != nil {
		return Attention{}, err
	}
	rows, err := findingdb.New(f.db).OpenInPool(ctx, poolID)
	if err != nil {
		return Attention{}, fmt.Errorf("list open findings: %w", err)
	}
	a := Attention{Total: len(rows), GPUs: map[int64]bool{}, SilentNodes: map[int64]bool{}}
	var grave, mild []int64
	for _, row := range rows {
		if row.GPUID != nil {
			a.GPUs[*row.GPUID] = true
		}
		if Kind(row.Kind) == SilentNode {
			a.SilentNodes[row.NodeID] = true
		}
		if kind := Kind(row.Kind); kind.isIdle() || kind == Unbooked {
			mild = append(mild, row.ID)
		} else {
			grave = append(grave, row.ID)
		}
	}
	ids := slices.Concat(grave, mild)[:min(most, a.Total)]
	if len(ids) == 0 {
		return a, nil
	}
	a.Gravest, err = list(ctx, f.db, actor, findingdb.ListFindingsParams{Ids: ids, RowLimit: int64(most)})
	slices.SortFunc(a.Gravest, func(a, b Finding) int { return cmp.Compare(slices.Index(ids, a.ID), slices.Index(ids, b.ID)) })
	return a, err
}
