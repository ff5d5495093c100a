-- name: InsertCharges :copyfrom
INSERT INTO charges (source_key, posted_at, day, month, team_id, project, payer_id, booking_id, pool_id, unit_price, gpu_seconds, unix_user)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12);

-- name: Posted :many
SELECT coalesce(team_id, 0)::bigint AS team_id, project, coalesce(payer_id, 0)::bigint AS payer_id, unix_user,
       coalesce(booking_id, 0)::bigint AS booking_id, unit_price,
       sum(gpu_seconds)::bigint AS gpu_seconds, count(*) AS charges, max(posted_at)::timestamptz AS last_posted
FROM charges WHERE pool_id = $1 AND day = $2
GROUP BY charges.team_id, project, charges.payer_id, unix_user, charges.booking_id, unit_price;

-- name: MarkDays :exec
INSERT INTO dirty_days (pool_id, day) SELECT unnest(@pool_ids::bigint[]), unnest(@days::date[])
ON CONFLICT DO NOTHING;

-- name: MarkCharged :exec
INSERT INTO dirty_days (pool_id, day)
SELECT DISTINCT pool_id, day + shift FROM charges, generate_series(-1, 1) AS shift
WHERE @pool_id::bigint IN (0, pool_id)
ON CONFLICT DO NOTHING;

-- name: DirtyDays :many
SELECT * FROM dirty_days ORDER BY day, pool_id;

-- name: UnmarkDay :exec
DELETE FROM dirty_days WHERE pool_id = $1 AND day = $2;

-- name: Lines :many
SELECT c.month, coalesce(c.team_id, 0)::bigint AS team_id, coalesce(t.name, '')::text AS team, coalesce(t.cost_center, '')::text AS cost_center,
       c.project, coalesce(p.name, c.unix_user)::text AS payer, coalesce(c.booking_id, 0)::bigint AS booking_id,
       coalesce(b.name, '')::text AS booking_name, pools.name AS pool, c.unit_price, sum(c.gpu_seconds)::bigint AS gpu_seconds
FROM charges c
LEFT JOIN teams t ON t.id = c.team_id
LEFT JOIN principals p ON p.id = c.payer_id
LEFT JOIN bookings b ON b.id = c.booking_id
JOIN pools ON pools.id = c.pool_id
WHERE c.month BETWEEN @first_month::date AND @last_month::date
  AND (@all_teams::boolean OR c.team_id = ANY (@team_ids::bigint[]))
  AND @booking_id::bigint IN (0, c.booking_id)
GROUP BY c.month, c.team_id, t.id, c.project, p.id, c.unix_user, c.booking_id, b.id, pools.id, c.unit_price
HAVING sum(c.gpu_seconds) <> 0
ORDER BY c.month, lower(t.name), c.booking_id, c.unit_price;

-- name: HasPriced :one
SELECT EXISTS (SELECT FROM charges WHERE unit_price IS NOT NULL);
