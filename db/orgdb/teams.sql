-- name: ListProjects :many
SELECT name, closed FROM projects WHERE team_id = $1 ORDER BY closed, lower(name);

-- name: PutProject :exec
INSERT INTO projects (team_id, name, closed) VALUES ($1, $2, $3)
ON CONFLICT (team_id, lower(name)) DO UPDATE SET closed = excluded.closed;

-- name: DeleteProject :exec
DELETE FROM projects WHERE team_id = $1 AND name = $2;

-- name: ListAddedByEmail :many
SELECT p.email, m.lead FROM added_members m JOIN principals p ON p.id = m.principal_id
WHERE m.team_id = $1 AND p.kind = 'person' AND p.email <> '' AND NOT p.email_unverified
ORDER BY lower(p.email);
