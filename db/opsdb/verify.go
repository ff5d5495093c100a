package opsdb

import (
	"context"
	"embed"
	"time"

	"github.com/jackc/pgx/v5"
)

// Each file is a query whose rows are violations, in words. They are apart from
// sqlc's queries, since all have one shape and are run by one function.
//
//go:embed verify/*.sql
var checks embed.FS

// Calendar is what only the portal can work out for the checks: where days begin, and how months round.
type Calendar struct {
	// FirstDay begins at Midnights[0]. The last of them ends the last day.
	FirstDay  time.Time
	Midnights []time.Time
	// Slack is how many days beside a dirty one may be out of date too.
	Slack int
	// ClosedMonths and the Digits of their currencies go in pairs.
	ClosedMonths []time.Time
	Digits       []int32
}

// Violations runs the named check. It returns how many it finds, and the first few.
func (q *Queries) Violations(ctx context.Context, check string, c Calendar, examples int) (count int64, first []string, err error) {
	query, err := checks.ReadFile("verify/" + check + ".sql")
	if err != nil {
		return 0, nil, err
	}
	rows, err := q.db.Query(ctx, "SELECT count(*) OVER (), what FROM (\n"+string(query)+") AS found (what) ORDER BY what LIMIT @examples", pgx.NamedArgs{
		"first_day": c.FirstDay, "midnights": c.Midnights, "slack": c.Slack, "closed_months": c.ClosedMonths, "digits": c.Digits, "examples": examples,
	})
	if err != nil {
		return 0, nil, err
	}
	var what string
	_, err = pgx.ForEachRow(rows, []any{&count, &what}, func() error {
		first = append(first, what)
		return nil
	})
	return count, first, err
}

// Extent is how much there is to check.
type Extent struct {
	Bookings, Runs, Spans, Charges int64
	// DirtyGPUs and DirtyDays wait for a sweep, and are checked only up to their marks.
	DirtyGPUs, DirtyDays int64
	// From and To bound the spans, and are nil without any.
	From, To *time.Time
}

// Extent counts what the checks will read. It also suits the transaction to queries that read whole tables.
func (q *Queries) Extent(ctx context.Context) (Extent, error) {
	if _, err := q.db.Exec(ctx, "SET LOCAL work_mem = '64MB'; SET LOCAL jit = off; SET LOCAL statement_timeout = 0"); err != nil {
		return Extent{}, err
	}
	all, err := collect[Extent](ctx, q, `
		SELECT (SELECT count(*) FROM bookings), (SELECT count(*) FROM runs), count(*), (SELECT count(*) FROM charges),
		       (SELECT count(DISTINCT gpu_id) FROM dirty_gpus), (SELECT count(*) FROM dirty_days), min(from_at), max(to_at)
		FROM spans`)
	if err != nil {
		return Extent{}, err
	}
	return all[0], nil
}
