-- name: InsertAttempt :exec
INSERT INTO sign_in_attempts (state_hash, nonce, verifier, return_to, expires_at) VALUES ($1, $2, $3, $4, $5);

-- name: TakeAttempt :one
DELETE FROM sign_in_attempts WHERE state_hash = $1 RETURNING *;

-- name: PruneAttempts :exec
DELETE FROM sign_in_attempts WHERE expires_at <= $1;

-- name: InsertLogin :exec
INSERT INTO logins (hash, principal_id, created_at, expires_at) VALUES ($1, $2, $3, $4);

-- name: GetLogin :one
SELECT p.id, p.email, p.email_unverified, p.groups, l.id AS login_id, l.used_at
FROM logins l JOIN principals p ON p.id = l.principal_id
WHERE l.hash = @hash AND p.issuer = @issuer::text AND l.expires_at > @now AND p.disabled_at IS NULL;

-- name: TouchLogin :exec
UPDATE logins SET used_at = @now::timestamptz WHERE id = @id;

-- name: ListLogins :many
SELECT id, created_at, expires_at, used_at, (hash = @current)::boolean AS current
FROM logins WHERE principal_id = @principal_id AND expires_at > @now ORDER BY id DESC;

-- name: DeleteLoginByID :execrows
DELETE FROM logins WHERE id = $1 AND principal_id = $2;

-- name: DeleteLoginsOf :execrows
DELETE FROM logins WHERE principal_id = $1;

-- name: DeleteTerminalLoginsOf :exec
DELETE FROM terminal_logins WHERE principal_id = @principal_id::bigint;

-- name: DeleteLogin :execrows
DELETE FROM logins WHERE hash = $1 AND principal_id = $2;

-- name: PruneLogins :exec
DELETE FROM logins WHERE expires_at <= $1;

-- The group * needs no claim.
-- name: AnyTeamHasGroups :one
SELECT EXISTS (SELECT FROM teams WHERE array_remove(oidc_groups, '*') <> '{}' OR oidc_lead_groups <> '{}');

-- name: PutProblem :exec
INSERT INTO sign_in_problems (at, who, kind, detail) VALUES ($1, $2, $3, $4)
ON CONFLICT (kind, who) DO UPDATE SET at = excluded.at, detail = excluded.detail, times = sign_in_problems.times + 1;

-- name: TrimProblems :exec
DELETE FROM sign_in_problems
WHERE id IN (SELECT id FROM sign_in_problems ORDER BY at DESC, id DESC OFFSET @keep::bigint);

-- name: ListProblems :many
SELECT * FROM sign_in_problems ORDER BY at DESC, id DESC;

-- name: PruneProblems :exec
DELETE FROM sign_in_problems WHERE at <= $1;

-- name: InsertToken :exec
INSERT INTO tokens (hash, principal_id, created_at) VALUES ($1, $2, $3);

-- name: RevokeTokens :execrows
UPDATE tokens SET revoked_at = @now::timestamptz WHERE principal_id = @principal_id AND revoked_at IS NULL;

-- name: InsertJoinToken :one
INSERT INTO join_tokens (hash, created_by, created_at, expires_at, uses) VALUES ($1, $2, $3, $4, $5) RETURNING *;

-- name: GetJoinToken :one
SELECT * FROM join_tokens WHERE hash = $1;

-- name: LockJoinToken :one
SELECT * FROM join_tokens WHERE id = $1 FOR UPDATE;

-- name: ListJoinTokens :many
SELECT * FROM join_tokens
WHERE (revoked_at IS NULL AND expires_at > @now AND (uses IS NULL OR used < uses)) OR created_at > @since
ORDER BY id DESC;

-- name: SpendJoinToken :exec
UPDATE join_tokens SET used = used + 1 WHERE id = $1;

-- name: RevokeJoinToken :exec
UPDATE join_tokens SET revoked_at = @now::timestamptz WHERE id = @id;

-- name: PutNodeToken :one
INSERT INTO node_tokens (node_id, hash) VALUES ($1, $2)
ON CONFLICT (node_id) DO UPDATE SET hash = excluded.hash
RETURNING (SELECT name FROM nodes WHERE id = node_id);

