// Package importerdb stages a file's jobs in temporary tables, and merges them
// into those imported before. It is written by hand, since sqlc cannot see such tables.
package importerdb

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/jackc/pgx/v5"
)

// Staging is one file's jobs. They are gone when the transaction ends.
// Call Copy, then Match, and then the rest.
type Staging struct{ tx pgx.Tx }

// New stages in tx.
func New(tx pgx.Tx) Staging { return Staging{tx} }

// Job is GPUs of one pool that were held for a time.
type Job struct {
	Line int
	Key  string
	// ByContent says that Key is only a digest, which leaves out the team and pool.
	ByContent bool
	// Team and Pool are places, from 1, in the lists that Match is given.
	Team, Pool    int
	User, Project string
	GPUs          int
	Submit        *time.Time
	Start, End    time.Time
	Running       bool
}

// Copy streams jobs in, and stops at their first error.
func (s Staging) Copy(ctx context.Context, jobs iter.Seq2[Job, error]) error {
	if _, err := s.tx.Exec(ctx, `
		SET LOCAL work_mem = '32MB';
		SET LOCAL jit = off;
		CREATE TEMP TABLE staged (
			line integer, key text COLLATE "C", by_content boolean, team integer, pool integer, unix_user text, project text,
			gpus integer, submit_at timestamptz, starts_at timestamptz, ends_at timestamptz, running boolean
		) ON COMMIT DROP`); err != nil {
		return err
	}
	next, stop := iter.Pull2(jobs)
	defer stop()
	// Postgres hands back only the words of an error that ends a copy.
	var fault error
	columns := []string{"line", "key", "by_content", "team", "pool", "unix_user", "project", "gpus", "submit_at", "starts_at", "ends_at", "running"}
	_, err := s.tx.CopyFrom(ctx, pgx.Identifier{"staged"}, columns, pgx.CopyFromFunc(func() ([]any, error) {
		j, err, more := next()
		if fault = err; !more || err != nil {
			return nil, err
		}
		return []any{j.Line, j.Key, j.ByContent, j.Team, j.Pool, j.User, j.Project, j.GPUs, j.Submit, j.Start, j.End, j.Running}, nil
	}))
	if fault != nil {
		return fault
	}
	return err
}

// Lock keeps other imports waiting until the transaction ends.
func (s Staging) Lock(ctx context.Context) error {
	_, err := s.tx.Exec(ctx, `LOCK TABLE imported_jobs IN SHARE ROW EXCLUSIVE MODE`)
	return err
}

// Match gives each job its whole key, and finds how far it is known. Of rows
// with the same id the latest counts, and the others are marked "again".
// A job's time from from_at to ends_at is new; it is negative if the job ended
// earlier than a former export had it running.
func (s Staging) Match(ctx context.Context, teamIDs, poolIDs []int64) error {
	if _, err := s.tx.Exec(ctx, `
		CREATE TEMP TABLE incoming ON COMMIT DROP AS
		WITH keyed AS (
			SELECT line, by_content, team_id, pool_id, unix_user, project, gpus, submit_at, starts_at, ends_at, running,
			       CASE WHEN by_content THEN key || '/' || team_id || '/' || pool_id ELSE key END AS key
			FROM staged, LATERAL (SELECT ($1::bigint[])[team] AS team_id, ($2::bigint[])[pool] AS pool_id) ids
		), numbered AS (
			SELECT *, row_number() OVER (PARTITION BY key ORDER BY running, CASE WHEN running THEN ends_at END DESC, line)::integer AS n FROM keyed
		)
		SELECT i.*, CASE WHEN i.by_content THEN n ELSE 1 END AS repeat, NOT i.by_content AND n > 1 AS again,
		       k.key IS NOT NULL AS known, coalesce(k.ends_at, i.starts_at) AS from_at, k.billed AS was_billed,
		       (i.by_content OR n = 1) AND (k.key IS NULL OR k.running AND (NOT i.running OR i.ends_at > k.ends_at)) AS counts
		FROM numbered i LEFT JOIN imported_jobs k ON k.key = i.key AND k.repeat = CASE WHEN i.by_content THEN n ELSE 1 END`,
		teamIDs, poolIDs); err != nil {
		return err
	}
	_, err := s.tx.Exec(ctx, `DROP TABLE staged; ANALYZE incoming (key, again, known, counts, by_content)`)
	return err
}

// Clash is a row whose id stands for something else already.
type Clash struct {
	// OtherLine is zero if the other came from an earlier file.
	Line, OtherLine int
	Key, Differs    string
}

// FirstClash is nil if there is none.
func (s Staging) FirstClash(ctx context.Context) (*Clash, error) {
	const differs = `CASE WHEN i.team_id <> k.team_id THEN 'team' WHEN i.pool_id <> k.pool_id THEN 'pool'
		WHEN i.gpus <> k.gpus THEN 'number of GPUs' WHEN i.starts_at <> k.starts_at THEN 'start'
		WHEN i.ends_at <> k.ends_at AND NOT i.running AND (NOT k.running OR i.ends_at < since) THEN 'end'
		WHEN i.unix_user <> k.unix_user THEN 'user' WHEN i.project <> k.project THEN 'project'
		WHEN i.submit_at <> k.submit_at THEN 'submit time' END AS differs`
	var c Clash
	err := s.tx.QueryRow(ctx, `
		SELECT * FROM (
			SELECT i.line, k.line AS other, i.key, `+differs+`
			FROM incoming i JOIN (SELECT *, starts_at AS since FROM incoming) k ON k.key = i.key WHERE i.again AND NOT k.again
			UNION ALL
			SELECT i.line, 0, i.key, `+differs+`
			FROM incoming i JOIN (SELECT *, billed_since AS since FROM imported_jobs) k ON k.key = i.key WHERE i.known AND NOT i.by_content
		) pairs WHERE differs IS NOT NULL ORDER BY line LIMIT 1`).Scan(&c.Line, &c.OtherLine, &c.Key, &c.Differs)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil //nolint:nilnil // No clash is no fault.
	}
	return &c, err
}

