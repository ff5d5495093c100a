-- name: InsertAttempt :exec
INSERT INTO sign_in_attempts (state_hash, nonce, verifier, return_to, expires_at) VALUES ($1, $2, $3, $4, $5);

-- name: TakeAttempt :one
DELETE FROM sign_in_attempts WHERE state_hash = $1 RETURNING *;

-- name: PruneAttempts :exec
DELETE FROM sign_in_attempts WHERE expires_at <= $1;

-- name: InsertLogin :exec
INSERT INTO logins (hash, principal_id, created_at, expires_at) VALUES ($1, $2, $3, $4);

-- name: GetLogin :one
SELECT p.id, p.email, p.email_unverified, p.groups
FROM logins l JOIN principals p ON p.id = l.principal_id
WHERE l.hash = @hash AND p.issuer = @issuer::text AND l.expires_at > @now;

-- name: DeleteLogin :execrows
DELETE FROM logins WHERE hash = $1 AND principal_id = $2;

-- name: PruneLogins :exec
DELETE FROM logins WHERE expires_at <= $1;

-- name: AnyTeamHasGroups :one
SELECT EXISTS (SELECT FROM teams WHERE oidc_groups <> '{}' OR oidc_lead_groups <> '{}');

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

-- name: GetToken :one
SELECT principal_id, revoked_at FROM tokens WHERE hash = $1;

-- name: RevokeTokens :execrows
UPDATE tokens SET revoked_at = @now::timestamptz WHERE principal_id = @principal_id AND revoked_at IS NULL;

-- name: ListServiceAccounts :many
SELECT p.id, p.name, p.created_at,
    ARRAY(SELECT u.name FROM unix_users u WHERE u.principal_id = p.id ORDER BY u.name)::text[] AS unix_users
FROM principals p JOIN added_members m ON m.principal_id = p.id
WHERE p.kind = 'service_account' AND m.team_id = $1
ORDER BY lower(p.name), p.id;

-- name: GetServiceAccount :one
SELECT p.name, t.id AS team_id, t.name AS team
FROM principals p JOIN added_members m ON m.principal_id = p.id JOIN teams t ON t.id = m.team_id
WHERE p.kind = 'service_account' AND p.id = $1;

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
SELECT name FROM terminal_logins WHERE code_hash = @code_hash AND answered_by IS NULL AND expires_at > @now;

-- name: AnswerTerminalLogin :one
UPDATE terminal_logins SET answered_by = @principal_id::bigint, approved = @approved
WHERE code_hash = @code_hash AND answered_by IS NULL AND expires_at > @now
RETURNING name;

-- name: LockTerminalLogin :one
SELECT * FROM terminal_logins WHERE secret_hash = $1 FOR UPDATE;

-- name: DeleteTerminalLogin :exec
DELETE FROM terminal_logins WHERE secret_hash = $1;

-- name: PruneTerminalLogins :exec
DELETE FROM terminal_logins WHERE expires_at <= $1;

-- name: InsertPersonalToken :one
INSERT INTO tokens (hash, principal_id, name, created_at) VALUES ($1, $2, $3, $4) RETURNING id;

-- name: GetPersonalToken :one
SELECT p.id, p.email, p.email_unverified, p.groups, t.revoked_at
FROM tokens t JOIN principals p ON p.id = t.principal_id
WHERE t.hash = $1;

-- name: ListPersonalTokens :many
SELECT id, name, created_at FROM tokens WHERE principal_id = $1 AND revoked_at IS NULL ORDER BY id DESC;

-- name: RevokePersonalToken :one
UPDATE tokens SET revoked_at = @now::timestamptz
WHERE id = @id AND principal_id = @principal_id AND revoked_at IS NULL
RETURNING name;
