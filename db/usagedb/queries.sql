-- name: InsertReadings :exec
WITH fresh AS (
    INSERT INTO readings
    SELECT r.gpu_id, r.from_at, r.to_at, r.digest, r.failed, r.fault, r.utilization, r.memory_used_mib, r.processes
    FROM jsonb_populate_recordset(NULL::readings, @readings::jsonb) r
    ON CONFLICT DO NOTHING
    RETURNING gpu_id, from_at
)
INSERT INTO dirty_gpus (gpu_id, from_at) SELECT gpu_id, min(from_at) FROM fresh GROUP BY gpu_id;

-- name: MarkDirty :exec
INSERT INTO dirty_gpus (gpu_id, from_at) SELECT unnest(@gpu_ids::bigint[]), unnest(@from_ats::timestamptz[]);

-- name: TakeDirty :many
WITH taken AS (DELETE FROM dirty_gpus WHERE gpu_id = ANY (@gpu_ids::bigint[]) RETURNING *)
SELECT gpu_id, min(from_at)::timestamptz AS from_at FROM taken GROUP BY gpu_id;

-- name: ReadingsSince :many
SELECT r.*
FROM (SELECT unnest(@gpu_ids::bigint[]) AS gpu_id, unnest(@from_ats::timestamptz[]) AS from_at) wanted
JOIN readings r ON r.gpu_id = wanted.gpu_id AND r.to_at > wanted.from_at
ORDER BY r.gpu_id, r.from_at;

-- name: LatestReadings :many
SELECT r.*
FROM (SELECT unnest(@gpu_ids::bigint[]) AS gpu_id) wanted,
LATERAL (SELECT * FROM readings WHERE gpu_id = wanted.gpu_id AND to_at > @since::timestamptz
         ORDER BY to_at DESC, from_at DESC, digest DESC LIMIT 1) r;

-- name: PruneReadings :execrows
DELETE FROM readings r USING gpus g WHERE r.gpu_id = g.id AND r.to_at < @before::timestamptz;
