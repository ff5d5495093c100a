-- In all of these, an id of zero stands for any.

-- name: FindGPU :one
SELECT id FROM gpus WHERE lower(uuid) = lower(@uuid::text) ORDER BY uuid = @uuid::text DESC LIMIT 1;

-- name: FindNode :one
SELECT id FROM nodes WHERE lower(name) = lower(@name::text);

-- name: FindPrincipals :many
SELECT p.id FROM principals p
WHERE lower(@who::text) IN (lower(p.name), lower(p.email), 'principal/' || p.id)
   OR p.id IN (SELECT principal_id FROM unix_users WHERE name = @who::text)
ORDER BY p.id;

-- name: UnixNames :many
SELECT u.name FROM unix_users u
WHERE @person_id::bigint IN (0, u.principal_id)
  AND (@team_id::bigint = 0 OR u.principal_id IN (SELECT principal_id FROM members WHERE team_id = @team_id::bigint));

-- At least the bookings of a person or a team that had a run in the interval.
-- name: TheirBookings :many
SELECT id FROM bookings
WHERE state IN ('pending_approval', 'scheduled', 'queued', 'active') AND first_started < @to_at::timestamptz
  AND @team_id::bigint IN (0, team_id) AND @person_id::bigint IN (0, owner_id)
UNION
SELECT ended.id FROM pools p, teams t, LATERAL (
    SELECT b.id FROM bookings b
    WHERE b.state = 'ended' AND b.pool_id = p.id AND b.team_id = t.id AND b.ends_at > @from_at::timestamptz AND b.first_started < @to_at::timestamptz
      AND @person_id::bigint IN (0, b.owner_id) OFFSET 0
) ended
WHERE @team_id::bigint IN (0, t.id)
UNION
SELECT id FROM bookings WHERE colleague_ids <> '{}' AND @person_id::bigint = ANY (colleague_ids) AND first_started < @to_at::timestamptz;

-- At least the GPUs that those bookings held, or that had a process of those Unix users.
-- name: TheirGPUs :many
SELECT gpu_id FROM runs WHERE booking_id = ANY (@booking_ids::bigint[]) AND ends_at > @from_at::timestamptz AND starts_at < @to_at::timestamptz
UNION
SELECT gpu_id FROM open_spans WHERE users && @unix_names::text[]
UNION
SELECT s.gpu_id FROM user_sets, LATERAL (
    SELECT gpu_id FROM ONLY spans
    WHERE users_key(users) = users_key(user_sets.users) AND users <> '{}' AND to_at > @from_at::timestamptz AND from_at < @to_at::timestamptz OFFSET 0
) s
WHERE user_sets.users && @unix_names::text[];

-- name: Runs :many
SELECT g.uuid, g.index, n.name AS node, g.retired_at, r.borrowed, b.id AS booking_id, b.name, p.name AS owner, t.name AS team,
       greatest(r.starts_at, @from_at::timestamptz)::timestamptz AS from_at, least(r.ends_at, @to_at::timestamptz)::timestamptz AS to_at
FROM runs r JOIN gpus g ON g.id = r.gpu_id JOIN nodes n ON n.id = g.node_id
JOIN bookings b ON b.id = r.booking_id JOIN principals p ON p.id = b.owner_id JOIN teams t ON t.id = b.team_id
WHERE r.ends_at > @from_at::timestamptz AND r.starts_at < @to_at::timestamptz
  AND @gpu_id::bigint IN (0, g.id) AND @node_id::bigint IN (0, g.node_id) AND @team_id::bigint IN (0, b.team_id)
  AND (@person_id::bigint IN (0, b.owner_id) OR @person_id::bigint = ANY (b.colleague_ids))
  AND (@booking_ids::bigint[] IS NULL OR r.booking_id = ANY (@booking_ids::bigint[]))
ORDER BY r.starts_at DESC, b.id DESC, n.name, g.index, g.id
LIMIT @row_limit::bigint;

