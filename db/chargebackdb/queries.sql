-- name: BookingSeconds :many
SELECT b.id AS booking_id, b.team_id, b.owner_id, b.project, b.price_factor,
       (b.state = 'active' OR bool_or(s.cause = 'overrun' AND s.to_at > @recently::timestamptz))::boolean AS running,
       sum(extract(epoch FROM least(s.to_at, @to_at::timestamptz) - greatest(s.from_at, @from_at::timestamptz)))::bigint AS gpu_seconds
FROM spans s JOIN bookings b ON b.id = s.paying_id
WHERE s.pool_id = @pool_id AND s.to_at > @from_at AND s.from_at < @to_at
GROUP BY b.id;

-- name: UserSeconds :many
SELECT users, bool_or(to_at > @recently::timestamptz)::boolean AS running,
       sum(extract(epoch FROM least(to_at, @to_at::timestamptz) - greatest(from_at, @from_at::timestamptz)))::bigint AS gpu_seconds
FROM spans
WHERE pool_id = @pool_id AND to_at > @from_at AND from_at < @to_at AND paying_id IS NULL AND state IN ('occupied', 'unbooked')
GROUP BY users;
