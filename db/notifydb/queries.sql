-- name: InsertMessage :exec
INSERT INTO messages (principal_id, at, kind, title, body, link)
SELECT id, @at, @kind, @title, @body, @link FROM principals WHERE principals.id = @principal_id AND principals.kind = 'person';

-- name: Admins :many
SELECT id FROM principals WHERE kind = 'person' AND admin ORDER BY id;

-- name: Leads :many
SELECT principal_id FROM members WHERE team_id = $1 AND lead ORDER BY principal_id;

-- name: ListMessages :many
SELECT * FROM messages WHERE principal_id = @principal_id AND (@before_id::bigint = 0 OR id < @before_id)
ORDER BY id DESC LIMIT @row_limit::bigint;

-- name: CountUnread :one
SELECT count(*) FROM messages WHERE principal_id = $1 AND read_at IS NULL;

-- name: MarkRead :exec
UPDATE messages SET read_at = @now WHERE principal_id = @principal_id AND id <= @up_to_id AND read_at IS NULL;

-- name: PruneMessages :exec
DELETE FROM messages WHERE at < $1;
