-- How the time of each kind changes between consecutive edges, which ascend: by how many GPUs, and how many
-- seconds that adds within the slot. Slot 1 lies between the first two.
-- What no sweep has reached yet is unknown, so that the rows add up to the time installed.
-- name: ChangesBySlot :many
WITH picked AS MATERIALIZED (
    SELECT g.id, g.pool_id, g.installed_at, least(g.retired_at, @to_at::timestamptz) AS until FROM gpus g WHERE @pool_id::bigint IN (0, g.pool_id)
), found AS MATERIALIZED (
    SELECT s.gpu_id, s.pool_id, s.state, s.cause, s.booking_id, s.from_at, s.to_at FROM spans s
    WHERE s.pool_id = ANY (ARRAY(SELECT id FROM pools)) AND s.to_at > @from_at::timestamptz AND s.from_at < @to_at
), parts AS (
    SELECT picked.pool_id AS gpu_pool_id, s.pool_id, s.state, s.cause, s.booking_id,
           greatest(s.from_at, @from_at) AS from_at, least(s.to_at, picked.until) AS to_at, count(*) AS gpus
    FROM picked JOIN found s ON s.gpu_id = picked.id GROUP BY 1, 2, 3, 4, 5, 6, 7
    UNION ALL
    SELECT picked.pool_id, picked.pool_id, 'unknown', 'no_report', NULL, greatest(@from_at, picked.installed_at, built.to_at), picked.until, 1
    FROM picked LEFT JOIN (SELECT gpu_id, max(to_at) AS to_at FROM found GROUP BY gpu_id) built ON built.gpu_id = picked.id
), changes AS (
    SELECT parts.gpu_pool_id, parts.pool_id, parts.state, parts.cause, coalesce((SELECT b.team_id FROM bookings b WHERE b.id = parts.booking_id), 0) AS team_id,
           unnest(ARRAY[parts.from_at, parts.to_at])::timestamptz AS at, unnest(ARRAY[parts.gpus, -parts.gpus])::bigint AS gpus
    FROM parts WHERE parts.to_at > parts.from_at
)
SELECT gpu_pool_id::bigint AS gpu_pool_id, pool_id::bigint AS pool_id, team_id::bigint AS team_id, state::text AS state, cause::text AS cause,
       width_bucket(c.at, @edges::timestamptz[])::integer AS slot, sum(gpus)::bigint AS gpus,
       sum(gpus * date_part('epoch', (@edges::timestamptz[])[width_bucket(c.at, @edges::timestamptz[]) + 1] - c.at)::bigint)::bigint AS seconds
FROM changes c WHERE c.at < @to_at::timestamptz AND @team_id::bigint IN (0, c.team_id)
GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY 1, 2, 3, 4, 5, 6;

-- name: SummedUntil :one
SELECT until FROM summed WHERE name = 'span_hours';

-- name: LockSummed :one
SELECT greatest(until, (SELECT date_trunc('hour', min(installed_at), 'UTC') FROM gpus))::timestamptz AS since, until
FROM summed WHERE name = 'span_hours' FOR UPDATE;

-- name: DropSpanHours :exec
DELETE FROM span_hours WHERE hour >= @from_at::timestamptz AND hour < @to_at::timestamptz;

-- name: InsertSpanHours :copyfrom
INSERT INTO span_hours (hour, gpu_pool_id, pool_id, team_id, seconds, state, cause) VALUES ($1, $2, $3, $4, $5, $6, $7);

-- name: SetSummedUntil :exec
UPDATE summed SET until = $1 WHERE name = 'span_hours';

-- Slot 1 begins at the first of the starts.
-- name: SummedBySlot :many
SELECT width_bucket(hour, @starts::timestamptz[])::integer AS slot, pool_id, team_id, state, cause, sum(seconds)::bigint AS seconds
FROM span_hours
WHERE hour >= @from_at::timestamptz AND hour < @to_at::timestamptz AND @pool_id::bigint IN (0, gpu_pool_id) AND @team_id::bigint IN (0, team_id)
GROUP BY 1, 2, 3, 4, 5;

-- name: SummedByHour :many
SELECT hour, state, sum(seconds)::bigint AS seconds
FROM span_hours
WHERE hour >= @from_at::timestamptz AND hour < @to_at::timestamptz AND @pool_id::bigint IN (0, gpu_pool_id) AND @team_id::bigint IN (0, team_id)
  AND state IN ('busy', 'idle', 'occupied')
GROUP BY 1, 2;

-- name: TeamNames :many
SELECT id, name FROM teams;

-- Each GPU whose newest span is a waste, and since when it has been that without a break.
-- The spans of a node that is well end with the unknown seconds since its last report, which are passed over.
-- name: WastedGPUs :many
WITH suspects AS MATERIALIZED (
    -- For most GPUs the last two spans show that there is nothing to look for.
    SELECT id, node_id, pool_id, installed_at FROM gpus WHERE retired_at IS NULL AND id NOT IN (
        SELECT gpu_id FROM open_spans WHERE state <> 'unknown' OR to_at - from_at > interval '2 minutes'
        GROUP BY gpu_id HAVING NOT bool_or(state IN ('failed', 'idle', 'occupied')))
)
SELECT g.pool_id, p.name AS pool, n.name AS node, newest.state, newest.cause, newest.to_at,
       coalesce((SELECT s.to_at FROM spans s
                 WHERE s.gpu_id = g.id AND s.to_at < newest.to_at AND (s.state <> newest.state OR s.state <> 'failed' AND s.booking_id IS DISTINCT FROM newest.booking_id)
                 ORDER BY s.to_at DESC LIMIT 1), g.installed_at)::timestamptz AS since,
       coalesce(b.id, 0)::bigint AS booking_id, coalesce(b.name, '')::text AS booking_name, coalesce(b.gpus, 0)::integer AS booked,
       coalesce(t.id, 0)::bigint AS team_id, coalesce(t.name, '')::text AS team
