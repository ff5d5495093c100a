-- name: ListPools :many
SELECT sqlc.embed(pools),
       coalesce(sum(g.gpus), 0)::integer AS gpus,
       coalesce(array_agg(g.model ORDER BY g.model) FILTER (WHERE g.model IS NOT NULL), '{}')::text[] AS models,
       coalesce(min(g.memory_mib), 0)::bigint AS memory_mib
FROM pools LEFT JOIN (
    SELECT pool_id, model, count(*) AS gpus, min(memory_mib) AS memory_mib FROM gpus WHERE retired_at IS NULL GROUP BY pool_id, model
) g ON g.pool_id = pools.id
GROUP BY pools.id
ORDER BY lower(pools.name);

-- name: PoolRows :many
SELECT * FROM pools ORDER BY id;

-- name: PoolByName :one
SELECT * FROM pools WHERE lower(name) = lower(@name);

-- name: InsertPool :one
INSERT INTO pools (name, match_model, automatic) VALUES ($1, $2, $3) RETURNING *;

-- name: UpdatePool :exec
UPDATE pools SET name = $2, match_model = $3, automatic = $4, default_quota = $5, match_labels = $6, stoppable_only = $7, walk_up = $8
WHERE id = $1;

-- name: GPUHomes :many
SELECT g.id, g.pool_id, g.model, n.labels,
       coalesce((SELECT min(booking_id) FROM promises WHERE gpu_id = g.id),
                (SELECT min(booking_id) FROM runs WHERE gpu_id = g.id AND NOT finished), 0)::bigint AS booking_id
FROM gpus g JOIN nodes n ON n.id = g.node_id WHERE g.retired_at IS NULL ORDER BY g.id;

-- name: MoveGPUs :exec
UPDATE gpus SET pool_id = @pool_id WHERE id = ANY (@ids::bigint[]);

-- name: EnrollNode :one
INSERT INTO nodes (name, enrolled_at) VALUES ($1, $2)
ON CONFLICT (lower(name)) DO UPDATE SET enrolled_at = excluded.enrolled_at
RETURNING id;

-- name: LockNode :one
SELECT * FROM nodes WHERE id = $1 FOR NO KEY UPDATE;

-- name: UpdateNode :exec
UPDATE nodes SET heard_at = $2, reported_to = $3, silent = false, agent_version = $4,
       driver_state = $5, driver_message = $6, driver_version = $7, cuda_version = $8, enforcing = $9
WHERE id = $1;

-- name: GPUsOnNode :many
SELECT * FROM gpus WHERE node_id = $1 ORDER BY id;

-- name: GPUsElsewhere :many
SELECT sqlc.embed(gpus), n.name AS node, n.silent AS node_silent
FROM gpus JOIN nodes n ON n.id = gpus.node_id
WHERE gpus.uuid = ANY (@uuids::text[])
ORDER BY gpus.id;

-- name: InsertGPU :one
INSERT INTO gpus (uuid, node_id, pool_id, index, model, memory_mib, health, fault, installed_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING *;

-- name: FreeUUID :one
UPDATE gpus SET uuid = uuid || '~' || id WHERE id = $1 RETURNING uuid;

-- name: UpdateGPU :exec
UPDATE gpus SET node_id = $2, index = $3, memory_mib = $4, health = $5, fault = $6, installed_at = $7, retired_at = $8,
       nvlink_group = $9, shared_memory = $10, users = $11, compute_capability = $12, parent_uuid = $13
WHERE id = $1;

-- Nothing is amiss when a node that has been retired, or drained for removal, stops reporting.
-- name: MarkSilent :many
UPDATE nodes SET silent = true
WHERE NOT silent AND heard_at < @heard_before::timestamptz
  AND NOT coalesce((SELECT bool_and(retired_at IS NOT NULL) FROM gpus WHERE node_id = nodes.id), false)
  AND NOT EXISTS (SELECT FROM elastic_drains WHERE node_id = nodes.id AND state <> 'draining')
RETURNING name;

-- name: ClearSilent :exec
UPDATE nodes SET silent = false WHERE id = $1;

-- name: RetireGPUs :many
UPDATE gpus SET retired_at = greatest(installed_at, @at::timestamptz), users = '' WHERE node_id = @node_id AND retired_at IS NULL RETURNING id;

-- name: ListNodes :many
SELECT sqlc.embed(nodes), coalesce(g.gpus, 0)::integer AS gpus, coalesce(g.failed, 0)::integer AS failed, coalesce(g.gpus = 0, false)::boolean AS retired
FROM nodes LEFT JOIN (
    SELECT node_id, count(*) FILTER (WHERE retired_at IS NULL) AS gpus, count(*) FILTER (WHERE retired_at IS NULL AND health = 'failed') AS failed
    FROM gpus GROUP BY node_id
) g ON g.node_id = nodes.id
ORDER BY lower(nodes.name);

-- name: OneNode :one
SELECT sqlc.embed(nodes), count(g.id)::integer AS gpus, count(g.id) FILTER (WHERE g.health = 'failed')::integer AS failed,
       (count(g.id) = 0 AND EXISTS (SELECT FROM gpus WHERE node_id = nodes.id))::boolean AS retired
FROM nodes LEFT JOIN gpus g ON g.node_id = nodes.id AND g.retired_at IS NULL
WHERE lower(nodes.name) = lower(@name) GROUP BY nodes.id;

-- name: NodeNames :many
SELECT name FROM nodes ORDER BY lower(name);

-- name: NodeByName :one
SELECT * FROM nodes WHERE lower(name) = lower(@name);

-- name: SetLabels :exec
UPDATE nodes SET labels = $2 WHERE id = $1;

-- name: GPUByUUID :one
SELECT id, uuid, pool_id FROM gpus WHERE lower(uuid) = lower(@uuid) AND retired_at IS NULL;

-- name: InsertMaintenance :one
INSERT INTO maintenance (kind, pool_id, node_id, gpu_id, starts_at, ends_at, reason, created_by)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8) RETURNING id;

-- name: EndMaintenance :exec
UPDATE maintenance SET ends_at = greatest(starts_at, @now::timestamptz) WHERE id = @id;

-- name: ListMaintenance :many
SELECT sqlc.embed(maintenance), p.name AS pool, n.name AS node, g.uuid AS gpu_uuid, g.index AS gpu_index, gn.name AS gpu_node
FROM maintenance
LEFT JOIN pools p ON p.id = maintenance.pool_id
LEFT JOIN nodes n ON n.id = maintenance.node_id
LEFT JOIN gpus g ON g.id = maintenance.gpu_id
LEFT JOIN nodes gn ON gn.id = g.node_id
WHERE ends_at > greatest(starts_at, @now::timestamptz) AND @id::bigint IN (0, maintenance.id)
ORDER BY starts_at, maintenance.id;

-- name: TargetGPUs :many
SELECT g.id, g.pool_id, EXISTS (SELECT FROM runs WHERE gpu_id = g.id AND NOT finished) AS held
FROM gpus g
WHERE g.retired_at IS NULL AND (g.pool_id = sqlc.narg(pool_id) OR g.node_id = sqlc.narg(node_id) OR g.id = sqlc.narg(gpu_id))
ORDER BY g.pool_id, g.id;

-- name: NoteClock :exec
UPDATE nodes SET clock_ahead_s = $2 WHERE id = $1 AND clock_ahead_s <> $2;

-- name: InsertHealthEvent :exec
INSERT INTO health_events (gpu_id, at, text) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING;
