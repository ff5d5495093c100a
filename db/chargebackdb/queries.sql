-- name: HeldSeconds :many
SELECT b.id AS booking_id, b.team_id, b.owner_id, b.project, b.price_factor, (b.state = 'active')::boolean AS running,
       sum(extract(epoch FROM least(s.to_at, @to_at::timestamptz) - greatest(s.from_at, @from_at::timestamptz)))::bigint AS gpu_seconds
FROM bookings b
JOIN spans s ON s.booking_id = b.id
WHERE b.pool_id = @pool_id AND s.to_at > @from_at AND s.from_at < @to_at AND s.state IN ('busy', 'idle', 'unknown')
GROUP BY b.id;
