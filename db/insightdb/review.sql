-- name: ChargedDays :many
SELECT pool_id, team_id::bigint AS team_id, day, sum(gpu_seconds)::bigint AS gpu_seconds
FROM charges WHERE team_id IS NOT NULL AND day >= @from_date::date
GROUP BY 1, 2, 3;

-- name: Unmet :many
SELECT d.pool_id, d.team_id, d.at, d.cause, d.short, (d.booking_id IS NULL)::boolean AS refused,
       coalesce(b.first_started, CASE WHEN b.state IN ('cancelled', 'rejected') THEN coalesce(b.ends_at, d.at) END, @to_at::timestamptz)::timestamptz AS waited_until
FROM unmet_demand d LEFT JOIN bookings b ON b.id = d.booking_id
WHERE d.at >= @from_at::timestamptz AND d.at <= @to_at::timestamptz;