// Counts is what the jobs add.
type Counts struct {
	New, Updated int
	// LateSeconds is the part of GPUSeconds that lies before the instant given to Count.
	GPUSeconds, LateSeconds int64
	// Last is the latest instant of any change; nil if there is none.
	Last *time.Time
}

// Count changes nothing.
func (s Staging) Count(ctx context.Context, openFrom time.Time) (c Counts, err error) {
	err = s.tx.QueryRow(ctx, `
		SELECT count(*) FILTER (WHERE NOT known), count(*) FILTER (WHERE known),
		       coalesce(sum(gpus * date_part('epoch', ends_at - from_at)::bigint), 0)::bigint,
		       coalesce(sum(gpus * date_part('epoch', least(ends_at, $1) - least(from_at, $1))::bigint), 0)::bigint,
		       max(greatest(from_at, ends_at))
		FROM incoming WHERE counts`, openFrom).Scan(&c.New, &c.Updated, &c.GPUSeconds, &c.LateSeconds, &c.Last)
	return c, err
}

// Keep stores the new jobs, and the new ends of those that were running.
func (s Staging) Keep(ctx context.Context, billed bool) error {
	if _, err := s.tx.Exec(ctx, `
		UPDATE imported_jobs k SET ends_at = i.ends_at, running = i.running,
		       billed = CASE WHEN i.ends_at > k.ends_at THEN $1 ELSE k.billed END,
		       billed_since = CASE WHEN i.ends_at > k.ends_at AND k.billed <> $1 THEN k.ends_at ELSE k.billed_since END
		FROM incoming i WHERE i.counts AND i.known AND k.key = i.key AND k.repeat = i.repeat`, billed); err != nil {
		return err
	}
	_, err := s.tx.Exec(ctx, `
		INSERT INTO imported_jobs (key, repeat, team_id, pool_id, unix_user, project, gpus, submit_at, starts_at, ends_at, running, billed, billed_since)
		SELECT key, repeat, team_id, pool_id, unix_user, project, gpus, submit_at, starts_at, ends_at, running, $1, starts_at
		FROM incoming WHERE counts AND NOT known`, billed)
	return err
}

// Day is a date of a pool.
type Day struct {
	PoolID int64
	Date   time.Time
}

// AddDays adds the new time to imported_days, and returns the days that changed.
// Bounds are the instants at which the days from first on begin, and reach past all of that time.
func (s Staging) AddDays(ctx context.Context, first time.Time, bounds []time.Time, billed bool) ([]Day, error) {
	rows, err := s.tx.Query(ctx, `
		WITH parts AS (
			SELECT pool_id, team_id, project, unix_user, gpus, from_at, ends_at, CASE WHEN ends_at > from_at THEN $3 ELSE was_billed END AS billed,
			       generate_series(width_bucket(least(from_at, ends_at), $2::timestamptz[]),
			                       width_bucket(greatest(from_at, ends_at) - interval '1 second', $2::timestamptz[])) AS d
			FROM incoming WHERE counts AND ends_at <> from_at
		), added AS (
			INSERT INTO imported_days (pool_id, day, team_id, project, unix_user, billed, gpu_seconds)
			SELECT pool_id, $1::date + d - 1, team_id, project, unix_user, billed,
			       sum(gpus * date_part('epoch', greatest(opens, least(closes, ends_at)) - greatest(opens, least(closes, from_at)))::bigint)
			FROM parts, LATERAL (SELECT ($2::timestamptz[])[d] AS opens, ($2::timestamptz[])[d + 1] AS closes) day
			GROUP BY pool_id, d, team_id, project, unix_user, billed
			ON CONFLICT (pool_id, day, team_id, project, unix_user, billed) DO UPDATE SET gpu_seconds = imported_days.gpu_seconds + excluded.gpu_seconds
			RETURNING pool_id, day
		)
		SELECT DISTINCT pool_id, day FROM added`, first, bounds, billed)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Day])
}

// Named is a team or a pool.
type Named struct {
	ID   int64
	Name string
}

// Teams lists them all.
func (s Staging) Teams(ctx context.Context) ([]Named, error) {
	return s.named(ctx, `SELECT id, name FROM teams ORDER BY name`)
}

// Pools lists them all, with or without GPUs.
func (s Staging) Pools(ctx context.Context) ([]Named, error) {
	return s.named(ctx, `SELECT id, name FROM pools ORDER BY name`)
}

func (s Staging) named(ctx context.Context, query string) ([]Named, error) {
	rows, err := s.tx.Query(ctx, query)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Named])
}
