-- name: Experiments :many
SELECT e.id, e.name, e.changed_on, e.weeks, coalesce(e.pool_id, 0)::bigint AS pool_id, coalesce(p.name, '')::text AS pool
FROM experiments e LEFT JOIN pools p ON p.id = e.pool_id ORDER BY e.changed_on DESC, e.id DESC;

-- name: AddExperiment :one
INSERT INTO experiments (name, changed_on, pool_id, weeks) VALUES ($1, $2, $3, $4) RETURNING id;

-- name: RemoveExperiment :execrows
DELETE FROM experiments WHERE id = $1;

-- The jobs of the weeks between consecutive edges; week 1 lies between the first two.
-- A week is left out if the records begin after its first day, or no job ran in it.
-- name: JobsByWeek :many
WITH jobs AS MATERIALIZED (
    SELECT j.starts_at, j.ends_at, j.wait_known, extract(epoch FROM j.starts_at - j.wanted_at)::float8 AS wait_s, j.gpus * j.held_s AS gpu_seconds,
           j.ended AND j.outcome IN ('', 'completed') AS finished
    FROM started_jobs j WHERE @pool_id::bigint IN (0, j.pool_id) AND j.ends_at >= (@edges::timestamptz[])[1] AND j.starts_at < @to_at::timestamptz
), weeks AS (
    SELECT week, (@edges::timestamptz[])[week] AS from_at, (@edges::timestamptz[])[week + 1] AS to_at
    FROM generate_series(1, cardinality(@edges::timestamptz[]) - 1) AS week
)
SELECT w.week::integer AS week,
       (count(*) FILTER (WHERE j.wait_known AND j.starts_at >= w.from_at))::integer AS starts,
       coalesce(avg(j.wait_s) FILTER (WHERE j.wait_known AND j.starts_at >= w.from_at), 0)::float8 AS mean_wait_s,
       coalesce(percentile_disc(0.95) WITHIN GROUP (ORDER BY j.wait_s) FILTER (WHERE j.wait_known AND j.starts_at >= w.from_at), 0)::float8 AS p95_wait_s,
       coalesce(sum(j.gpu_seconds) FILTER (WHERE j.finished AND j.ends_at <= w.to_at), 0)::bigint AS finished_seconds
FROM weeks w JOIN jobs j ON j.starts_at < w.to_at AND j.ends_at > w.from_at
WHERE w.from_at + interval '1 day' > least((SELECT min(b.first_started) FROM bookings b WHERE @pool_id IN (0, b.pool_id)),
                                           (SELECT min(i.starts_at) FROM imported_jobs i WHERE @pool_id IN (0, i.pool_id)))
GROUP BY w.week;

-- The hourly sums serve as far as they go, unless the weeks begin within an hour.
-- name: HeldByWeek :many
WITH sums AS MATERIALIZED (
    SELECT CASE WHEN EXISTS (SELECT FROM unnest(@edges::timestamptz[]) AS edge WHERE date_trunc('hour', edge, 'UTC') <> edge) THEN (@edges::timestamptz[])[1]
                ELSE greatest((@edges::timestamptz[])[1], least(until, @to_at::timestamptz)) END AS until
    FROM summed WHERE name = 'span_hours'
), rest AS (
    SELECT s.state, greatest(s.from_at, (SELECT until FROM sums)) AS from_at, least(s.to_at, @to_at) AS to_at FROM spans s
    WHERE (SELECT until FROM sums) < @to_at AND s.state IN ('busy', 'idle') AND @pool_id::bigint IN (0, s.pool_id)
      AND s.pool_id = ANY (ARRAY(SELECT id FROM pools)) AND s.to_at > (SELECT until FROM sums) AND s.from_at < @to_at
)
SELECT week::integer AS week, s.state::text AS state,
       sum(extract(epoch FROM least(s.to_at, (@edges::timestamptz[])[week + 1]) - greatest(s.from_at, (@edges::timestamptz[])[week])))::bigint AS seconds
FROM rest s CROSS JOIN generate_series(width_bucket(s.from_at, @edges::timestamptz[]), width_bucket(s.to_at - interval '1 microsecond', @edges::timestamptz[])) AS week
GROUP BY 1, 2
UNION ALL
SELECT width_bucket(h.hour, @edges::timestamptz[])::integer, h.state, sum(h.seconds)::bigint FROM span_hours h
WHERE h.hour >= (@edges::timestamptz[])[1] AND h.hour < (SELECT until FROM sums) AND h.state IN ('busy', 'idle') AND @pool_id::bigint IN (0, h.pool_id)
GROUP BY 1, 2;