-- In a span that is theirs, everyone counts. In any other, only their own Unix names do.
-- name: Users :many
WITH matched AS (
    SELECT s.gpu_id, s.state, s.users, coalesce(s.booking_id, 0)::bigint AS booking_id,
           greatest(s.from_at, @from_at::timestamptz) AS from_at, least(s.to_at, @to_at::timestamptz) AS to_at,
           (@person_id::bigint IN (0, coalesce(b.owner_id, 0)) OR @person_id::bigint = ANY (coalesce(b.colleague_ids, '{}')))
               AND @team_id::bigint IN (0, coalesce(b.team_id, 0)) AS theirs
    FROM gpus g
    JOIN spans s ON s.gpu_id = g.id AND s.to_at > @from_at::timestamptz AND s.from_at < @to_at::timestamptz
    LEFT JOIN bookings b ON b.id = s.booking_id
    WHERE @gpu_id::bigint IN (0, g.id) AND @node_id::bigint IN (0, g.node_id) AND (@gpu_ids::bigint[] IS NULL OR g.id = ANY (@gpu_ids::bigint[]))
), seen AS (
    SELECT m.gpu_id, m.booking_id, false AS unreported, u.name, m.from_at, m.to_at
    FROM matched m, unnest(m.users) AS u (name) WHERE m.theirs OR u.name = ANY (@unix_names::text[])
    UNION ALL
    SELECT m.gpu_id, m.booking_id, true, '', m.from_at, m.to_at FROM matched m WHERE m.theirs AND m.state = 'unknown'
)
SELECT g.uuid, g.index, n.name AS node, g.retired_at, seen.booking_id::bigint AS booking_id, seen.unreported::boolean AS unreported,
       seen.name::text AS unix_user, coalesce(p.name, '')::text AS person,
       min(seen.from_at)::timestamptz AS from_at, max(seen.to_at)::timestamptz AS to_at,
       sum(extract(epoch FROM seen.to_at - seen.from_at))::bigint AS seconds
FROM seen JOIN gpus g ON g.id = seen.gpu_id JOIN nodes n ON n.id = g.node_id
LEFT JOIN unix_users u ON u.name = seen.name LEFT JOIN principals p ON p.id = u.principal_id
GROUP BY g.id, n.name, seen.booking_id, seen.unreported, seen.name, p.name
ORDER BY min(seen.from_at) DESC, seen.booking_id, seen.name, n.name, g.index, g.id, seen.unreported
LIMIT @row_limit::bigint;

-- The spans say where to look, so that a question about a person does not read the whole fleet's readings.
-- name: SpansWithProcesses :many
WITH matched AS (
    SELECT s.gpu_id, s.state, s.users, coalesce(s.booking_id, 0)::bigint AS booking_id,
           greatest(s.from_at, @from_at::timestamptz) AS from_at, least(s.to_at, @to_at::timestamptz) AS to_at,
           (@person_id::bigint IN (0, coalesce(b.owner_id, 0)) OR @person_id::bigint = ANY (coalesce(b.colleague_ids, '{}')))
               AND @team_id::bigint IN (0, coalesce(b.team_id, 0)) AS theirs
    FROM gpus g
    JOIN spans s ON s.gpu_id = g.id AND s.to_at > @from_at::timestamptz AND s.from_at < @to_at::timestamptz
    LEFT JOIN bookings b ON b.id = s.booking_id
    WHERE @gpu_id::bigint IN (0, g.id) AND @node_id::bigint IN (0, g.node_id) AND (@gpu_ids::bigint[] IS NULL OR g.id = ANY (@gpu_ids::bigint[]))
)
SELECT m.gpu_id, g.uuid, g.index, n.name AS node, g.retired_at, m.booking_id::bigint AS booking_id, m.theirs::boolean AS theirs,
       m.from_at::timestamptz AS from_at, m.to_at::timestamptz AS to_at
FROM matched m JOIN gpus g ON g.id = m.gpu_id JOIN nodes n ON n.id = g.node_id
WHERE m.users <> '{}' AND (m.theirs OR m.users && @unix_names::text[])
ORDER BY m.gpu_id, m.from_at;

-- name: Approvals :many
SELECT booking_id, decided_by AS approver, decided_at FROM approvals WHERE approved AND booking_id = ANY (@booking_ids::bigint[]) ORDER BY id;
