-- name: InsertEvents :copyfrom
INSERT INTO audit_events (at, actor_kind, actor_id, actor_name, action, subject, denied, before, after, request_id)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10);

-- Given a time, it goes by time, so that nothing outside is read.
-- name: ListEvents :many
SELECT * FROM audit_events
WHERE (sqlc.narg(before_id)::bigint IS NULL OR CASE WHEN @by_time::boolean
       THEN at <= (SELECT at FROM audit_events last WHERE last.id = sqlc.narg(before_id))
            AND (at < (SELECT at FROM audit_events last WHERE last.id = sqlc.narg(before_id)) OR id < sqlc.narg(before_id))
       ELSE id < sqlc.narg(before_id) END)
  AND (@action::text = '' OR action = @action OR starts_with(action, @action || '.'))
  AND (@subject::text = '' OR subject = @subject OR starts_with(subject, @subject || '/'))
  AND (@actor_kind::text = '' OR actor_kind = @actor_kind)
  AND (@request_id::text = '' OR request_id = @request_id AND request_id <> '')
  AND (sqlc.narg(denied)::boolean IS NULL OR denied = sqlc.narg(denied))
  -- JSON escapes quotes and backslashes, so the text is looked for in that form too.
  AND (@text::text = '' OR strpos(lower(concat_ws(' ', actor_name, action, subject)), lower(@text)) > 0
       OR strpos(lower(concat_ws(' ', before, after)), lower(left(substr(to_json(@text::text)::text, 2), -1))) > 0)
  AND (@actor::text = '' OR lower(actor_name) = lower(@actor))
  AND (sqlc.narg(since)::timestamptz IS NULL OR at >= sqlc.narg(since))
  AND (sqlc.narg(until)::timestamptz IS NULL OR at < sqlc.narg(until))
ORDER BY CASE WHEN @by_time::boolean THEN at END DESC, id DESC
LIMIT @row_limit::bigint;
