-- name: Pools :many
SELECT sqlc.embed(elastic_pools), p.name FROM elastic_pools JOIN pools p ON p.id = elastic_pools.pool_id
WHERE @pool_id::bigint IN (0, p.id) ORDER BY lower(p.name);

-- name: PutPool :exec
INSERT INTO elastic_pools (pool_id, min_nodes, max_nodes, warm_reserve, lead_time_s, cool_down_s) VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (pool_id) DO UPDATE SET min_nodes = $2, max_nodes = $3, warm_reserve = $4, lead_time_s = $5, cool_down_s = $6;

-- name: DeletePool :exec
DELETE FROM elastic_pools WHERE pool_id = $1;

-- name: SaveStanding :exec
UPDATE elastic_pools SET standing = $2 WHERE pool_id = $1;

-- The newest come first. A drain whose cordon an admin has lifted is over.
-- name: Nodes :many
SELECT n.id, n.name, n.labels, coalesce(n.heard_at, n.enrolled_at)::timestamptz AS heard_at, n.silent,
       count(*)::integer AS gpus, count(r.gpu_id)::integer AS held,
       bool_or(EXISTS (SELECT FROM promises p WHERE p.gpu_id = g.id AND NOT p.taken_up))::boolean AS promised,
       bool_or(g.users <> '')::boolean AS processes,
       (n.silent OR n.driver_state <> 'ok' OR bool_and(g.health = 'failed' OR EXISTS (
           SELECT FROM maintained_gpus m WHERE m.gpu_id = g.id AND m.starts_at <= @now::timestamptz AND m.ends_at > @now
              AND m.maintenance_id IS DISTINCT FROM d.cordon_id)))::boolean AS out_of_service,
       EXISTS (SELECT FROM gpus other WHERE other.node_id = n.id AND other.pool_id <> @pool_id AND other.retired_at IS NULL) AS shared,
       d.cordon_id, d.state, d.since
FROM nodes n
JOIN gpus g ON g.node_id = n.id AND g.pool_id = @pool_id AND g.retired_at IS NULL
LEFT JOIN runs r ON r.gpu_id = g.id AND NOT r.finished
LEFT JOIN elastic_drains d ON d.node_id = n.id AND EXISTS (SELECT FROM maintenance c WHERE c.id = d.cordon_id AND c.ends_at > @now)
GROUP BY n.id, d.node_id
ORDER BY n.enrolled_at DESC, n.id DESC;

-- The node that new ones are taken to resemble: the newest, or in an empty pool the last to leave.
-- name: Pattern :one
SELECT n.labels, n.cuda_version, n.enforcing, count(*)::integer AS gpus
FROM gpus g JOIN nodes n ON n.id = g.node_id WHERE g.pool_id = $1
GROUP BY n.id, g.retired_at ORDER BY g.retired_at DESC NULLS FIRST, n.enrolled_at DESC, n.id DESC LIMIT 1;

-- name: WaitingSince :many
SELECT id, created_at FROM bookings WHERE pool_id = $1 AND state = 'queued';

-- name: Refusals :many
SELECT DISTINCT team_id, gpus FROM unmet_demand
WHERE pool_id = $1 AND at >= @since::timestamptz AND booking_id IS NULL AND cause IN ('capacity', 'shape');

-- name: PutDrain :exec
INSERT INTO elastic_drains (node_id, pool_id, cordon_id, state, since) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (node_id) DO UPDATE SET pool_id = $2, cordon_id = $3, state = $4, since = $5;

-- name: DeleteDrain :exec
DELETE FROM elastic_drains WHERE node_id = $1;

-- name: DeleteLiftedDrains :exec
DELETE FROM elastic_drains d USING maintenance m WHERE d.pool_id = @pool_id AND m.id = d.cordon_id AND m.ends_at <= @now::timestamptz;

-- name: InsertDecision :exec
INSERT INTO elastic_decisions (pool_id, decision) VALUES ($1, $2);

-- name: Decisions :many
SELECT id, decision FROM elastic_decisions
WHERE pool_id = @pool_id AND (@before::bigint = 0 OR id < @before) ORDER BY id DESC LIMIT @row_limit::bigint;
