package booking

import (
	"context"
	"fmt"
	"slices"

	"github.com/berth-gpu/berth/db/bookingdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/usage"
)

const maxColleagues = 50

// resolveColleagues is never nil.
func resolveColleagues(ctx context.Context, q bookingdb.DBTX, names []string) ([]int64, error) {
	if len(names) > maxColleagues {
		return nil, problem.Field("colleagues", "may name at most %d", maxColleagues)
	}
	ids := []int64{}
	for _, who := range names {
		id, err := org.FindPrincipal(ctx, q, "colleagues", who)
		if err != nil {
			return nil, err
		}
		if id == 0 {
			return nil, problem.Field("colleagues", "nobody has the email or Unix name %q", who)
		}
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// setColleagues also has the time that the booking has held attributed again.
func setColleagues(ctx context.Context, tx *change.Tx, id int64, names []string) error {
	ids, err := resolveColleagues(ctx, tx, names)
	if err != nil {
		return err
	}
	q := bookingdb.New(tx)
	if err := q.SetColleagues(ctx, id, ids); err != nil {
		return fmt.Errorf("store the colleagues: %w", err)
	}
	held, err := q.HeldSince(ctx, id)
	if err != nil {
		return fmt.Errorf("load the booking's runs: %w", err)
	}
	marks := usage.Marks{}
	for _, row := range held {
		marks.Add(row.GPUID, row.Since)
	}
	return usage.MarkDirty(ctx, tx, marks)
}
