-- name: ListIssuers :many
SELECT sqlc.embed(i), (SELECT count(DISTINCT account_id) FROM trusts WHERE issuer_id = i.id) AS accounts
FROM issuers i ORDER BY lower(i.name);

-- name: LockIssuer :one
SELECT * FROM issuers WHERE lower(name) = lower(@name) FOR UPDATE;

-- name: GetIssuerByURL :one
SELECT * FROM issuers WHERE url = $1;

-- name: PutIssuer :exec
INSERT INTO issuers (name, kind, url, keys, max_lifetime_s) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (lower(name)) DO UPDATE SET kind = excluded.kind, url = excluded.url, keys = excluded.keys, max_lifetime_s = excluded.max_lifetime_s;

-- name: DeleteIssuer :exec
DELETE FROM issuers WHERE id = $1;

-- name: CountTrustsIn :one
SELECT count(*) FROM trusts WHERE issuer_id = $1;

-- name: DeleteTrustsIn :execrows
DELETE FROM trusts WHERE issuer_id = $1;

-- name: InsertTrust :one
INSERT INTO trusts (account_id, issuer_id, audience, claims) VALUES ($1, $2, $3, $4) RETURNING id;

-- name: ListTrusts :many
SELECT t.id, i.name AS issuer, t.audience, t.claims FROM trusts t JOIN issuers i ON i.id = t.issuer_id WHERE t.account_id = $1 ORDER BY t.id;

-- name: TrustsFor :many
SELECT account_id, claims FROM trusts WHERE issuer_id = @issuer_id AND audience = ANY (@audiences::text[]) ORDER BY id;

-- name: DeleteTrust :exec
DELETE FROM trusts WHERE id = $1;

-- name: DeleteTrustsOf :exec
DELETE FROM trusts WHERE account_id = $1;
