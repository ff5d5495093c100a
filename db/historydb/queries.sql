-- The GPUs of a node, or one GPU, for as long as they were installed; or a booking's runs.
-- name: Stays :many
SELECT g.id, g.uuid, g.index, g.model, g.memory_mib, g.node_id, n.name AS node,
       g.installed_at::timestamptz AS from_at, least(g.retired_at, @now::timestamptz)::timestamptz AS to_at
FROM gpus g JOIN nodes n ON n.id = g.node_id
WHERE g.node_id = @node_id::bigint OR g.uuid = @uuid::text
UNION ALL
SELECT g.id, g.uuid, g.index, g.model, g.memory_mib, g.node_id, n.name, r.starts_at, least(r.ends_at, @now::timestamptz)
FROM runs r JOIN gpus g ON g.id = r.gpu_id JOIN nodes n ON n.id = g.node_id
WHERE r.booking_id = @booking_id::bigint
ORDER BY node, index, id, from_at;

-- Hourly sums, added up by steps of whole hours.
-- name: HourPoints :many
SELECT floor(date_part('epoch', h.hour - @origin::timestamptz) / @step::float8)::integer AS n,
       coalesce(sum(h.utilization::float8 * h.seconds), 0)::float8 AS utilization, coalesce(sum(h.seconds) FILTER (WHERE h.utilization IS NOT NULL), 0)::bigint AS utilization_s,
       coalesce(sum(h.sm_activity::float8 * h.seconds), 0)::float8 AS sm_activity, coalesce(sum(h.seconds) FILTER (WHERE h.sm_activity IS NOT NULL), 0)::bigint AS sm_activity_s,
       coalesce(sum(h.energy_j::float8), 0)::float8 AS energy_j, coalesce(sum(h.seconds) FILTER (WHERE h.energy_j IS NOT NULL), 0)::bigint AS energy_s,
       coalesce(sum(h.iowait_percent::float8 * h.seconds), 0)::float8 AS iowait_percent, coalesce(sum(h.seconds) FILTER (WHERE h.iowait_percent IS NOT NULL), 0)::bigint AS iowait_s,
       -- Negative: not known.
       coalesce(max(h.memory_used_mib), -1)::bigint AS memory_used_mib, coalesce(max(h.temperature_c), -1)::real AS temperature_c
FROM (SELECT unnest(@gpu_ids::bigint[]) AS gpu_id, unnest(@from_ats::timestamptz[]) AS from_at, unnest(@to_ats::timestamptz[]) AS to_at) w,
LATERAL (SELECT * FROM all_hours
         WHERE gpu_id = w.gpu_id AND pack_from > w.from_at - interval '24 hours' AND pack_from < w.to_at AND hour >= w.from_at AND hour < w.to_at OFFSET 0) h
GROUP BY 1;

-- name: HostPoints :many
WITH seen AS (
    SELECT date_part('epoch', greatest(from_at, @origin::timestamptz) - @origin::timestamptz) AS a,
           date_part('epoch', least(to_at, @until::timestamptz) - @origin::timestamptz) AS b, h.*
    FROM host_readings h WHERE node_id = @node_id AND pack_to > @origin::timestamptz AND pack_from < @until::timestamptz
      AND to_at > @origin::timestamptz AND from_at < @until::timestamptz
)
SELECT n::integer AS n, jsonb_build_object(
    'CPUPercent', avg(cpu_percent), 'HostMemoryPercent', avg(memory_percent),
    'DiskReadBPS', avg(disk_read_bps), 'DiskWriteBPS', avg(disk_write_bps),
    'NetReceiveBPS', avg(net_receive_bps), 'NetSendBPS', avg(net_send_bps))::jsonb AS point
FROM seen, generate_series(floor(a / @step::float8)::integer, ceil(b / @step::float8)::integer - 1) AS n
GROUP BY n;

-- For each GPU and step: the state that it was in for longest.
-- name: Bands :many
WITH wanted AS (
    SELECT unnest(@gpu_ids::bigint[]) AS gpu_id, unnest(@from_ats::timestamptz[]) AS from_at, unnest(@to_ats::timestamptz[]) AS to_at
), seen AS (
    SELECT s.gpu_id, s.state, s.cause, date_part('epoch', greatest(s.from_at, w.from_at) - @origin::timestamptz) AS a,
           date_part('epoch', least(s.to_at, w.to_at) - @origin::timestamptz) AS b
    FROM wanted w JOIN spans s ON s.gpu_id = w.gpu_id AND s.to_at > w.from_at AND s.from_at < w.to_at
)
SELECT DISTINCT ON (gpu_id, n) gpu_id, n::integer AS n, state, cause
FROM seen, generate_series(floor(a / @step::float8)::integer, ceil(b / @step::float8)::integer - 1) AS n
GROUP BY gpu_id, n, state, cause
ORDER BY gpu_id, n, sum(least(b, (n + 1) * @step::float8) - greatest(a, n * @step::float8)) DESC, state, cause;

-- name: Runs :many
SELECT b.id AS booking_id, b.name, o.name AS owner, t.name AS team, count(*)::integer AS gpus,
       r.starts_at AS from_at, max(r.ends_at)::timestamptz AS to_at, bool_and(r.finished)::boolean AS finished
FROM runs r JOIN bookings b ON b.id = r.booking_id JOIN principals o ON o.id = b.owner_id JOIN teams t ON t.id = b.team_id
WHERE r.gpu_id = ANY (@gpu_ids::bigint[]) AND tstzrange(r.starts_at, r.ends_at) && tstzrange(@from_at::timestamptz, @to_at::timestamptz, '[]')
  AND @booking_id::bigint IN (0, b.id)
GROUP BY b.id, o.name, t.name, r.starts_at ORDER BY r.starts_at DESC, b.id DESC LIMIT @row_limit::integer;

-- name: HealthEvents :many
SELECT g.uuid AS gpu_uuid, g.index AS gpu_index, e.at, e.text FROM health_events e JOIN gpus g ON g.id = e.gpu_id
WHERE e.gpu_id = ANY (@gpu_ids::bigint[]) AND e.at BETWEEN @from_at::timestamptz AND @to_at::timestamptz
ORDER BY e.at DESC, g.index, e.text LIMIT @row_limit::integer;

-- name: BookingTimes :many
SELECT gpu_id, state, cause, sum(extract(epoch FROM to_at - from_at))::bigint AS seconds
FROM spans WHERE booking_id = @booking_id::bigint GROUP BY gpu_id, state, cause;

-- name: BookingSize :one
SELECT gpus, pool_id FROM bookings WHERE id = $1;

-- name: ColleagueHandles :many
SELECT coalesce(nullif(p.email, ''), (SELECT min(u.name) FROM unix_users u WHERE u.principal_id = p.id), p.name)::text AS handle
FROM bookings b JOIN principals p ON p.id = ANY (b.colleague_ids) WHERE b.id = $1 ORDER BY p.name;
