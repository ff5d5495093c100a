-- For each GPU of some nodes: the run on it, and the next promise of another booking.
-- name: Holders :many
WITH claims AS (
    SELECT g.id, g.node_id, g.index, g.uuid, claim.holds, claim.booking_id, claim.starts_at, claim.ends_at, claim.noticed
    FROM gpus g
    JOIN LATERAL (
        SELECT true AS holds, booking_id, starts_at, ends_at, noticed FROM runs WHERE gpu_id = g.id AND NOT finished
        UNION ALL
        (SELECT false, booking_id, starts_at, ends_at, false FROM promises WHERE gpu_id = g.id AND NOT taken_up ORDER BY starts_at LIMIT 1)
    ) claim ON true
    WHERE g.node_id = ANY (@node_ids::bigint[])
), people AS MATERIALIZED (
    SELECT b.id, b.checkpoint_signal, (SELECT name FROM principals WHERE id = b.owner_id) AS owner, (SELECT name FROM teams WHERE id = b.team_id) AS team,
           ARRAY(SELECT name FROM unix_users WHERE principal_id = b.owner_id ORDER BY name) ||
           ARRAY(SELECT name FROM unix_users WHERE b.colleague_ids <> '{}' AND principal_id = ANY (b.colleague_ids) AND principal_id <> b.owner_id ORDER BY name) AS unix_users
    FROM bookings b WHERE b.id = ANY (ARRAY(SELECT booking_id FROM claims))
)
SELECT claims.node_id, claims.uuid, claims.holds::boolean AS holds, people.id AS booking_id, people.owner::text AS owner, people.team::text AS team,
       claims.starts_at::timestamptz AS starts_at, claims.ends_at::timestamptz AS ends_at,
       claims.noticed::boolean AS noticed, people.checkpoint_signal, people.unix_users::text[] AS unix_users
FROM claims JOIN people ON people.id = claims.booking_id
ORDER BY claims.index, claims.id;

-- name: InsertAction :execrows
INSERT INTO agent_actions (node_id, order_id, signal, pid, at) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING;

-- name: RanOnNode :one
SELECT EXISTS (SELECT FROM runs r JOIN gpus g ON g.id = r.gpu_id WHERE r.booking_id = $1 AND g.node_id = $2);
