-- marked_from only says how much work a GPU will be: its marks may change until they are taken.
-- name: GPUsAfter :many
SELECT g.id, g.pool_id, p.walk_up, g.installed_at, g.retired_at,
       coalesce((SELECT to_at FROM open_spans WHERE gpu_id = g.id AND last),
                (SELECT max(to_at) FROM ONLY spans WHERE gpu_id = g.id), g.installed_at)::timestamptz AS built_to,
       coalesce((SELECT min(from_at) FROM dirty_gpus d WHERE d.gpu_id = g.id), '9999-01-01')::timestamptz AS marked_from
FROM gpus g JOIN pools p ON p.id = g.pool_id WHERE g.id > @after_id::bigint ORDER BY g.id LIMIT @row_limit::bigint;

-- Mostly the run that goes on reaches back far enough, and that spares a search among all that there have been.
-- name: RunsSince :many
SELECT wanted.gpu_id::bigint AS gpu_id, b.id AS booking_id, b.pool_id, r.starts_at, r.ends_at, r.borrowed, r.noticed, b.owner_id, b.colleague_ids
FROM (SELECT unnest(@gpu_ids::bigint[]) AS gpu_id, unnest(@from_ats::timestamptz[]) AS from_at) wanted
LEFT JOIN runs present ON present.gpu_id = wanted.gpu_id AND NOT present.finished AND present.starts_at <= wanted.from_at AND present.ends_at > wanted.from_at
CROSS JOIN LATERAL (
    SELECT past.booking_id, past.starts_at, past.ends_at, past.borrowed, past.noticed FROM runs past
    WHERE present.gpu_id IS NULL AND past.gpu_id = wanted.gpu_id AND tstzrange(past.starts_at, past.ends_at) && tstzrange(wanted.from_at, NULL)
    UNION ALL
    SELECT present.booking_id, present.starts_at, present.ends_at, present.borrowed, present.noticed WHERE present.gpu_id IS NOT NULL
    OFFSET 0
) r
JOIN bookings b ON b.id = r.booking_id
ORDER BY 1, r.starts_at;

-- Which of the bookings had used their GPU before its mark.
-- name: UsedBefore :many
SELECT wanted.gpu_id::bigint AS gpu_id, wanted.booking_id::bigint AS booking_id
FROM (SELECT unnest(@gpu_ids::bigint[]) AS gpu_id, unnest(@booking_ids::bigint[]) AS booking_id, unnest(@from_ats::timestamptz[]) AS from_at) wanted
WHERE EXISTS (SELECT FROM spans s WHERE s.booking_id = wanted.booking_id AND s.gpu_id = wanted.gpu_id AND s.from_at < wanted.from_at
              AND (s.state = 'busy' OR s.state = 'idle' AND s.cause <> 'never_started') OFFSET 0);

-- The step in force at the time, and all after it.
-- name: PressureSince :many
SELECT p.pool_id, p.from_at, p.cause FROM pools
JOIN pressure p ON p.pool_id = pools.id
 AND p.from_at >= coalesce((SELECT max(from_at) FROM pressure WHERE pool_id = pools.id AND from_at <= @since::timestamptz), @since)
ORDER BY p.pool_id, p.from_at;

-- name: SpansOfUsers :many
SELECT gpu_id, pool_id, min(from_at)::timestamptz AS from_at, max(to_at)::timestamptz AS to_at
FROM spans WHERE users && @users::text[] GROUP BY gpu_id, pool_id;

-- name: MaintenanceSince :many
SELECT gpu_id, kind, starts_at, ends_at FROM maintained_gpus WHERE gpu_id = ANY (@gpu_ids::bigint[]) AND ends_at > @since::timestamptz;

-- name: OpenSpans :many
SELECT gpu_id, from_at, to_at, pool_id, state, cause, booking_id, paying_id, users, borrowed
FROM open_spans WHERE gpu_id = ANY (@gpu_ids::bigint[]) ORDER BY gpu_id, last;

-- name: PutOpenSpans :exec
INSERT INTO open_spans (gpu_id, last, from_at, to_at, pool_id, state, cause, booking_id, paying_id, users, borrowed)
SELECT gpu_id, last, from_at, to_at, pool_id, state, cause, nullif(booking_id, 0), nullif(paying_id, 0),
       CASE users WHEN '' THEN '{}' ELSE trim_array(string_to_array(users, E'\n'), 1) END, borrowed
FROM (SELECT unnest(@gpu_ids::bigint[]) AS gpu_id, unnest(@lasts::boolean[]) AS last, unnest(@from_ats::timestamptz[]) AS from_at,
             unnest(@to_ats::timestamptz[]) AS to_at, unnest(@pool_ids::bigint[]) AS pool_id, unnest(@states::text[]) AS state,
             unnest(@causes::text[]) AS cause, unnest(@booking_ids::bigint[]) AS booking_id, unnest(@paying_ids::bigint[]) AS paying_id,
             unnest(@users::text[]) AS users, unnest(@borrowed::boolean[]) AS borrowed) put
ON CONFLICT (gpu_id, last) DO UPDATE SET from_at = excluded.from_at, to_at = excluded.to_at, pool_id = excluded.pool_id, state = excluded.state,
    cause = excluded.cause, booking_id = excluded.booking_id, paying_id = excluded.paying_id, users = excluded.users, borrowed = excluded.borrowed;

