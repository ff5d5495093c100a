-- name: PutQuota :exec
INSERT INTO quotas (pool_id, team_id, gpus, borrow_limit) VALUES ($1, $2, $3, $4)
ON CONFLICT (pool_id, team_id) DO UPDATE SET gpus = excluded.gpus, borrow_limit = excluded.borrow_limit;

-- name: DeleteQuota :exec
DELETE FROM quotas WHERE pool_id = $1 AND team_id = $2;

-- name: ListPersonCaps :many
SELECT * FROM person_caps WHERE @pool_id::bigint IN (0, pool_id);

-- name: PutPersonCap :exec
INSERT INTO person_caps (pool_id, team_id, gpus) VALUES ($1, $2, $3)
ON CONFLICT (pool_id, team_id) DO UPDATE SET gpus = excluded.gpus;

-- name: DeletePersonCap :exec
DELETE FROM person_caps WHERE pool_id = $1 AND team_id = $2;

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
SELECT EXISTS (SELECT FROM bookings WHERE class_id = $1 AND state IN ('pending_approval', 'scheduled', 'queued', 'active'));

-- name: PoolAccess :one
SELECT ARRAY(SELECT team_id FROM pool_teams t WHERE t.pool_id = @pool_id::bigint ORDER BY 1)::bigint[] AS team_ids,
       ARRAY(SELECT class_id FROM pool_classes c WHERE c.pool_id = @pool_id::bigint ORDER BY 1)::bigint[] AS class_ids;

-- name: SetPoolTeams :exec
WITH gone AS (DELETE FROM pool_teams WHERE pool_id = @pool_id::bigint AND team_id <> ALL (@team_ids::bigint[]))
INSERT INTO pool_teams (pool_id, team_id) SELECT @pool_id, unnest(@team_ids::bigint[]) ON CONFLICT DO NOTHING;

-- name: SetPoolClasses :exec
WITH gone AS (DELETE FROM pool_classes WHERE pool_id = @pool_id::bigint AND class_id <> ALL (@class_ids::bigint[]))
INSERT INTO pool_classes (pool_id, class_id) SELECT @pool_id, unnest(@class_ids::bigint[]) ON CONFLICT DO NOTHING;

-- name: ListIdlePolicies :many
SELECT coalesce(pool_id, 0)::bigint AS pool_id, coalesce(class_id, 0)::bigint AS class_id, action, after_s, grace_s, keeps
FROM idle_policies ORDER BY 1, 2;

-- name: PutIdlePolicy :exec
INSERT INTO idle_policies (pool_id, class_id, action, after_s, grace_s, keeps)
VALUES (nullif(@pool_id::bigint, 0), nullif(@class_id::bigint, 0), @action, @after_s, @grace_s, @keeps)
ON CONFLICT (pool_id, class_id) DO UPDATE SET action = excluded.action, after_s = excluded.after_s, grace_s = excluded.grace_s, keeps = excluded.keeps;

-- name: Ban :execrows
INSERT INTO borrow_bans (principal_id, until, ignored_at) VALUES ($1, $2, $3)
ON CONFLICT (principal_id) DO UPDATE SET until = excluded.until, ignored_at = excluded.ignored_at
WHERE borrow_bans.ignored_at < excluded.ignored_at;

-- name: LiftBan :execrows
UPDATE borrow_bans SET until = @now WHERE principal_id = @principal_id AND until > @now;

-- name: ListBans :many
SELECT b.principal_id, p.name, b.until FROM borrow_bans b JOIN principals p ON p.id = b.principal_id WHERE b.until > $1 ORDER BY b.until;
