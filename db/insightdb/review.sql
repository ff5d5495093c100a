-- The instants at which what a team held changed, with the part of the change that was borrowed.
-- name: HeldChanges :many
SELECT b.pool_id, b.team_id, e.at::timestamptz AS at, sum(e.gpus)::integer AS gpus,
       coalesce(sum(e.gpus) FILTER (WHERE r.borrowed), 0)::integer AS borrowed
FROM runs r JOIN bookings b ON b.id = r.booking_id,
     LATERAL (SELECT greatest(r.starts_at, @from_at::timestamptz) AS at, 1 AS gpus
              UNION ALL SELECT least(r.ends_at, @to_at::timestamptz), -1) e
WHERE r.ends_at > @from_at::timestamptz AND r.starts_at < @to_at::timestamptz
GROUP BY 1, 2, 3 ORDER BY 3;

-- name: ChargedDays :many
SELECT pool_id, team_id::bigint AS team_id, day, sum(gpu_seconds)::bigint AS gpu_seconds
FROM charges WHERE team_id IS NOT NULL AND day >= @from_date::date
GROUP BY 1, 2, 3;

-- name: Unmet :many
SELECT d.pool_id, d.team_id, d.at, d.cause, d.short, (d.booking_id IS NULL)::boolean AS refused,
       coalesce(b.first_started, CASE WHEN b.state IN ('cancelled', 'rejected') THEN coalesce(b.ends_at, d.at) END, @to_at::timestamptz)::timestamptz AS waited_until
FROM unmet_demand d LEFT JOIN bookings b ON b.id = d.booking_id
WHERE d.at >= @from_at::timestamptz AND d.at <= @to_at::timestamptz;
