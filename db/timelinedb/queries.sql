-- How many GPUs of a pool share an interval. A promise that is taken up is there as its run.
-- name: Loads :many
SELECT b.pool_id, (CASE WHEN r.borrowed THEN 'borrowed' ELSE 'running' END)::text AS kind,
       greatest(r.starts_at, @runs_from::timestamptz)::timestamptz AS starts_at, r.ends_at, r.gpus::integer AS gpus
FROM (
    SELECT booking_id, borrowed, starts_at, ends_at, count(*) AS gpus FROM runs
    WHERE @runs_from::timestamptz < @to_at::timestamptz AND ends_at > @runs_from::timestamptz AND starts_at < @to_at::timestamptz
    GROUP BY ends_at, starts_at, booking_id, borrowed
) r JOIN bookings b ON b.id = r.booking_id
WHERE @pool_id::bigint IN (0, b.pool_id)
UNION ALL
SELECT b.pool_id, 'promised', greatest(p.starts_at, @now::timestamptz), p.ends_at, p.gpus::integer
FROM bookings b, LATERAL (
    -- Until a booking has run, its own row says what it is promised.
    SELECT b.promised_start AS starts_at, b.ends_at, b.gpus::bigint AS gpus WHERE b.first_started IS NULL
    UNION ALL
    SELECT starts_at, ends_at, count(*) FROM promises WHERE b.first_started IS NOT NULL AND booking_id = b.id AND NOT taken_up GROUP BY 1, 2
) p
WHERE b.state IN ('pending_approval', 'scheduled', 'queued', 'active') AND @pool_id::bigint IN (0, b.pool_id)
  AND @now::timestamptz < @to_at::timestamptz AND p.ends_at > @from_at::timestamptz AND p.starts_at < @to_at::timestamptz
UNION ALL
SELECT pool_id, 'maintenance', lower(during), upper(during), count(*)::integer
FROM (
    SELECT m.pool_id, unnest(range_agg(tstzrange(m.starts_at, m.ends_at))) AS during
    FROM maintained_gpus m JOIN gpus g ON g.id = m.gpu_id
    WHERE m.ends_at > @from_at::timestamptz AND m.starts_at < @to_at::timestamptz AND g.retired_at IS NULL
    GROUP BY m.pool_id, m.gpu_id
) kept
GROUP BY pool_id, during;

-- name: Peaks :many
SELECT * FROM pool_peaks WHERE from_at >= @from_at::timestamptz AND from_at < @to_at::timestamptz AND @pool_id::bigint IN (0, pool_id);

-- name: Nodes :many
SELECT n.id, n.name, g.pool_id, (n.silent OR n.driver_state <> 'ok')::boolean AS troubled
FROM (SELECT DISTINCT node_id, pool_id FROM gpus WHERE retired_at IS NULL OR retired_at > @from_at::timestamptz) g
JOIN nodes n ON n.id = g.node_id
ORDER BY lower(n.name);

-- name: GPUs :many
SELECT id, node_id, uuid, index, (health <> 'failed' AND retired_at IS NULL)::boolean AS usable
FROM gpus
WHERE node_id = ANY (@node_ids::bigint[]) AND pool_id = @pool_id AND (retired_at IS NULL OR retired_at > @from_at::timestamptz)
ORDER BY index, id;

-- name: ClaimsOnGPUs :many
SELECT gpu_id, booking_id, (CASE WHEN borrowed THEN 'borrowed' WHEN finished THEN 'ended' ELSE 'running' END)::text AS kind, starts_at, ends_at, ''::text AS reason
FROM (SELECT unnest(@gpu_ids::bigint[]) AS id) wanted,
LATERAL (SELECT * FROM runs WHERE gpu_id = wanted.id AND tstzrange(starts_at, ends_at) && tstzrange(@from_at::timestamptz, @to_at::timestamptz) OFFSET 0) r
UNION ALL
SELECT gpu_id, booking_id, 'promised', greatest(starts_at, @now::timestamptz), ends_at, ''
FROM promises WHERE gpu_id = ANY (@gpu_ids::bigint[]) AND NOT taken_up AND ends_at > @from_at::timestamptz AND starts_at < @to_at::timestamptz
UNION ALL
SELECT g.gpu_id, 0, 'maintenance', m.starts_at, m.ends_at, m.reason
FROM maintained_gpus g JOIN maintenance m ON m.id = g.maintenance_id
WHERE g.gpu_id = ANY (@gpu_ids::bigint[]) AND m.ends_at > @from_at::timestamptz AND m.starts_at < @to_at::timestamptz;

