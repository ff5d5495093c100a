-- name: GPUsAfter :many
SELECT g.id, g.pool_id, g.installed_at, g.retired_at,
       coalesce((SELECT max(to_at) FROM spans WHERE gpu_id = g.id), g.installed_at)::timestamptz AS built_to
FROM gpus g WHERE g.id > @after_id::bigint ORDER BY g.id LIMIT @row_limit::bigint;

-- name: RunsSince :many
SELECT r.gpu_id, r.booking_id, b.pool_id, r.starts_at, r.ends_at
FROM (SELECT unnest(@gpu_ids::bigint[]) AS gpu_id, unnest(@from_ats::timestamptz[]) AS from_at) wanted
JOIN runs r ON r.gpu_id = wanted.gpu_id AND tstzrange(r.starts_at, r.ends_at) && tstzrange(wanted.from_at, NULL)
JOIN bookings b ON b.id = r.booking_id
ORDER BY r.gpu_id, r.starts_at;

-- name: MaintenanceSince :many
SELECT gpu_id, kind, starts_at, ends_at FROM maintained_gpus WHERE gpu_id = ANY (@gpu_ids::bigint[]) AND ends_at > @since::timestamptz;

-- The span that ends at a mark is taken too, so that it can grow.
-- name: TakeSpans :many
DELETE FROM spans s
USING (SELECT unnest(@gpu_ids::bigint[]) AS gpu_id, unnest(@from_ats::timestamptz[]) AS from_at) wanted
WHERE s.gpu_id = wanted.gpu_id AND s.to_at >= wanted.from_at
RETURNING s.*;

-- name: InsertSpans :copyfrom
INSERT INTO spans (gpu_id, from_at, to_at, state, booking_id) VALUES ($1, $2, $3, $4, $5);

-- name: Installed :one
SELECT coalesce(sum(greatest(0, extract(epoch FROM least(retired_at, @to_at::timestamptz) - greatest(installed_at, @from_at::timestamptz)))), 0)::bigint
FROM gpus JOIN nodes n ON n.id = gpus.node_id
WHERE @pool_id::bigint IN (0, pool_id) AND @node::text IN ('', lower(n.name));

-- name: SecondsByState :many
SELECT s.state, sum(greatest(0, extract(epoch FROM least(s.to_at, g.retired_at, @to_at::timestamptz) - greatest(s.from_at, @from_at::timestamptz))))::bigint AS seconds
FROM gpus g JOIN nodes n ON n.id = g.node_id
JOIN spans s ON s.gpu_id = g.id AND s.to_at > @from_at AND s.from_at < @to_at
WHERE @pool_id::bigint IN (0, g.pool_id) AND @node::text IN ('', lower(n.name))
GROUP BY s.state;

-- name: BookingSeconds :many
SELECT state, sum(extract(epoch FROM to_at - from_at))::bigint AS seconds FROM spans WHERE booking_id = $1 GROUP BY state;

-- name: NodeExists :one
SELECT EXISTS (SELECT FROM nodes WHERE lower(name) = @node::text);

-- name: GPUsNow :many
SELECT g.id, g.uuid, g.index, g.model, g.memory_mib, g.health, g.fault, g.pool_id, p.name AS pool, n.name AS node,
       (n.silent OR n.driver_state <> 'ok')::boolean AS silent,
       r.booking_id, r.ends_at, r.borrowed, b.name AS booking_name, b.team_id, t.name AS team, o.name AS owner
FROM gpus g
JOIN nodes n ON n.id = g.node_id
JOIN pools p ON p.id = g.pool_id
LEFT JOIN runs r ON r.gpu_id = g.id AND NOT r.finished
LEFT JOIN bookings b ON b.id = r.booking_id
LEFT JOIN teams t ON t.id = b.team_id
LEFT JOIN principals o ON o.id = b.owner_id
WHERE g.retired_at IS NULL AND @pool_id::bigint IN (0, g.pool_id) AND @node::text IN ('', lower(n.name))
  AND (@booking_id::bigint = 0 OR r.booking_id = @booking_id)
ORDER BY lower(n.name), g.index, g.id;
