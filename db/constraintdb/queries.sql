-- The waits of an interval, cut to it.
-- name: Waits :many
SELECT w.booking_id, b.name, t.name AS team, w.pool_id, p.name AS pool, w.gpus, w.reason,
       greatest(w.from_at, @from_at::timestamptz)::timestamptz AS from_at, least(w.to_at, @to_at::timestamptz)::timestamptz AS to_at
FROM waits w JOIN bookings b ON b.id = w.booking_id JOIN teams t ON t.id = b.team_id JOIN pools p ON p.id = w.pool_id
WHERE (w.to_at IS NULL OR w.to_at > greatest(w.from_at, @from_at::timestamptz)) AND w.from_at < @to_at::timestamptz AND @pool_id::bigint IN (0, w.pool_id)
ORDER BY w.pool_id, w.from_at;

-- By how much the count of a pool's GPUs of each kind changes, and when. Covered counts all that have a span.
-- Starved GPUs are taken out of the idle ones. A class that is exempt from reclaim keeps those that are merely idle.
-- name: SupplyChanges :many
WITH exempt AS MATERIALIZED (
    SELECT b.id FROM bookings b WHERE b.class_id = ANY (ARRAY(SELECT id FROM classes WHERE exempt)) AND b.state IN ('pending_approval', 'scheduled', 'queued', 'active')
    UNION ALL
    SELECT b.id FROM bookings b WHERE b.class_id = ANY (ARRAY(SELECT id FROM classes WHERE exempt)) AND b.state IN ('ended', 'cancelled') AND b.ends_at > @from_at::timestamptz
), kinds AS (
    SELECT s.from_at, s.to_at, count(*)::integer AS gpus, CASE
        WHEN s.state = 'idle' AND s.booking_id NOT IN (SELECT id FROM exempt) THEN 'idle'
        WHEN s.state = 'maintenance' THEN 'maintenance'
        WHEN s.booking_id IS NOT NULL THEN 'held'
        WHEN s.state = 'failed' OR s.cause = 'node_down' THEN 'failed'
        ELSE 'free' END AS kind
    FROM spans s
    WHERE s.pool_id = @pool_id::bigint AND s.to_at > @from_at::timestamptz AND s.from_at < @to_at::timestamptz
    GROUP BY 1, 2, 4
    UNION ALL
    SELECT s.from_at, s.to_at, unnest(ARRAY[1, -1]), unnest(ARRAY['starved', 'idle'])
    FROM starved_spans s
    WHERE s.pool_id = @pool_id::bigint AND s.to_at > @from_at::timestamptz AND s.from_at < @to_at::timestamptz AND s.booking_id NOT IN (SELECT id FROM exempt)
), edges AS (
    SELECT unnest(ARRAY[from_at, to_at]) AS at, kind, unnest(ARRAY[gpus, -gpus]) AS change FROM kinds
)
SELECT at::timestamptz AS at, sum(change)::integer AS covered,
       coalesce(sum(change) FILTER (WHERE kind = 'free'), 0)::integer AS free, coalesce(sum(change) FILTER (WHERE kind = 'idle'), 0)::integer AS idle,
       coalesce(sum(change) FILTER (WHERE kind = 'starved'), 0)::integer AS starved, coalesce(sum(change) FILTER (WHERE kind = 'failed'), 0)::integer AS failed,
       coalesce(sum(change) FILTER (WHERE kind = 'maintenance'), 0)::integer AS maintenance
FROM edges GROUP BY 1 ORDER BY 1;

-- name: Starved :many
SELECT input, sum(extract(epoch FROM least(to_at, @to_at::timestamptz) - greatest(from_at, @from_at::timestamptz)))::bigint AS gpu_seconds,
       count(DISTINCT booking_id)::integer AS bookings
FROM starved_spans
WHERE to_at > @from_at::timestamptz AND from_at < @to_at::timestamptz AND @pool_id::bigint IN (0, pool_id)
GROUP BY input;

-- name: ImportedWaits :one
SELECT count(*)::integer AS jobs,
       coalesce(sum(gpus * extract(epoch FROM least(starts_at, @to_at::timestamptz) - greatest(submit_at, @from_at::timestamptz))), 0)::bigint AS gpu_seconds
FROM imported_jobs
WHERE submit_at < starts_at AND starts_at > @from_at::timestamptz AND submit_at < @to_at::timestamptz AND @pool_id::bigint IN (0, pool_id);
