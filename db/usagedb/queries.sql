-- The mark reaches back to the reading before, since a reading also tells whether the gap before it was downtime.
-- If no pack ends by then, that reading can only be in one that goes on, and so ended within the hour.
-- name: InsertReadings :exec
WITH fresh AS (
    INSERT INTO fresh_readings (gpu_id, from_at, to_at, packed)
    SELECT unnest(@gpu_ids::bigint[]), unnest(@from_ats::timestamptz[]), unnest(@to_ats::timestamptz[]), unnest(@packs::bytea[])
    RETURNING gpu_id, from_at
)
INSERT INTO dirty_gpus (gpu_id, from_at)
SELECT fresh.gpu_id, coalesce(
    (SELECT r.to_at FROM fresh_readings r WHERE r.gpu_id = fresh.gpu_id AND r.to_at <= fresh.from_at ORDER BY r.to_at DESC LIMIT 1),
    (SELECT r.to_at FROM ONLY readings r WHERE r.gpu_id = fresh.gpu_id AND r.to_at <= fresh.from_at ORDER BY r.to_at DESC LIMIT 1),
    fresh.from_at - interval '1 hour')
FROM (SELECT gpu_id, min(from_at) AS from_at FROM fresh GROUP BY gpu_id) fresh;

-- name: InsertHostReadings :exec
INSERT INTO fresh_host_readings
SELECT r.node_id, r.from_at, r.to_at, r.cpu_percent, r.memory_percent, r.iowait_percent,
       r.disk_read_bps, r.disk_write_bps, r.net_receive_bps, r.net_send_bps
FROM jsonb_populate_recordset(NULL::fresh_host_readings, @readings::jsonb) r
ON CONFLICT DO NOTHING;

-- name: HostIntervals :many
SELECT from_at, to_at FROM host_readings
WHERE node_id = @node_id AND pack_to > @after::timestamptz AND pack_to < @before::timestamptz;

-- name: PackHostReadings :exec
WITH taken AS (
    DELETE FROM fresh_host_readings WHERE node_id = ANY (@node_ids::bigint[]) AND to_at <= @until::timestamptz RETURNING *
), placed AS (
    SELECT taken.*, max(to_at) OVER (PARTITION BY node_id, date_bin('1 hour', to_at - interval '1 second', 'epoch')) AS pack_to FROM taken
)
INSERT INTO packed_host_readings
SELECT node_id, min(from_at), pack_to, array_agg(date_part('epoch', pack_to - to_at)::smallint), array_agg(date_part('epoch', to_at - from_at)::smallint),
       array_agg(cpu_percent), array_agg(memory_percent), array_agg(iowait_percent),
       array_agg(disk_read_bps), array_agg(disk_write_bps), array_agg(net_receive_bps), array_agg(net_send_bps)
FROM placed GROUP BY node_id, pack_to;

-- name: NodesToPack :many
SELECT DISTINCT node_id FROM fresh_host_readings WHERE to_at <= @until::timestamptz ORDER BY node_id;

-- An hour that is not over is left alone while it has one pack.
-- name: HoursToPack :many
SELECT hour::timestamptz AS hour, array_agg(gpu_id ORDER BY gpu_id)::bigint[] AS gpu_ids
FROM (SELECT gpu_id, date_bin('1 hour', to_at - interval '1 second', 'epoch') AS hour, count(*) AS packs
      FROM fresh_readings WHERE to_at <= @until::timestamptz GROUP BY 1, 2) fresh
WHERE packs > 1 OR hour + interval '1 hour' <= @until::timestamptz
GROUP BY hour ORDER BY hour;

-- name: TakeFreshPacks :many
DELETE FROM fresh_readings WHERE gpu_id = ANY (@gpu_ids::bigint[]) AND to_at > @after::timestamptz AND to_at <= @until::timestamptz
RETURNING gpu_id, packed;

-- name: InsertFreshPacks :exec
INSERT INTO fresh_readings (gpu_id, from_at, to_at, packed)
SELECT unnest(@gpu_ids::bigint[]), unnest(@from_ats::timestamptz[]), unnest(@to_ats::timestamptz[]), unnest(@packs::bytea[]);

