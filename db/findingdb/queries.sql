-- name: OpenFindings :many
SELECT * FROM findings WHERE closed_at IS NULL ORDER BY id;

-- name: InsertFinding :one
INSERT INTO findings (key, kind, node_id, gpu_id, booking_id, unix_user, principal_id, detail, since)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING *;

-- name: CloseFindings :exec
UPDATE findings SET closed_at = @now WHERE id = ANY (@ids::bigint[]) AND closed_at IS NULL;

-- name: SetPrincipal :exec
UPDATE findings SET principal_id = $2 WHERE id = $1;

-- name: SetReclaimFrom :exec
UPDATE findings SET reclaim_from = $2 WHERE id = $1;

-- name: ListFindings :many
SELECT sqlc.embed(findings), n.name AS node, g.uuid AS gpu_uuid, g.index AS gpu_index, p.name AS pool, g.pool_id,
       b.name AS booking_name, b.team_id, b.owner_id, b.class_id, t.name AS team, o.name AS owner, who.name AS principal,
       (SELECT count(*) FROM keeps WHERE keeps.booking_id = findings.booking_id)::integer AS keeps
FROM findings
JOIN nodes n ON n.id = findings.node_id
LEFT JOIN gpus g ON g.id = findings.gpu_id
LEFT JOIN pools p ON p.id = g.pool_id
LEFT JOIN bookings b ON b.id = findings.booking_id
LEFT JOIN teams t ON t.id = b.team_id
LEFT JOIN principals o ON o.id = b.owner_id
LEFT JOIN principals who ON who.id = findings.principal_id
WHERE (sqlc.narg(open)::boolean IS NULL OR (closed_at IS NULL) = sqlc.narg(open))
  AND @kind::text IN ('', findings.kind) AND @id::bigint IN (0, findings.id) AND @node::text IN ('', lower(n.name))
  AND (@booking_id::bigint = 0 OR findings.booking_id = @booking_id) AND (@ids::bigint[] IS NULL OR findings.id = ANY (@ids::bigint[]))
  AND (@before_id::bigint = 0 OR findings.id < @before_id)
ORDER BY findings.id DESC LIMIT @row_limit::bigint;

-- One about a whole node concerns each pool that has a GPU there.
-- name: OpenInPool :many
SELECT f.id, f.kind, f.node_id, f.gpu_id FROM findings f
WHERE f.closed_at IS NULL AND (@pool_id::bigint = 0 OR EXISTS (
    SELECT FROM gpus g WHERE g.node_id = f.node_id AND g.id = coalesce(f.gpu_id, g.id) AND g.pool_id = @pool_id AND g.retired_at IS NULL))
ORDER BY f.id DESC;

-- For each booking: the least that any GPU of its run has been idle since it was last busy or occupied.
-- Time without a report neither counts nor resets the count.
-- name: IdleTimes :many
WITH worked AS MATERIALIZED (
    SELECT wanted.id, (SELECT max(to_at) FROM spans s WHERE s.booking_id = wanted.id AND s.state IN ('busy', 'occupied')) AS until
    FROM (SELECT unnest(@booking_ids::bigint[]) AS id) wanted
), held AS (
    SELECT r.booking_id, r.gpu_id, greatest(r.starts_at, worked.until) AS since FROM worked JOIN runs r ON r.booking_id = worked.id AND NOT r.finished
), idle AS (
    SELECT booking_id, since, coalesce((
        SELECT sum(extract(epoch FROM s.to_at - greatest(s.from_at, held.since))) FROM spans s
        WHERE s.gpu_id = held.gpu_id AND s.to_at > held.since AND s.state = 'idle'), 0) AS seconds
    FROM held
)
SELECT idle.booking_id::bigint AS booking_id, max(since)::timestamptz AS since, min(seconds)::bigint AS seconds,
       coalesce((SELECT max(until) FROM keeps k WHERE k.booking_id = idle.booking_id), 'epoch')::timestamptz AS kept_until
FROM idle GROUP BY idle.booking_id;

-- name: InsertKeep :exec
INSERT INTO keeps (booking_id, until) VALUES ($1, $2);

-- The running bookings that have been kept out of a GPU for longer than has been made up.
-- name: KeptOut :many
SELECT b.id, b.pool_id, b.owner_id, b.name, b.ends_at, b.duration_s::bigint AS duration_s,
       max(lost.seconds)::bigint AS lost_s, max(lost.until)::timestamptz AS until, coalesce(m.seconds, 0)::bigint AS made_up_s
FROM bookings b
JOIN LATERAL (
    SELECT sum(extract(epoch FROM to_at - from_at)) AS seconds, max(to_at) AS until
    FROM spans s WHERE s.booking_id = b.id AND s.state = 'occupied' GROUP BY s.gpu_id
) lost ON true
LEFT JOIN made_up m ON m.booking_id = b.id
WHERE b.state = 'active' AND b.duration_s IS NOT NULL
GROUP BY b.id, m.seconds ORDER BY b.id;

-- It changes no row if another portal has made the time up since was was read.
-- name: MakeUp :execrows
INSERT INTO made_up (booking_id, seconds) VALUES (@booking_id, @seconds)
ON CONFLICT (booking_id) DO UPDATE SET seconds = excluded.seconds WHERE made_up.seconds = @was::bigint;

-- name: BookingFacts :one
SELECT b.name, b.owner_id, b.team_id, o.name AS owner, o.kind AS owner_kind, b.timezone
FROM bookings b JOIN principals o ON o.id = b.owner_id WHERE b.id = $1;

-- Only the strangers' spans are read.
-- name: UnmappedUsers :many
WITH strangers AS MATERIALIZED (
    SELECT seen.users, u.name, seen.open
    FROM (SELECT users, false AS open FROM user_sets UNION ALL SELECT DISTINCT users, true FROM open_spans) seen, unnest(seen.users) AS u (name)
    WHERE u.name <> '' AND NOT EXISTS (SELECT FROM unix_users known WHERE known.name = u.name)
), theirs AS (
    SELECT strangers.name, s.from_at, s.to_at FROM strangers,
    LATERAL (SELECT from_at, to_at FROM ONLY spans WHERE users_key(users) = users_key(strangers.users) AND users <> '{}' OFFSET 0) s WHERE NOT strangers.open
    UNION ALL
    SELECT strangers.name, s.from_at, s.to_at FROM strangers JOIN open_spans s ON s.users = strangers.users WHERE strangers.open
)
SELECT name::text AS unix_user, sum(date_part('epoch', to_at - greatest(from_at, @since::timestamptz)))::bigint AS gpu_seconds,
       max(to_at)::timestamptz AS last_seen
FROM theirs WHERE to_at > @since::timestamptz
GROUP BY name ORDER BY 2 DESC, 1;
