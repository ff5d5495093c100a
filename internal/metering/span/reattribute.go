package span

import (
	"context"
	"fmt"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/spandb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/ledger"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/usage"
)

// Reattribute has the time of some Unix users in the open months judged and charged again, now that
// their owners have changed. Where the readings are gone the states stay, and
// only who pays for unbooked and occupied time follows.
func (s *Spans) Reattribute(ctx context.Context, actor access.Actor, unixUsers []string) error {
	return s.locked(ctx, actor, "span.reattribute", func(tx *change.Tx, settings org.Settings) error {
		rows, err := spandb.New(tx).SpansOfUsers(ctx, unixUsers)
		if err != nil {
			return fmt.Errorf("find the users' spans: %w", err)
		}
		books, err := ledger.LoadBooks(ctx, tx, settings)
		if err != nil {
			return err
		}
		marks := usage.Marks{}
		var days []ledger.Day
		for _, row := range rows {
			if open := (period.Interval{From: later(row.FromAt, books.OpenFrom()), To: row.ToAt}); !open.Empty() {
				marks.Add(row.GPUID, open.From)
				days = addDays(days, row.PoolID, open, settings.Zone)
			}
		}
		if err := usage.MarkDirty(ctx, tx, marks); err != nil {
			return err
		}
		if err := ledger.ForgetPayers(ctx, tx, unixUsers); err != nil {
			return err
		}
		return ledger.MarkDays(ctx, tx, days)
	})
}