-- name: DropOpenSpans :exec
DELETE FROM open_spans s USING (SELECT unnest(@gpu_ids::bigint[]) AS gpu_id, unnest(@lasts::boolean[]) AS last) gone
WHERE s.gpu_id = gone.gpu_id AND s.last = gone.last;

-- The span that ends at a mark is taken too, so that it can grow.
-- name: TakeSpans :many
DELETE FROM ONLY spans s
USING (SELECT unnest(@gpu_ids::bigint[]) AS gpu_id, unnest(@from_ats::timestamptz[]) AS from_at) wanted
WHERE s.gpu_id = wanted.gpu_id AND s.to_at >= wanted.from_at
RETURNING s.*;

-- name: InsertSpans :copyfrom
INSERT INTO spans (gpu_id, from_at, to_at, pool_id, state, cause, booking_id, paying_id, users, borrowed)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10);

-- name: Installed :one
SELECT coalesce(sum(greatest(0, extract(epoch FROM least(retired_at, @to_at::timestamptz) - greatest(installed_at, @from_at::timestamptz)))), 0)::bigint
FROM gpus JOIN nodes n ON n.id = gpus.node_id
WHERE @pool_id::bigint IN (0, pool_id) AND @node::text IN ('', lower(n.name));

-- name: SecondsByState :many
SELECT s.state, s.cause, sum(greatest(0, extract(epoch FROM least(s.to_at, g.retired_at, @to_at::timestamptz) - greatest(s.from_at, @from_at::timestamptz))))::bigint AS seconds
FROM gpus g JOIN nodes n ON n.id = g.node_id
JOIN spans s ON s.gpu_id = g.id AND s.to_at > @from_at AND s.from_at < @to_at
WHERE @pool_id::bigint IN (0, g.pool_id) AND @node::text IN ('', lower(n.name))
GROUP BY s.state, s.cause;

-- name: BookingSeconds :many
SELECT state, sum(extract(epoch FROM to_at - from_at))::bigint AS seconds FROM spans WHERE booking_id = $1 GROUP BY state;

-- name: NodeExists :one
SELECT EXISTS (SELECT FROM nodes WHERE lower(name) = @node::text);

-- name: GPUsNow :many
SELECT g.id, g.uuid, g.index, g.model, g.compute_capability, g.parent_uuid, g.memory_mib, g.shared_memory, g.health, g.fault, g.pool_id, p.name AS pool, p.walk_up, g.node_id, n.name AS node,
       (n.silent OR n.driver_state <> 'ok')::boolean AS silent,
       r.booking_id, r.starts_at, r.ends_at, r.borrowed, r.noticed, b.owner_id, b.class_id, b.name AS booking_name, b.team_id, t.name AS team, o.name AS owner
FROM gpus g
JOIN nodes n ON n.id = g.node_id
JOIN pools p ON p.id = g.pool_id
LEFT JOIN runs r ON r.gpu_id = g.id AND NOT r.finished
LEFT JOIN bookings b ON b.id = r.booking_id
LEFT JOIN teams t ON t.id = b.team_id
LEFT JOIN principals o ON o.id = b.owner_id
WHERE g.retired_at IS NULL AND @pool_id::bigint IN (0, g.pool_id) AND @node::text IN ('', lower(n.name))
  AND (@booking_id::bigint = 0 OR r.booking_id = @booking_id) AND (@node_ids::bigint[] IS NULL OR g.node_id = ANY (@node_ids::bigint[]))
ORDER BY lower(n.name), g.index, g.id;

-- An hour's energy is shared by time among the spans that reports covered.
-- name: SumEnergy :exec
WITH used AS (
    SELECT b.team_id, sum(h.energy_j::double precision / h.seconds * extract(epoch FROM
               least(s.to_at, h.hour + interval '1 hour', sqlc.arg(to_at)::timestamptz) - greatest(s.from_at, h.hour, sqlc.arg(from_at)::timestamptz))) AS energy_j
    FROM pools
    JOIN spans s ON s.pool_id = pools.id AND s.to_at > sqlc.arg(from_at) AND s.from_at < sqlc.arg(to_at) AND s.state <> 'unknown'
    JOIN bookings b ON b.id = s.paying_id
    JOIN hours h ON h.gpu_id = s.gpu_id AND h.hour > greatest(s.from_at, sqlc.arg(from_at)) - interval '1 hour' AND h.hour < least(s.to_at, sqlc.arg(to_at))
    WHERE h.energy_j IS NOT NULL
    GROUP BY b.team_id
), gone AS (
    DELETE FROM team_energy e WHERE e.day = sqlc.arg(day)::date AND e.team_id NOT IN (SELECT team_id FROM used)
)
INSERT INTO team_energy (day, team_id, energy_j) SELECT sqlc.arg(day), team_id, energy_j FROM used
ON CONFLICT (day, team_id) DO UPDATE SET energy_j = excluded.energy_j;

-- name: NodesHeldBy :many
SELECT DISTINCT g.node_id FROM runs r JOIN gpus g ON g.id = r.gpu_id WHERE r.booking_id = $1 AND NOT r.finished;
