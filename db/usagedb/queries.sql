-- The mark reaches back to the reading before, since a reading also tells whether the gap before it was downtime.
-- name: InsertReadings :exec
WITH fresh AS (
    INSERT INTO readings
    SELECT r.gpu_id, r.from_at, r.to_at, r.digest, r.booted_at, r.memory_used_mib, r.utilization, r.sm_activity, r.power_w,
           r.energy_j, r.temperature_c, r.iowait_percent, r.failed, r.fault, r.processes
    FROM jsonb_populate_recordset(NULL::readings, @readings::jsonb) r
    ON CONFLICT DO NOTHING
    RETURNING gpu_id, from_at
), firsts AS (
    SELECT gpu_id, min(from_at) AS from_at FROM fresh GROUP BY gpu_id
)
INSERT INTO dirty_gpus (gpu_id, from_at)
SELECT gpu_id, coalesce((SELECT max(to_at) FROM readings r WHERE r.gpu_id = firsts.gpu_id AND r.to_at <= firsts.from_at), from_at) FROM firsts;

-- name: InsertHostReadings :exec
INSERT INTO host_readings
SELECT r.node_id, r.from_at, r.to_at, r.cpu_percent, r.memory_percent, r.iowait_percent,
       r.disk_read_bps, r.disk_write_bps, r.net_receive_bps, r.net_send_bps
FROM jsonb_populate_recordset(NULL::host_readings, @readings::jsonb) r
ON CONFLICT DO NOTHING;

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

-- name: ReadingsSince :many
SELECT r.*
FROM (SELECT unnest(@gpu_ids::bigint[]) AS gpu_id, unnest(@from_ats::timestamptz[]) AS from_at) wanted
JOIN readings r ON r.gpu_id = wanted.gpu_id AND r.to_at > wanted.from_at
ORDER BY r.gpu_id, r.from_at, r.to_at, r.digest;

-- name: ReadingsOfHour :many
SELECT * FROM readings
WHERE gpu_id = ANY (@gpu_ids::bigint[]) AND to_at > @after::timestamptz AND to_at < @before::timestamptz
ORDER BY gpu_id, from_at, to_at, digest;

-- name: LatestReadings :many
SELECT r.*
FROM (SELECT unnest(@gpu_ids::bigint[]) AS gpu_id) wanted,
LATERAL (SELECT * FROM readings WHERE gpu_id = wanted.gpu_id AND to_at > @since::timestamptz
         ORDER BY to_at DESC, from_at DESC, digest DESC LIMIT 1) r;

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

-- name: KeptFrom :one
SELECT from_at FROM readings_kept;

-- name: Prune :exec
WITH kept AS (UPDATE readings_kept SET from_at = greatest(from_at, @kept_from::timestamptz)),
     hosts AS (DELETE FROM host_readings h USING nodes n WHERE h.node_id = n.id AND h.to_at < @before::timestamptz),
     seen AS (DELETE FROM sightings WHERE last_at < @before::timestamptz)
DELETE FROM readings r USING gpus g WHERE r.gpu_id = g.id AND r.to_at < @before::timestamptz;
