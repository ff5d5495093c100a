-- name: GetSettings :one
SELECT currency, timezone, waiting_promises, working_percent, notice_s, half_life_s, horizon_s,
       keep_readings_s, borrow_ban_s, billing_from, without_rates
FROM settings;

-- name: LockSettings :one
SELECT currency, timezone, waiting_promises, working_percent, notice_s, half_life_s, horizon_s,
       keep_readings_s, borrow_ban_s, billing_from, without_rates
FROM settings FOR UPDATE;

-- name: UpdateSettings :exec
UPDATE settings SET currency = $1, timezone = $2, waiting_promises = $3, working_percent = $4,
       notice_s = $5, half_life_s = $6, horizon_s = $7, keep_readings_s = $8, borrow_ban_s = $9, billing_from = $10, without_rates = $11;

-- name: SetCurrencyDigits :exec
UPDATE settings SET currency_digits = $1;

-- name: GetTeam :one
SELECT * FROM teams WHERE lower(name) = lower(@name);

-- name: LockTeam :one
SELECT * FROM teams WHERE lower(name) = lower(@name) FOR NO KEY UPDATE;

-- name: ListTeams :many
SELECT * FROM teams ORDER BY lower(name);

-- name: InsertTeam :one
INSERT INTO teams (name) VALUES ($1) ON CONFLICT DO NOTHING RETURNING *;

-- name: UpdateTeam :exec
UPDATE teams SET cost_center = $2, oidc_groups = $3, oidc_lead_groups = $4, monthly_budget = $5, weight = $6, hard_budget = $7
WHERE id = $1;

-- name: ListMembers :many
SELECT p.id, p.kind, p.name, p.email, m.lead, m.by_hand,
    ARRAY(SELECT u.name FROM unix_users u WHERE u.principal_id = p.id ORDER BY u.name)::text[] AS unix_users
FROM members m JOIN principals p ON p.id = m.principal_id
WHERE m.team_id = $1
ORDER BY m.lead DESC, p.kind, lower(p.name), p.id;

-- A row for each of the principal's teams, or one without a team.
-- name: GetActor :many
SELECT p.kind, p.name, p.admin, coalesce(nullif(p.timezone, ''), (SELECT s.timezone FROM settings s))::text AS timezone,
       t.id AS team_id, t.name AS team, m.lead
FROM principals p LEFT JOIN members m ON m.principal_id = p.id LEFT JOIN teams t ON t.id = m.team_id
WHERE p.id = $1
ORDER BY t.id;

-- name: AddedAsLead :one
SELECT lead FROM added_members WHERE team_id = $1 AND principal_id = $2;

-- name: PutAddedMember :execrows
INSERT INTO added_members (team_id, principal_id, lead) VALUES ($1, $2, $3)
ON CONFLICT (principal_id, team_id) DO UPDATE SET lead = excluded.lead WHERE added_members.lead <> excluded.lead;

-- name: DeleteAddedMember :one
DELETE FROM added_members WHERE team_id = $1 AND principal_id = $2 RETURNING lead;

-- name: DeleteAddedMemberships :exec
DELETE FROM added_members WHERE principal_id = $1;

-- name: ListPeople :many
SELECT id, name, email FROM principals WHERE kind = 'person' ORDER BY lower(name), id;

-- name: GetPrincipal :one
SELECT p.id, p.kind, p.name, p.admin, p.timezone FROM principals p WHERE p.id = $1;

-- name: LockPerson :one
SELECT id, name, email, email_unverified, groups FROM principals
WHERE issuer = @issuer::text AND subject = @subject::text FOR NO KEY UPDATE;

-- name: InsertPerson :execrows
INSERT INTO principals (kind, name, issuer, subject, created_at)
VALUES ('person', @subject::text, @issuer::text, @subject::text, @created_at)
ON CONFLICT DO NOTHING;

-- name: UpdatePerson :exec
UPDATE principals SET name = $2, email = $3, email_unverified = $4, groups = $5 WHERE id = $1;

-- name: InsertServiceAccount :one
INSERT INTO principals (kind, name, created_at) VALUES ('service_account', $1, $2) RETURNING id;

-- name: InsertBootstrap :execrows
INSERT INTO principals (kind, name, admin, created_at) VALUES ('bootstrap', 'bootstrap', true, $1)
ON CONFLICT DO NOTHING;

-- name: GetBootstrap :one
SELECT id FROM principals WHERE kind = 'bootstrap';

-- name: SetAdmin :execrows
UPDATE principals SET admin = @admin WHERE id = @id AND admin <> @admin;

-- name: SetTimezone :execrows
UPDATE principals SET timezone = @timezone WHERE id = @id AND timezone <> @timezone;

-- name: ListUnixUsers :many
SELECT name FROM unix_users WHERE principal_id = $1 ORDER BY name;

-- ClaimUnixUser answers with the name's owner, who is whoever had it first.
-- name: ClaimUnixUser :one
INSERT INTO unix_users (name, principal_id) VALUES ($1, $2)
ON CONFLICT (name) DO UPDATE SET name = excluded.name
RETURNING principal_id;

-- name: DeleteOtherUnixUsers :exec
DELETE FROM unix_users WHERE principal_id = @principal_id AND NOT by_hand AND name <> ALL(@keep::text[]);

-- name: PinUnixUser :exec
UPDATE unix_users SET by_hand = true WHERE name = $1;

-- name: DeleteUnixUser :one
DELETE FROM unix_users WHERE name = $1 RETURNING principal_id;

-- A principal's default team is its oldest.
-- name: UnixOwners :many
SELECT u.name AS unix_user, p.id, p.name,
       coalesce((SELECT min(team_id) FROM members WHERE principal_id = p.id), 0)::bigint AS team_id
FROM unix_users u JOIN principals p ON p.id = u.principal_id
WHERE u.name = ANY (@names::text[]);

-- name: FindPrincipals :many
SELECT id, name FROM principals p
WHERE (kind = 'person' AND lower(email) = lower(@who) AND email <> '' AND NOT email_unverified)
   OR id = (SELECT principal_id FROM unix_users u WHERE u.name = @who)
ORDER BY id;

-- name: ExpectPerson :one
INSERT INTO principals (kind, name, email, created_at) VALUES ('person', $1, $2, $3) RETURNING id;

-- name: Arrive :execrows
UPDATE principals SET issuer = @issuer::text, subject = @subject::text
WHERE kind = 'person' AND issuer IS NULL AND lower(email) = lower(@email);

-- name: SetMonthlyBudget :exec
UPDATE teams SET monthly_budget = $2, hard_budget = $3 WHERE id = $1;

-- name: IsDisabled :one
SELECT (disabled_at IS NOT NULL)::boolean FROM principals WHERE id = $1;