FROM suspects g
JOIN nodes n ON n.id = g.node_id
JOIN pools p ON p.id = g.pool_id
CROSS JOIN LATERAL (
    SELECT s.state, s.cause, s.to_at, s.booking_id FROM spans s WHERE s.gpu_id = g.id AND (s.state <> 'unknown' OR s.to_at - s.from_at > interval '2 minutes')
    ORDER BY s.to_at DESC LIMIT 1) newest
LEFT JOIN bookings b ON b.id = newest.booking_id AND newest.state <> 'failed'
LEFT JOIN teams t ON t.id = b.team_id
WHERE newest.state IN ('failed', 'idle', 'occupied') AND (newest.state = 'failed' OR newest.state IN ('idle', 'occupied') AND b.state = 'active')
  AND @pool_id::bigint IN (0, g.pool_id) AND @team_id::bigint IN (0, b.team_id)
ORDER BY g.id;

-- The GPUs of the running services, each with its hourly sums up to summed_to.
-- name: ServiceLoads :many
SELECT b.id AS booking_id, b.name AS booking_name, t.name AS team, p.name AS pool, b.gpus, r.gpu_id, coalesce(g.memory_mib, 0)::bigint AS memory_mib,
       greatest(r.starts_at, @since::timestamptz)::timestamptz AS since,
       coalesce(summed.seconds, 0)::bigint AS seconds, coalesce(summed.work, 0)::float8 AS percent_seconds, coalesce(summed.peak, 0)::bigint AS peak_mib
FROM runs r JOIN bookings b ON b.id = r.booking_id JOIN classes c ON c.id = b.class_id JOIN gpus g ON g.id = r.gpu_id
JOIN teams t ON t.id = b.team_id JOIN pools p ON p.id = b.pool_id,
LATERAL (SELECT sum(h.seconds) AS seconds, sum(h.utilization::float8 * h.seconds) AS work, max(h.memory_used_mib) AS peak FROM hours h
         WHERE h.gpu_id = r.gpu_id AND h.hour >= greatest(r.starts_at, @since::timestamptz) AND h.hour < @summed_to::timestamptz
           AND h.utilization IS NOT NULL AND h.memory_used_mib IS NOT NULL) summed
WHERE NOT r.finished AND c.open_ended AND g.uuid NOT LIKE 'MIG-%'
  AND @pool_id::bigint IN (0, b.pool_id) AND @team_id::bigint IN (0, b.team_id)
ORDER BY b.gpus DESC, b.id;

-- name: TeamsWithoutDigest :many
SELECT t.id, t.name FROM teams t WHERE NOT EXISTS (SELECT FROM digests d WHERE d.team_id = t.id AND d.week = $1) ORDER BY t.id;

-- name: ClaimDigest :execrows
INSERT INTO digests (team_id, week) VALUES ($1, $2) ON CONFLICT DO NOTHING;

-- The stretches in which all of a booking's GPUs were idle, in order. A booking that was never used has to_at for used_at.
-- name: IdleStretches :many
WITH held AS (
    SELECT s.booking_id,
           range_agg(tstzrange(greatest(s.from_at, @from_at::timestamptz), least(s.to_at, @to_at::timestamptz))) FILTER (WHERE s.state = 'idle')
               - coalesce(range_agg(tstzrange(s.from_at, s.to_at)) FILTER (WHERE s.state <> 'idle'), '{}') AS idle,
           min(s.from_at) FILTER (WHERE s.state = 'busy' OR s.state = 'idle' AND s.cause <> 'never_started') AS used_at,
           max(s.to_at) FILTER (WHERE s.state = 'busy') AS busy_until
    FROM spans s WHERE s.booking_id IS NOT NULL AND s.to_at > @from_at AND s.from_at < @to_at
    GROUP BY s.booking_id
)
SELECT b.id AS booking_id, b.name AS booking_name, t.name AS team, b.pool_id, b.class_id, b.gpus,
       lower(stretch)::timestamptz AS from_at, upper(stretch)::timestamptz AS to_at,
       coalesce(held.used_at, @to_at)::timestamptz AS used_at, coalesce(held.busy_until, @from_at)::timestamptz AS busy_until
FROM held JOIN bookings b ON b.id = held.booking_id JOIN teams t ON t.id = b.team_id CROSS JOIN unnest(held.idle) AS stretch
ORDER BY b.id, 7;

-- The intervals in which someone waited for a pool, in order.
-- name: Waits :many
SELECT w.pool_id, w.from_at, w.to_at::timestamptz AS to_at
FROM (SELECT p.pool_id, p.cause, p.from_at, lead(p.from_at, 1, @now::timestamptz) OVER (PARTITION BY p.pool_id ORDER BY p.from_at) AS to_at FROM pressure p) w
WHERE w.cause <> 'no_demand' AND w.to_at > @since::timestamptz
ORDER BY w.from_at;

-- name: PoolNames :many
SELECT id, name FROM pools;
