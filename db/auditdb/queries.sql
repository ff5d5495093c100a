-- name: InsertEvent :exec
INSERT INTO audit_events (at, actor_kind, actor_id, actor_name, action, subject, denied, before, after, request_id)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10);

-- name: ListEvents :many
SELECT * FROM audit_events
WHERE (sqlc.narg(before_id)::bigint IS NULL OR id < sqlc.narg(before_id))
  AND (@action::text = '' OR action = @action OR starts_with(action, @action || '.'))
  AND (@subject::text = '' OR subject = @subject)
  AND (@actor::text = '' OR lower(actor_name) = lower(@actor))
  AND (sqlc.narg(since)::timestamptz IS NULL OR at >= sqlc.narg(since))
  AND (sqlc.narg(until)::timestamptz IS NULL OR at < sqlc.narg(until))
ORDER BY id DESC
LIMIT @row_limit::bigint;