-- name: GetNodeByToken :one
SELECT n.id, n.name FROM node_tokens t JOIN nodes n ON n.id = t.node_id WHERE t.hash = $1;

-- name: InsertTerminalLogin :exec
INSERT INTO terminal_logins (secret_hash, code_hash, name, expires_at) VALUES ($1, $2, $3, $4);

-- name: GetUnansweredTerminalLogin :one
SELECT name FROM terminal_logins WHERE code_hash = @code_hash AND principal_id IS NULL AND expires_at > @now;

-- name: AnswerTerminalLogin :one
UPDATE terminal_logins SET principal_id = @principal_id::bigint, approved = @approved
WHERE code_hash = @code_hash AND principal_id IS NULL AND expires_at > @now
RETURNING name;

-- name: LockTerminalLogin :one
SELECT * FROM terminal_logins WHERE secret_hash = $1 FOR UPDATE;

-- name: DeleteTerminalLogin :exec
DELETE FROM terminal_logins WHERE secret_hash = $1;

-- name: PruneTerminalLogins :exec
DELETE FROM terminal_logins WHERE expires_at <= $1;

-- name: InsertPersonalToken :one
INSERT INTO tokens (hash, principal_id, name, scope, created_at, expires_at) VALUES ($1, $2, $3, $4, $5, $6) RETURNING id;

-- name: GetPersonalToken :one
SELECT p.id, p.email, p.email_unverified, p.groups, p.disabled_at, coalesce(p.signed_in_at, p.created_at)::timestamptz AS signed_in_at,
    t.id AS token_id, t.scope, t.revoked_at, t.expires_at, t.used_at
FROM tokens t JOIN principals p ON p.id = t.principal_id
WHERE t.hash = $1;

-- name: TouchToken :exec
UPDATE tokens SET used_at = @now::timestamptz WHERE id = @id;

-- name: ListPersonalTokens :many
SELECT t.id, t.name, t.scope, t.created_at, t.expires_at, t.used_at, coalesce(p.signed_in_at, p.created_at)::timestamptz AS signed_in_at
FROM tokens t JOIN principals p ON p.id = t.principal_id
WHERE t.principal_id = @principal_id AND t.revoked_at IS NULL AND (t.expires_at IS NULL OR t.expires_at > @now::timestamptz)
ORDER BY t.id DESC;

-- name: RevokePersonalToken :one
UPDATE tokens SET revoked_at = @now::timestamptz
WHERE id = @id AND principal_id = @principal_id AND revoked_at IS NULL
RETURNING name;

-- Something short-lived is due in the last quarter of its life, and not as soon as it is made.
-- name: ClaimExpiries :many
WITH live AS (
    SELECT * FROM tokens WHERE revoked_at IS NULL AND (expires_at IS NULL OR expires_at > @now::timestamptz)
), ends AS (
    SELECT 'token' AS kind, id, name, '' AS team, principal_id AS owner_id, created_at AS began_at, expires_at AS ends_at FROM live
    UNION ALL
    SELECT 'lapse', p.id, '', '', p.id, p.created_at, coalesce(p.signed_in_at, p.created_at) + sqlc.arg(lapse_s)::bigint * interval '1 second'
    FROM principals p WHERE p.id IN (SELECT principal_id FROM live)
    UNION ALL
    SELECT 'service_account', a.id, p.name, t.name, coalesce(a.owner_id, 0), p.created_at, a.expires_at
    FROM service_accounts a JOIN principals p USING (id) JOIN teams t ON t.id = a.team_id WHERE a.revoked_at IS NULL
), claimed AS (
    INSERT INTO expiry_warnings (kind, id, ends_at)
    SELECT kind, id, ends_at FROM ends
    WHERE ends_at > @now AND ends_at - least(sqlc.arg(notice_s)::bigint * interval '1 second', (ends_at - began_at) / 4) <= @now
    ON CONFLICT DO NOTHING RETURNING kind, id
)
SELECT e.kind::text AS kind, e.id, e.name, e.team::text AS team, e.owner_id, e.ends_at::timestamptz AS ends_at
FROM ends e JOIN claimed c ON c.kind = e.kind AND c.id = e.id ORDER BY e.ends_at, e.id;

-- name: PruneExpiryWarnings :exec
DELETE FROM expiry_warnings WHERE ends_at <= $1;
