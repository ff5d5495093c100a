-- name: Live :many
SELECT pool_id, team_id, state, borrowed, count(*)::integer AS bookings, sum(gpus)::integer AS gpus
FROM bookings WHERE state IN ('queued', 'active') GROUP BY pool_id, team_id, state, borrowed;

-- name: Borrowing :many
SELECT * FROM borrowing;

-- A delayed request's wait counts up to its start, its cancelling, or now.
-- name: UnmetDemand :many
SELECT p.name AS pool, d.cause, (d.booking_id IS NULL)::boolean AS refused, count(*)::integer AS requests,
       coalesce(sum(d.gpus * d.duration_s), 0)::bigint AS gpu_seconds,
       coalesce(sum(extract(epoch FROM coalesce(b.first_started, CASE WHEN b.state = 'cancelled' THEN b.ends_at END, @now::timestamptz) - d.at))
                FILTER (WHERE b.id IS NOT NULL), 0)::bigint AS waited_seconds
FROM unmet_demand d JOIN pools p ON p.id = d.pool_id LEFT JOIN bookings b ON b.id = d.booking_id
WHERE d.at >= @from_at::timestamptz AND d.at < @to_at::timestamptz
GROUP BY p.name, d.cause, d.booking_id IS NULL
ORDER BY lower(p.name), 4 DESC, d.cause, 3;
