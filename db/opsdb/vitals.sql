-- The states are those of the index bookings_live, so past bookings cost nothing.
-- name: LiveBookings :many
SELECT p.name AS pool, b.state, b.bookings, b.gpus, b.oldest
FROM pools p JOIN (
    SELECT pool_id, state, count(*) AS bookings, sum(gpus)::bigint AS gpus, min(created_at)::timestamptz AS oldest
    FROM bookings WHERE state IN ('pending_approval', 'scheduled', 'queued', 'active') GROUP BY pool_id, state
) b ON b.pool_id = p.id;

-- name: OpenFindings :many
SELECT kind, count(*) AS findings FROM findings WHERE closed_at IS NULL GROUP BY kind;

-- name: CountFailingChannels :one
SELECT count(*) FROM channels WHERE failure <> '';