-- name: InsertPacks :exec
INSERT INTO readings (gpu_id, from_at, to_at, packed)
SELECT unnest(@gpu_ids::bigint[]), unnest(@from_ats::timestamptz[]), unnest(@to_ats::timestamptz[]), unnest(@packs::bytea[]);

-- A process that turns out to be older changes every reading that has it, and those begin at most an hour before.
-- name: NoteSightings :exec
WITH seen AS (
    SELECT gpu_id, process, min(at) AS first_at, max(at) AS last_at
    FROM (SELECT unnest(@gpu_ids::bigint[]) AS gpu_id, unnest(@processes::text[]) AS process, unnest(@ats::timestamptz[]) AS at) listed
    GROUP BY gpu_id, process
), older AS (
    INSERT INTO dirty_gpus (gpu_id, from_at)
    SELECT seen.gpu_id, seen.first_at - interval '1 hour'
    FROM seen JOIN sightings known ON known.gpu_id = seen.gpu_id AND known.process = seen.process AND known.first_at > seen.first_at
)
INSERT INTO sightings (gpu_id, process, first_at, last_at)
SELECT seen.gpu_id, seen.process, seen.first_at, seen.last_at FROM seen
ON CONFLICT (gpu_id, process) DO UPDATE
SET first_at = least(sightings.first_at, excluded.first_at), last_at = greatest(sightings.last_at, excluded.last_at)
WHERE excluded.first_at < sightings.first_at OR excluded.last_at > sightings.last_at + interval '1 hour';

-- name: Sightings :many
SELECT s.gpu_id, s.process, s.first_at
FROM (SELECT unnest(@gpu_ids::bigint[]) AS gpu_id, unnest(@processes::text[]) AS process) wanted
JOIN sightings s ON s.gpu_id = wanted.gpu_id AND s.process = wanted.process;

-- name: ProcessClaims :many
SELECT c.gpu_id, c.process, c.booking_id
FROM (SELECT unnest(@gpu_ids::bigint[]) AS gpu_id, unnest(@processes::text[]) AS process) wanted
JOIN process_claims c ON c.gpu_id = wanted.gpu_id AND c.process = wanted.process;

-- name: ClaimProcess :exec
INSERT INTO process_claims (gpu_id, process, booking_id) VALUES ($1, $2, $3)
ON CONFLICT (gpu_id, process) DO UPDATE SET booking_id = excluded.booking_id;

-- name: MarkDirty :exec
INSERT INTO dirty_gpus (gpu_id, from_at) SELECT unnest(@gpu_ids::bigint[]), unnest(@from_ats::timestamptz[]);

-- name: TakeDirty :many
WITH taken AS (DELETE FROM dirty_gpus WHERE gpu_id = ANY (@gpu_ids::bigint[]) RETURNING *)
SELECT gpu_id, min(from_at)::timestamptz AS from_at FROM taken GROUP BY gpu_id;

-- OFFSET 0 holds the planner to a look-up for each GPU, here and below: a join would be planned for tables that are soon out of date.
-- A pack's readings end within an hour of each other, and none is longer than an hour.
-- name: PacksDuring :many
SELECT wanted.n::integer AS n, r.packed
FROM (SELECT unnest(@gpu_ids::bigint[]) AS gpu_id, unnest(@from_ats::timestamptz[]) AS from_at, unnest(@to_ats::timestamptz[]) AS to_at,
             generate_series(0, cardinality(@gpu_ids::bigint[]) - 1) AS n) wanted,
LATERAL (SELECT packed FROM readings
         WHERE gpu_id = wanted.gpu_id AND to_at > wanted.from_at AND to_at < wanted.to_at + interval '2 hours' AND from_at < wanted.to_at OFFSET 0) r;

-- name: LatestPacks :many
SELECT wanted.gpu_id::bigint AS gpu_id, r.packed
FROM (SELECT unnest(@gpu_ids::bigint[]) AS gpu_id) wanted,
LATERAL (SELECT packed FROM fresh_readings WHERE gpu_id = wanted.gpu_id AND to_at > @since::timestamptz
         ORDER BY to_at DESC FETCH FIRST 1 ROW WITH TIES) r;

-- name: MarkHours :exec
INSERT INTO dirty_hours (gpu_id, hour) SELECT unnest(@gpu_ids::bigint[]), unnest(@hours::timestamptz[]) ON CONFLICT DO NOTHING;

