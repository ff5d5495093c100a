-- name: NoteSignIn :execrows
UPDATE principals SET signed_in_at = @now::timestamptz WHERE id = @id AND disabled_at IS NULL;

-- name: LockStanding :one
SELECT name, disabled_at FROM principals WHERE id = $1 AND kind = 'person' FOR NO KEY UPDATE;

-- The next request of someone who is enabled again makes them an admin, if the settings still do.
-- name: SetDisabled :exec
UPDATE principals SET disabled_at = $2, admin = false WHERE id = $1;

-- name: FirstLead :one
SELECT p.id, p.name FROM members m JOIN principals p ON p.id = m.principal_id
WHERE m.team_id = $1 AND m.lead AND p.disabled_at IS NULL ORDER BY p.id LIMIT 1;
