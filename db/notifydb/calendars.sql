-- name: PutFeed :one
INSERT INTO calendar_feeds (principal_id, team_id, secret_hash, created_at) VALUES ($1, $2, $3, $4)
ON CONFLICT (principal_id, team_id) DO UPDATE SET secret_hash = excluded.secret_hash, created_at = excluded.created_at, read_at = NULL
RETURNING id;

-- name: ListFeeds :many
SELECT f.id, coalesce(t.name, '') AS team, f.created_at, f.read_at
FROM calendar_feeds f LEFT JOIN teams t ON t.id = f.team_id WHERE f.principal_id = $1 ORDER BY t.name NULLS FIRST;

-- name: DeleteFeed :execrows
DELETE FROM calendar_feeds WHERE id = $1 AND principal_id = $2;

-- name: ReadFeed :one
UPDATE calendar_feeds f SET read_at = @now::timestamptz WHERE f.secret_hash = @secret_hash
RETURNING f.principal_id, f.team_id, coalesce((SELECT t.name FROM teams t WHERE t.id = f.team_id), '')::text AS team;

-- name: FeedBookings :many
SELECT b.id, b.calendar_uid::text AS calendar_uid, b.created_at, b.name, b.gpus, b.state, b.duration_s, b.first_started, b.promised_start, b.expected_start, b.fixed_start, b.ends_at,
  pools.name AS pool, p.name AS owner, t.name AS team, e.changes::bigint AS changes, coalesce(e.changed_at, b.created_at)::timestamptz AS changed_at
FROM bookings b JOIN pools ON pools.id = b.pool_id JOIN principals p ON p.id = b.owner_id JOIN teams t ON t.id = b.team_id,
  LATERAL (SELECT count(*) AS changes, max(at) AS changed_at FROM booking_events WHERE booking_id = b.id) e
WHERE CASE WHEN @team_id::bigint <> 0 THEN b.team_id = @team_id ELSE b.owner_id = @principal_id::bigint OR @principal_id = ANY (b.colleague_ids) END
  AND (b.state IN ('pending_approval', 'scheduled', 'queued', 'active') OR b.state IN ('ended', 'cancelled', 'rejected') AND b.ends_at > @since::timestamptz)
ORDER BY b.state IN ('cancelled', 'rejected'), b.state = 'ended', b.id DESC LIMIT @row_limit::bigint;

-- name: DeleteFeedsOf :execrows
DELETE FROM calendar_feeds WHERE principal_id = $1;