-- name: DirtyHours :many
SELECT hour, array_agg(gpu_id ORDER BY gpu_id)::bigint[] AS gpu_ids FROM dirty_hours GROUP BY hour ORDER BY hour;

-- name: UnmarkHour :exec
DELETE FROM dirty_hours WHERE hour = @hour AND gpu_id = ANY (@gpu_ids::bigint[]);

-- name: PutHours :exec
INSERT INTO hours
SELECT h.gpu_id, h.hour, h.seconds, h.utilization, h.sm_activity, h.iowait_percent, h.energy_j, h.temperature_c, h.memory_used_mib
FROM jsonb_populate_recordset(NULL::hours, @hours::jsonb) h
ON CONFLICT (gpu_id, hour) DO UPDATE SET seconds = excluded.seconds, utilization = excluded.utilization, sm_activity = excluded.sm_activity,
    iowait_percent = excluded.iowait_percent, energy_j = excluded.energy_j, temperature_c = excluded.temperature_c,
    memory_used_mib = excluded.memory_used_mib;

-- A join with gpus, here and below, lets the key find the old rows.
-- name: OldestHour :one
SELECT coalesce(min(oldest.hour), @before::timestamptz)::timestamptz
FROM gpus g, LATERAL (SELECT hour FROM hours WHERE gpu_id = g.id AND hour < @before::timestamptz ORDER BY hour LIMIT 1) oldest;

-- name: PackHours :exec
WITH taken AS (
    DELETE FROM hours h USING gpus g WHERE h.gpu_id = g.id AND h.hour >= sqlc.arg(day)::timestamptz AND h.hour < sqlc.arg(day)::timestamptz + interval '24 hours'
    RETURNING h.gpu_id, h.hour, h.seconds, h.utilization, h.sm_activity, h.iowait_percent, h.energy_j, h.temperature_c, h.memory_used_mib
), slots AS (
    SELECT summed.gpu_id, generate_series(sqlc.arg(day)::timestamptz, sqlc.arg(day)::timestamptz + interval '23 hours', interval '1 hour') AS hour
    FROM (SELECT DISTINCT gpu_id FROM taken) summed
)
INSERT INTO packed_hours
SELECT slots.gpu_id, sqlc.arg(day)::timestamptz, array_agg(seconds::smallint ORDER BY slots.hour), array_agg(hundredths(utilization) ORDER BY slots.hour),
       array_agg(hundredths(sm_activity) ORDER BY slots.hour), array_agg(hundredths(iowait_percent) ORDER BY slots.hour),
       array_agg(hundredths(temperature_c) ORDER BY slots.hour), array_agg(energy_j ORDER BY slots.hour), array_agg(memory_used_mib::real ORDER BY slots.hour)
FROM slots LEFT JOIN taken ON taken.gpu_id = slots.gpu_id AND taken.hour = slots.hour
GROUP BY slots.gpu_id;

-- name: KeptFrom :one
SELECT from_at FROM readings_kept;

-- name: Prune :exec
WITH kept AS (UPDATE readings_kept SET from_at = greatest(from_at, @kept_from::timestamptz)),
     hosts AS (DELETE FROM packed_host_readings h USING nodes n WHERE h.node_id = n.id AND h.pack_to < @before::timestamptz),
     seen AS (DELETE FROM sightings WHERE last_at < @before::timestamptz)
DELETE FROM readings r USING gpus g WHERE r.gpu_id = g.id AND r.to_at < @before::timestamptz;

-- A process can outlive the booking that claimed it. So a claim stays until, between that booking's end and the oldest
-- reading, a report has shown its GPU without any process that could be claimed, or the GPU has been retired.
-- name: PruneClaims :exec
DELETE FROM process_claims c USING bookings b, gpus g
WHERE b.id = c.booking_id AND g.id = c.gpu_id AND b.ends_at < @before::timestamptz
  AND (g.retired_at < @before::timestamptz OR EXISTS (
      SELECT FROM spans s WHERE s.gpu_id = c.gpu_id AND s.to_at > b.ends_at AND s.from_at < @before::timestamptz
        AND s.state NOT IN ('maintenance', 'failed', 'unknown') AND s.users <@ ARRAY(SELECT name FROM unix_users)::text[]));
