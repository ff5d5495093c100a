-- For each of a node's GPUs: the run on it, and the next promise of another booking.
-- name: Holders :many
SELECT g.uuid, claim.holds, b.id AS booking_id, o.name AS owner, t.name AS team, claim.starts_at, claim.ends_at,
       claim.noticed, b.checkpoint_signal,
       ARRAY(SELECT name FROM unix_users WHERE principal_id = ANY (b.colleague_ids || o.id) ORDER BY principal_id <> o.id, name)::text[] AS unix_users
FROM gpus g
JOIN LATERAL (
    SELECT true AS holds, booking_id, starts_at, ends_at, noticed FROM runs WHERE gpu_id = g.id AND NOT finished
    UNION ALL
    (SELECT false, booking_id, starts_at, ends_at, false FROM promises WHERE gpu_id = g.id AND NOT taken_up ORDER BY starts_at LIMIT 1)
) claim ON true
JOIN bookings b ON b.id = claim.booking_id
JOIN principals o ON o.id = b.owner_id
JOIN teams t ON t.id = b.team_id
WHERE g.node_id = $1
ORDER BY g.index, g.id;

-- name: InsertAction :execrows
INSERT INTO actions (node_id, order_id, signal, pid, at, done, detail) VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING;

-- name: RanOnNode :one
SELECT EXISTS (SELECT FROM runs r JOIN gpus g ON g.id = r.gpu_id WHERE r.booking_id = $1 AND g.node_id = $2);
