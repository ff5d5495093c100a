package span

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/spandb"
	"github.com/berth-gpu/berth/internal/site/usage"
)

// forgetSums takes the hourly sums of spans out of use from the earliest mark on. The caller holds LockSpans.
func forgetSums(ctx context.Context, tx *change.Tx, marks usage.Marks) error {
	if err := spandb.New(tx).ForgetSums(ctx, slices.MinFunc(slices.Collect(maps.Values(marks)), time.Time.Compare)); err != nil {
		return fmt.Errorf("forget the sums of spans: %w", err)
	}
	return nil
}
