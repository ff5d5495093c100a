-- name: InsertAccount :exec
INSERT INTO service_accounts (id, team_id, scope, expires_at) VALUES ($1, $2, $3, $4);

-- name: UpdateAccount :exec
UPDATE service_accounts SET owner_id = $2, scope = $3, expires_at = $4, pool_ids = $5, class_ids = $6,
    max_gpus = $7, max_gpu_hours_per_day = $8, max_requests_per_minute = $9
WHERE id = $1;

-- name: SetAccountOwner :exec
UPDATE service_accounts SET owner_id = $2 WHERE id = $1;

-- name: RevokeAccount :exec
UPDATE service_accounts SET revoked_at = @now::timestamptz WHERE id = @id;

-- name: LockAccount :one
SELECT id FROM service_accounts WHERE id = $1 FOR NO KEY UPDATE;

-- A zero matches all.
-- name: ListAccounts :many
SELECT sqlc.embed(a), p.name, p.created_at, t.name AS team, coalesce(o.name, '') AS owner, used.used_at,
    ARRAY(SELECT u.name FROM unix_users u WHERE u.principal_id = a.id ORDER BY u.name)::text[] AS unix_users,
    ARRAY(SELECT pools.name FROM pools WHERE pools.id = ANY (a.pool_ids) ORDER BY pools.name)::text[] AS pools,
    ARRAY(SELECT c.name FROM classes c WHERE c.id = ANY (a.class_ids) ORDER BY c.name)::text[] AS classes,
    EXISTS (SELECT FROM tokens WHERE principal_id = a.id AND tokens.revoked_at IS NULL) AS has_token
FROM service_accounts a JOIN principals p ON p.id = a.id JOIN teams t ON t.id = a.team_id
    LEFT JOIN principals o ON o.id = a.owner_id LEFT JOIN service_account_uses used ON used.account_id = a.id
WHERE (a.revoked_at IS NULL OR @revoked_too::boolean)
    AND @id::bigint IN (0, a.id) AND @team_id::bigint IN (0, a.team_id) AND @owner_id::bigint IN (0, a.owner_id)
ORDER BY lower(p.name), a.id;

-- name: GetAccountToken :one
SELECT principal_id, revoked_at FROM tokens WHERE hash = $1;

-- name: GetAccountStanding :one
SELECT a.scope, a.expires_at, a.revoked_at, a.max_requests_per_minute, used.used_at
FROM service_accounts a LEFT JOIN service_account_uses used ON used.account_id = a.id WHERE a.id = $1;

-- name: TouchAccount :exec
INSERT INTO service_account_uses (account_id, used_at) VALUES ($1, $2) ON CONFLICT (account_id) DO UPDATE SET used_at = excluded.used_at;

-- name: MayOwn :one
SELECT EXISTS (
    SELECT FROM principals p WHERE p.id = @person_id AND p.kind = 'person' AND p.disabled_at IS NULL
        AND (p.admin OR EXISTS (SELECT FROM members m WHERE m.principal_id = p.id AND m.team_id = @team_id))
);

-- name: FindPoolID :one
SELECT id FROM pools WHERE lower(name) = lower(@name);

-- name: FindClassID :one
SELECT id FROM classes WHERE lower(name) = lower(@name);
