-- name: Quota :one
SELECT gpus, borrow_limit FROM quotas WHERE pool_id = $1 AND team_id = $2;

-- name: PutQuota :exec
INSERT INTO quotas (pool_id, team_id, gpus, borrow_limit) VALUES ($1, $2, $3, $4)
ON CONFLICT (pool_id, team_id) DO UPDATE SET gpus = excluded.gpus, borrow_limit = excluded.borrow_limit;

-- name: ListQuotas :many
SELECT * FROM quotas ORDER BY team_id, pool_id;

-- name: ListClasses :many
SELECT sqlc.embed(classes),
       coalesce((SELECT array_agg(team_id ORDER BY team_id) FROM class_grants WHERE class_id = classes.id), '{}')::bigint[] AS team_ids
FROM classes ORDER BY rank DESC, name;
