-- name: Site :one
SELECT ((SELECT count(*) FROM (SELECT FROM gpus LIMIT sqlc.arg(gpus)::bigint) g) = sqlc.arg(gpus)::bigint
        OR coalesce((SELECT max(id) FROM bookings), 0) >= sqlc.arg(bookings)::bigint)::boolean AS large,
       (SELECT coalesce(sum(changes), 0) FROM answer_inputs)::bigint AS changes;

-- name: Answer :one
SELECT as_of, content FROM answers WHERE question = @question AND changes = @changes AND as_of > @after;

-- name: PutAnswer :exec
INSERT INTO answers AS a (question, changes, as_of, expires_at, content) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (question) DO UPDATE SET changes = excluded.changes, as_of = excluded.as_of, expires_at = excluded.expires_at, content = excluded.content
WHERE a.as_of <= excluded.as_of;

-- name: DropExpired :exec
DELETE FROM answers WHERE expires_at <= $1;
