-- name: Insert :one
INSERT INTO what_ifs (created_at, created_by, pool_id, question) VALUES ($1, $2, $3, $4) RETURNING id;

-- name: Unfinished :one
SELECT count(*) FROM what_ifs WHERE state IN ('waiting', 'running');

-- name: Get :one
SELECT sqlc.embed(w), p.name AS pool FROM what_ifs w JOIN pools p ON p.id = w.pool_id WHERE w.id = $1;

-- name: List :many
SELECT sqlc.embed(w), p.name AS pool FROM what_ifs w JOIN pools p ON p.id = w.pool_id
WHERE @before::bigint = 0 OR w.id < @before ORDER BY w.id DESC LIMIT @most::integer;

-- name: Begin :one
UPDATE what_ifs SET state = 'running', attempts = attempts + 1, step = '', percent = 0
WHERE id = $1 AND state IN ('waiting', 'running') RETURNING attempts;

-- name: Progress :execrows
UPDATE what_ifs SET step = $2, percent = $3 WHERE id = $1 AND state = 'running';

-- name: Finish :execrows
UPDATE what_ifs SET state = $2, finished_at = $3, failure = $4, answer = $5, step = '', percent = 0
WHERE id = $1 AND state IN ('waiting', 'running');

-- name: NodeSizes :many
SELECT count(*)::integer FROM gpus g JOIN nodes n ON n.id = g.node_id
WHERE g.pool_id = $1 AND g.retired_at IS NULL GROUP BY n.id ORDER BY lower(n.name);

-- name: Teams :many
SELECT t.id, t.name, t.weight::double precision AS weight, q.gpus, p.default_quota, q.borrow_limit
FROM teams t JOIN pools p ON p.id = $1 LEFT JOIN quotas q ON q.team_id = t.id AND q.pool_id = p.id
ORDER BY lower(t.name);

-- name: Recorded :one
SELECT count(*) AS jobs, coalesce(min(wanted_at), 'epoch')::timestamptz AS first_at, coalesce(max(wanted_at), 'epoch')::timestamptz AS last_at
FROM started_jobs WHERE pool_id = @pool_id AND wanted_at >= @from_at AND starts_at >= @from_at AND wanted_at < @to_at;

-- The same for all time. The first and the last of the jobs that have been summed are known to the hour.
-- name: AllRecorded :one
SELECT coalesce(sum(jobs), 0)::bigint AS jobs, coalesce(min(at), 'epoch')::timestamptz AS first_at, coalesce(max(at), 'epoch')::timestamptz AS last_at
FROM (
    SELECT d.jobs, d.hour AS at FROM demand_hours d WHERE d.pool_id = sqlc.arg(pool_id)::bigint AND d.jobs > 0
    UNION ALL
    SELECT 1, j.wanted_at FROM job_demand j WHERE j.pool_id = sqlc.arg(pool_id) AND j.state IN ('pending_approval', 'scheduled', 'queued', 'active')
    UNION ALL
    -- The upper bound excludes nothing, and tells the planner that they are few.
    SELECT 1, j.wanted_at FROM job_demand j WHERE j.pool_id = sqlc.arg(pool_id) AND j.state IN ('ended', 'cancelled')
      AND j.ends_at >= (SELECT until FROM summed WHERE name = 'demand_hours') AND j.ends_at < (SELECT 'infinity'::timestamptz)
    UNION ALL
    SELECT 1, least(i.submit_at, i.starts_at) FROM imported_jobs i WHERE i.pool_id = sqlc.arg(pool_id)
) recorded WHERE at < sqlc.arg(now)::timestamptz;

-- The bookings that were wanted in a period, or were still under way as it began. One that still runs counts as far as it has got.
-- name: Bookings :many
SELECT j.booking_id, j.team_id, b.owner_id, b.class_id, j.workload, j.gpus, b.interruptible, b.duration_s, j.wanted_at, j.starts_at, j.ended,
       (CASE WHEN j.ended THEN j.ends_at ELSE @now::timestamptz END)::timestamptz AS ends_at,
       (CASE WHEN j.ended THEN j.held_s ELSE
           (SELECT coalesce(extract(epoch FROM sum(least(r.ends_at, @now) - r.starts_at)), 0)
            FROM (SELECT starts_at, max(ends_at) AS ends_at FROM runs WHERE runs.booking_id = b.id AND starts_at < @now GROUP BY starts_at) r)
        END)::bigint AS held_s
FROM started_jobs j JOIN bookings b ON b.id = j.booking_id
WHERE NOT j.imported AND j.pool_id = @pool_id AND j.wanted_at < @to_at AND (j.wanted_at >= @from_at OR j.ends_at > @from_at OR NOT j.ended)
ORDER BY j.wanted_at, j.booking_id;

-- The same for imported jobs. Those wanted in the same second are in the order in which they started, and then in that of their ids.
-- name: ImportedJobs :many
SELECT team_id, unix_user, gpus, least(submit_at, starts_at)::timestamptz AS wanted_at, (submit_at IS NOT NULL)::boolean AS wait_known,
       starts_at, ends_at, running
FROM imported_jobs
WHERE pool_id = @pool_id AND least(submit_at, starts_at) < @to_at::timestamptz AND ends_at > @from_at::timestamptz
ORDER BY 4, starts_at, length(key), key, repeat;

-- By booking, the seconds for which all its GPUs stayed idle after they had been so for a while.
-- name: Reclaimable :many
WITH held AS (
    SELECT s.booking_id,
           range_agg(tstzrange(greatest(s.from_at, @from_at::timestamptz), s.to_at)) FILTER (WHERE s.state = 'idle')
               - coalesce(range_agg(tstzrange(s.from_at, s.to_at)) FILTER (WHERE s.state <> 'idle'), '{}') AS idle
    FROM spans s WHERE s.booking_id = ANY(@booking_ids::bigint[]) AND s.to_at > @from_at
    GROUP BY s.booking_id
)
SELECT held.booking_id::bigint AS booking_id,
       sum(greatest(0, extract(epoch FROM upper(stretch) - lower(stretch)) - @after_s::bigint))::bigint AS seconds
FROM held CROSS JOIN unnest(held.idle) AS stretch GROUP BY 1;
