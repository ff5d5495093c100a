-- name: ChargedDays :many
SELECT pool_id, team_id, day, gpu_seconds FROM charged_days WHERE day >= @from_date::date;

-- name: Unmet :many
SELECT d.pool_id, d.team_id, d.at, d.cause, d.short, d.booking_id, b.first_started, b.ends_at, coalesce(b.state IN ('cancelled', 'rejected'), false)::boolean AS given_up
FROM unmet_demand d LEFT JOIN bookings b ON b.id = d.booking_id
WHERE d.at >= @from_at::timestamptz AND d.at < @to_at::timestamptz;
