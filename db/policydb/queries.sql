-- name: PutQuota :exec
INSERT INTO quotas (pool_id, team_id, gpus, borrow_limit, person_cap) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (pool_id, team_id) DO UPDATE SET gpus = excluded.gpus, borrow_limit = excluded.borrow_limit, person_cap = excluded.person_cap;

-- name: ListQuotas :many
SELECT * FROM quotas WHERE @pool_id::bigint IN (0, pool_id) ORDER BY team_id, pool_id;

-- name: ListBoosts :many
SELECT * FROM boosts WHERE @pool_id::bigint IN (0, pool_id) ORDER BY from_date, until_date, gpus;

-- name: DeleteBoosts :exec
DELETE FROM boosts WHERE pool_id = $1 AND team_id = $2;

-- name: InsertBoost :exec
INSERT INTO boosts (pool_id, team_id, gpus, from_date, until_date) VALUES ($1, $2, $3, $4, $5);

-- name: ListClasses :many
SELECT sqlc.embed(classes),
       coalesce((SELECT array_agg(team_id ORDER BY team_id) FROM class_grants WHERE class_id = classes.id), '{}')::bigint[] AS team_ids
FROM classes ORDER BY rank DESC, name;

-- name: PutClass :one
INSERT INTO classes (name, rank, price_factor, longest_s, promise, overtakes, open_ended, exempt, restricted)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
ON CONFLICT (lower(name)) DO UPDATE SET rank = excluded.rank, price_factor = excluded.price_factor, longest_s = excluded.longest_s,
    promise = excluded.promise, overtakes = excluded.overtakes, open_ended = excluded.open_ended, exempt = excluded.exempt,
    restricted = excluded.restricted
RETURNING id;

-- name: SetGrants :exec
WITH gone AS (DELETE FROM class_grants WHERE class_id = @class_id::bigint AND team_id <> ALL (@team_ids::bigint[]))
INSERT INTO class_grants (class_id, team_id) SELECT @class_id, unnest(@team_ids::bigint[]) ON CONFLICT DO NOTHING;

-- name: ClassInUse :one
SELECT EXISTS (SELECT FROM bookings WHERE class_id = $1 AND state IN ('scheduled', 'queued', 'active'));

-- name: PoolAccess :one
SELECT ARRAY(SELECT team_id FROM pool_teams t WHERE t.pool_id = @pool_id::bigint ORDER BY 1)::bigint[] AS team_ids,
       ARRAY(SELECT class_id FROM pool_classes c WHERE c.pool_id = @pool_id::bigint ORDER BY 1)::bigint[] AS class_ids;

-- name: SetPoolTeams :exec
WITH gone AS (DELETE FROM pool_teams WHERE pool_id = @pool_id::bigint AND team_id <> ALL (@team_ids::bigint[]))
INSERT INTO pool_teams (pool_id, team_id) SELECT @pool_id, unnest(@team_ids::bigint[]) ON CONFLICT DO NOTHING;

-- name: SetPoolClasses :exec
WITH gone AS (DELETE FROM pool_classes WHERE pool_id = @pool_id::bigint AND class_id <> ALL (@class_ids::bigint[]))
INSERT INTO pool_classes (pool_id, class_id) SELECT @pool_id, unnest(@class_ids::bigint[]) ON CONFLICT DO NOTHING;
