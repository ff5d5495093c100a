-- name: LockFreeNodes :many
SELECT * FROM nodes WHERE id = ANY (@ids::bigint[]) FOR NO KEY UPDATE SKIP LOCKED;

-- name: GPUsOnNodes :many
SELECT * FROM gpus WHERE node_id = ANY (@node_ids::bigint[]) AND retired_at IS NULL;

-- name: HearNodes :exec
UPDATE nodes SET heard_at = sqlc.arg(now)::timestamptz, reported_to = (sqlc.arg(ends)::timestamptz[])[array_position(sqlc.arg(node_ids)::bigint[], id)],
       clock_ahead_s = (sqlc.arg(clocks)::bigint[])[array_position(sqlc.arg(node_ids)::bigint[], id)]
WHERE id = ANY (sqlc.arg(node_ids)::bigint[]);
