-- Those on the GPUs that are promised to the waiting booking come first, and then its own team's, who hold its quota.
-- name: Holders :many
SELECT h.id, EXISTS (SELECT FROM asks a WHERE a.holder_id = h.id AND a.waiting_id = w.id) AS asked
FROM bookings w JOIN bookings h ON h.pool_id = w.pool_id AND h.state = 'active' AND NOT h.borrowed AND h.owner_id <> w.owner_id
WHERE w.id = @waiting_id AND w.state = 'queued' AND (h.team_id = w.team_id OR NOT @own_team_only::boolean)
ORDER BY EXISTS (SELECT FROM promises p JOIN runs r ON r.gpu_id = p.gpu_id AND NOT r.finished WHERE p.booking_id = w.id AND r.booking_id = h.id) DESC,
         h.ends_at NULLS LAST, h.id
LIMIT @most;

-- name: InsertAsk :execrows
INSERT INTO asks (holder_id, waiting_id, at, note) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING;

-- name: OpenAsks :many
SELECT a.waiting_id, a.at, a.note, p.name AS owner, w.gpus
FROM asks a JOIN bookings w ON w.id = a.waiting_id AND w.state = 'queued' JOIN principals p ON p.id = w.owner_id
WHERE a.holder_id = $1
ORDER BY a.at, a.waiting_id;

-- name: IsPerson :one
SELECT kind = 'person' FROM principals WHERE id = $1;