-- name: ClaimsOfBookings :many
SELECT booking_id, (CASE WHEN borrowed THEN 'borrowed' WHEN finished THEN 'ended' ELSE 'running' END)::text AS kind, starts_at, ends_at, count(*)::integer AS gpus
FROM runs WHERE booking_id = ANY (@booking_ids::bigint[]) GROUP BY 1, 2, 3, 4
UNION ALL
SELECT booking_id, 'promised', greatest(starts_at, @now::timestamptz), ends_at, count(*)::integer
FROM promises WHERE booking_id = ANY (@booking_ids::bigint[]) AND NOT taken_up GROUP BY 1, 2, 3, 4;

-- The teams with a booking that reaches into the interval.
-- name: TeamsPresent :many
SELECT pool_id, team_id FROM bookings
WHERE @pool_id::bigint IN (0, pool_id) AND state IN ('pending_approval', 'scheduled', 'queued', 'active')
  AND coalesce(first_started, least(expected_start, promised_start)) < @to_at::timestamptz AND (ends_at IS NULL OR ends_at > @from_at::timestamptz)
UNION
SELECT p.id, t.id FROM pools p, teams t, LATERAL (
    SELECT FROM bookings b
    WHERE b.state = 'ended' AND b.pool_id = p.id AND b.team_id = t.id AND b.ends_at > @from_at::timestamptz AND b.first_started < @to_at::timestamptz
    ORDER BY b.ends_at LIMIT 1
) ended
WHERE @pool_id::bigint IN (0, p.id);

-- Each team's bookings that reach into the interval: the reader's first, then those that begin nearest to now.
-- name: TeamBookings :many
WITH candidates AS (
    SELECT id, team_id, owner_id, state = 'active' AS active, coalesce(first_started, least(expected_start, promised_start)) AS starts_at, 1::bigint AS counts
    FROM bookings
    WHERE pool_id = @pool_id::bigint AND state IN ('pending_approval', 'scheduled', 'queued', 'active') AND team_id = ANY (@team_ids::bigint[])
      AND coalesce(first_started, least(expected_start, promised_start)) < @to_at::timestamptz AND (ends_at IS NULL OR ends_at > @from_at::timestamptz)
    UNION ALL
    -- Of the many that have ended only the best are sorted, and the first of those counts for all.
    SELECT e.id, t.id, e.owner_id, false, e.first_started, CASE WHEN row_number() OVER (PARTITION BY t.id) = 1 THEN e.total ELSE 0 END
    FROM (SELECT unnest(@team_ids::bigint[]) AS id) t, LATERAL (
        SELECT b.id, b.owner_id, b.first_started, count(*) OVER () AS total FROM bookings b
        WHERE b.state = 'ended' AND b.pool_id = @pool_id::bigint AND b.team_id = t.id AND b.ends_at > @from_at::timestamptz AND b.first_started < @to_at::timestamptz
        ORDER BY b.owner_id <> @reader_id::bigint, b.first_started DESC, b.id LIMIT sqlc.arg(most)::integer
    ) e
)
SELECT team_id::bigint AS team_id, sum(counts)::integer AS total,
       (array_agg(id ORDER BY owner_id <> @reader_id::bigint, NOT active, abs(date_part('epoch', starts_at - @now::timestamptz)), id))[1:sqlc.arg(most)::integer]::bigint[] AS booking_ids
FROM candidates GROUP BY team_id;

-- The waiting bookings that are expected before their promise, or have none.
-- name: Expected :many
SELECT id, count(*) OVER ()::integer AS total FROM bookings
WHERE pool_id = @pool_id AND state = 'queued' AND expected_start < least(promised_start, @to_at::timestamptz)
  AND (duration_s IS NULL OR expected_start + (duration_s - used_s) * interval '1 second' > @from_at::timestamptz)
ORDER BY owner_id <> @reader_id::bigint, expected_start, id LIMIT @most::integer;

-- name: Bookings :many
SELECT b.id, b.name, b.owner_id, b.team_id, o.name AS owner, t.name AS team, b.state, b.gpus, b.duration_s, b.used_s, b.ends_at, b.expected_start, b.promised_start
FROM bookings b JOIN principals o ON o.id = b.owner_id JOIN teams t ON t.id = b.team_id
WHERE b.id = ANY (@booking_ids::bigint[]);

-- name: BusyOnGPUs :many
SELECT gpu_id, from_at, to_at FROM spans
WHERE gpu_id = ANY (@gpu_ids::bigint[]) AND state = 'busy' AND to_at > @from_at::timestamptz AND from_at < @to_at::timestamptz;

-- name: BusyOfBookings :many
SELECT booking_id::bigint AS booking_id, from_at, to_at, count(*)::integer AS gpus FROM spans
WHERE booking_id = ANY (@booking_ids::bigint[]) AND state = 'busy' AND to_at > @from_at::timestamptz AND from_at < @to_at::timestamptz
GROUP BY 1, 2, 3;
