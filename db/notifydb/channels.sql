-- name: AddBuiltInChannels :exec
INSERT INTO channels (principal_id, name, kind, topics)
SELECT p.id, c.name, c.kind, c.topics FROM principals p,
  (VALUES ('Inbox', 'inbox', @inbox_topics::text[]), ('Email', 'email', @email_topics::text[])) c (name, kind, topics)
WHERE p.id = @principal_id AND p.kind = 'person' AND NOT EXISTS (SELECT FROM channels WHERE channels.principal_id = p.id)
ON CONFLICT DO NOTHING;

-- An id picks one channel. Otherwise they are a person's, or with zero the shared ones and all that fail.
-- name: ListChannels :many
SELECT sqlc.embed(c), coalesce(p.name, '') AS person, coalesce(p.email, '') AS email, coalesce(t.name, '') AS team
FROM channels c LEFT JOIN principals p ON p.id = c.principal_id LEFT JOIN teams t ON t.id = c.team_id
WHERE CASE WHEN @id::bigint <> 0 THEN c.id = @id
           WHEN @principal_id::bigint <> 0 THEN c.principal_id = @principal_id
           ELSE c.principal_id IS NULL OR c.failure <> '' END
ORDER BY t.name NULLS FIRST, c.kind <> 'inbox', c.id;

-- name: FindSharedChannel :one
SELECT id FROM channels WHERE principal_id IS NULL AND coalesce(team_id, 0) = @team_id::bigint AND lower(name) = lower(@name);

-- name: InsertChannel :one
INSERT INTO channels (principal_id, team_id, name, kind, address, secret, topics) VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING id;

-- name: UpdateChannel :exec
UPDATE channels SET address = $1, topics = $2 WHERE id = $3;

-- name: SetChannelSecret :exec
UPDATE channels SET secret = $1 WHERE id = $2;

-- name: DeleteChannel :exec
DELETE FROM channels WHERE id = $1;

-- name: ListHosts :many
SELECT host FROM webhook_hosts ORDER BY host;

-- name: SetHosts :exec
WITH gone AS (DELETE FROM webhook_hosts WHERE host <> ALL (@hosts::text[]))
INSERT INTO webhook_hosts SELECT unnest(@hosts::text[]) ON CONFLICT DO NOTHING;

-- name: QueueForPerson :exec
INSERT INTO outbox (channel_id, queued_at, stale_at, at, kind, title, body, link, person, team)
SELECT c.id, @now, sqlc.narg(stale_at), @at, @kind, @title, @body, @link, '', ''
FROM channels c JOIN principals p ON p.id = c.principal_id
WHERE p.id = @principal_id AND p.disabled_at IS NULL AND @topic::text = ANY (c.topics) AND (c.address <> '' OR c.kind = 'email' AND p.email <> '');

-- name: QueueForShared :exec
INSERT INTO outbox (channel_id, queued_at, stale_at, at, kind, title, body, link, data, person, team)
SELECT c.id, @now, sqlc.narg(stale_at), @at, @kind, @title, @body, @link, @data,
  coalesce((SELECT p.name FROM principals p WHERE p.id = @principal_id::bigint), ''),
  coalesce((SELECT t.name FROM teams t WHERE t.id = @team_id::bigint), '')
FROM channels c
WHERE c.principal_id IS NULL AND (c.team_id IS NULL OR c.team_id = @team_id::bigint) AND @topic::text = ANY (c.topics) AND c.address <> '';

-- What was queued long after it happened, because no portal ran at the time.
-- name: DropBelated :exec
DELETE FROM outbox WHERE NOT batched AND kind = ANY (@kinds::text[]) AND queued_at - at > interval '1 hour';

-- name: DropQueuedEmail :exec
DELETE FROM outbox USING channels c WHERE c.id = outbox.channel_id AND c.kind = 'email';

-- name: DueChannels :many
SELECT c.id FROM channels c
WHERE (c.batch = '' OR c.batch_at < @lost_before::timestamptz) AND c.id IN (
  SELECT channel_id FROM outbox GROUP BY channel_id
  HAVING max(queued_at) <= @quiet_since::timestamptz OR min(queued_at) <= @waiting_since::timestamptz)
ORDER BY c.id FOR NO KEY UPDATE SKIP LOCKED;

-- name: StartBatch :exec
WITH taken AS (
  UPDATE outbox SET batched = true
  WHERE outbox.id IN (SELECT o.id FROM outbox o WHERE o.channel_id = @id ORDER BY o.id LIMIT @row_limit::bigint))
UPDATE channels SET batch = @batch, batch_at = @now::timestamptz, attempts = 0 WHERE channels.id = @id;

-- name: ListBatch :many
SELECT * FROM outbox WHERE channel_id = @channel_id AND batched AND (stale_at IS NULL OR stale_at > @now::timestamptz) ORDER BY id;

-- name: FinishBatch :exec
WITH finished AS (UPDATE channels SET batch = '', batch_at = NULL WHERE channels.id = @id AND batch = @batch RETURNING channels.id)
DELETE FROM outbox WHERE batched AND channel_id IN (SELECT finished.id FROM finished);

-- name: CountAttempt :exec
UPDATE channels SET attempts = attempts + 1 WHERE id = $1;

-- name: RecordOutcome :exec
UPDATE channels SET tried_at = @now::timestamptz, failure = @failure, gave_up = @failure <> '' AND (gave_up OR @gave_up::boolean) WHERE id = @id;
