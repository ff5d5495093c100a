// Package opsdb has the queries on the portal's own state. Those in this file are
// written by hand, since sqlc knows neither River's tables nor Postgres's own.
package opsdb

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Queue counts the jobs of one of River's queues.
type Queue struct {
	Name                                           string
	Waiting, Running, Scheduled, Retrying, GivenUp int64
	// WaitingSince is when the oldest waiting job fell due; nil if none waits.
	WaitingSince *time.Time
}

// Queues lists the queues that are worked, or have jobs.
func (q *Queries) Queues(ctx context.Context) ([]Queue, error) {
	return collect[Queue](ctx, q, `
		SELECT coalesce(j.queue, q.name), count(*) FILTER (WHERE state = 'available'), count(*) FILTER (WHERE state = 'running'),
		       count(*) FILTER (WHERE state IN ('scheduled', 'pending')), count(*) FILTER (WHERE state = 'retryable'),
		       count(*) FILTER (WHERE state = 'discarded'), min(scheduled_at) FILTER (WHERE state = 'available')
		FROM river_job j FULL JOIN river_queue q ON q.name = j.queue
		GROUP BY 1 ORDER BY 1`)
}

// FailedJob stands for the failed jobs of one kind, arguments and fate. Its time and error are the newest.
type FailedJob struct {
	Queue, Kind, Args string
	GivenUp           bool
	Jobs              int64
	At                time.Time
	Error             string
}

// FailedJobs lists the newest failures that River still keeps.
func (q *Queries) FailedJobs(ctx context.Context, limit int) ([]FailedJob, error) {
	return collect[FailedJob](ctx, q, `
		SELECT queue, kind, args::text, state = 'discarded', count(*), max(coalesce(attempted_at, created_at)) AS at,
		       coalesce((array_agg(errors[cardinality(errors)] ->> 'error' ORDER BY attempted_at DESC))[1], '')
		FROM river_job WHERE state IN ('retryable', 'discarded')
		GROUP BY 1, 2, 3, 4 ORDER BY at DESC, 2, 3 LIMIT $1`, limit)
}

// Table is the size of a table with its indexes.
type Table struct {
	Name  string
	Bytes int64
	// Rows is Postgres's estimate.
	Rows int64
}

// Tables lists the portal's tables, largest first.
func (q *Queries) Tables(ctx context.Context) ([]Table, error) {
	return collect[Table](ctx, q, `
		SELECT relname::text, coalesce(pg_total_relation_size(relid), 0), n_live_tup FROM pg_stat_user_tables
		WHERE schemaname = current_schema() ORDER BY 2 DESC, 1`)
}

// DatabaseBytes is the size of the whole database, with Postgres's own tables.
func (q *Queries) DatabaseBytes(ctx context.Context) (bytes int64, err error) {
	err = q.db.QueryRow(ctx, `SELECT pg_database_size(current_database())`).Scan(&bytes)
	return bytes, err
}

func collect[T any](ctx context.Context, q *Queries, sql string, args ...any) ([]T, error) {
	rows, err := q.db.Query(ctx, sql, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}
