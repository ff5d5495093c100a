-- name: PutCensus :exec
INSERT INTO census (taken_at, node_ids, pool_ids, team_ids, states) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (only_row) DO UPDATE SET taken_at = excluded.taken_at, node_ids = excluded.node_ids,
    pool_ids = excluded.pool_ids, team_ids = excluded.team_ids, states = excluded.states;

-- name: Census :one
SELECT taken_at, node_ids, pool_ids, team_ids, states FROM census WHERE taken_at > @taken_after::timestamptz;

-- name: PageOfGPUs :many
SELECT g.id, g.node_id
FROM (SELECT id, lower(name) AS name FROM nodes WHERE @node::text IN ('', lower(name)) ORDER BY lower(name)) n
JOIN gpus g ON g.node_id = n.id
WHERE g.retired_at IS NULL AND @pool_id::bigint IN (0, g.pool_id)
ORDER BY n.name, g.index, g.id OFFSET @row_offset::bigint LIMIT @row_limit::bigint;
