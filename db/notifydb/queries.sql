-- name: InsertMessage :exec
INSERT INTO messages (principal_id, at, kind, title, body, link)
SELECT id, @at, @kind, @title, @body, @link FROM principals WHERE principals.id = @principal_id AND principals.kind = 'person'
  AND NOT EXISTS (SELECT FROM channels c WHERE c.principal_id = principals.id AND c.kind = 'inbox' AND NOT @topic::text = ANY (c.topics));

-- name: Admins :many
SELECT id FROM principals WHERE kind = 'person' AND admin ORDER BY id;

-- name: Leads :many
SELECT m.principal_id FROM members m JOIN principals p ON p.id = m.principal_id
WHERE m.team_id = $1 AND m.lead AND p.disabled_at IS NULL ORDER BY m.principal_id;

-- name: ListMessages :many
SELECT * FROM messages WHERE principal_id = @principal_id AND (@before_id::bigint = 0 OR id < @before_id)
ORDER BY id DESC LIMIT @row_limit::bigint;

-- name: CountUnread :one
SELECT count(*) FROM messages WHERE principal_id = $1 AND read_at IS NULL;

-- name: MarkRead :exec
UPDATE messages SET read_at = @now WHERE principal_id = @principal_id AND id <= @up_to_id AND read_at IS NULL;

-- name: PruneMessages :exec
DELETE FROM messages WHERE at < $1;

-- name: OpenMessage :one
UPDATE messages SET read_at = coalesce(read_at, @now::timestamptz) WHERE principal_id = @principal_id AND id = @id RETURNING link;

-- A borrowed run that is cut short is not ending: it gets a notice, and resumes.
-- name: EndingBookings :many
SELECT b.id, b.name, b.owner_id, b.team_id, b.timezone, b.ends_at::timestamptz AS ends_at, b.duration_s::bigint AS duration_s
FROM bookings b
WHERE b.state = 'active' AND b.duration_s IS NOT NULL AND b.ends_at > @now::timestamptz AND b.ends_at <= @horizon::timestamptz
  AND NOT EXISTS (SELECT FROM reminders r WHERE r.booking_id = b.id AND r.ends_at >= b.ends_at)
  AND NOT EXISTS (SELECT FROM runs r WHERE r.booking_id = b.id AND NOT r.finished
      AND (r.noticed OR r.borrowed AND b.used_s + extract(epoch FROM r.ends_at - r.starts_at) < b.duration_s))
ORDER BY b.id;

-- name: NoteReminder :execrows
INSERT INTO reminders (booking_id, ends_at) VALUES ($1, $2)
ON CONFLICT (booking_id) DO UPDATE SET ends_at = excluded.ends_at WHERE reminders.ends_at < excluded.ends_at;
