-- name: InsertCharges :copyfrom
INSERT INTO charges (source_key, posted_at, day, month, corrects, team_id, project, payer_id, unix_user, booking_id, pool_id, imported,
                     unit_price, gpu_seconds, busy_seconds, idle_seconds, dispute_id, credit)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18);

-- name: InsertAccruals :copyfrom
INSERT INTO accruals (source_key, posted_at, day, month, corrects, team_id, project, payer_id, unix_user, booking_id, pool_id, imported,
                      unit_price, gpu_seconds, busy_seconds, idle_seconds, dispute_id, credit)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18);

-- name: TakeAccruals :many
DELETE FROM accruals WHERE source_key = ANY (@source_keys::text[]) RETURNING source_key, gpu_seconds, busy_seconds, idle_seconds;

-- name: Posted :many
SELECT coalesce(team_id, 0)::bigint AS team_id, project, coalesce(payer_id, 0)::bigint AS payer_id, unix_user,
       coalesce(booking_id, 0)::bigint AS booking_id, imported, unit_price,
       sum(gpu_seconds)::bigint AS gpu_seconds, sum(busy_seconds)::bigint AS busy_seconds, sum(idle_seconds)::bigint AS idle_seconds,
       count(*) AS charges, bool_or(id = 0)::boolean AS accruing, max(posted_at)::timestamptz AS last_posted
FROM charges WHERE pool_id = $1 AND day = $2 AND dispute_id IS NULL
GROUP BY charges.team_id, project, charges.payer_id, unix_user, charges.booking_id, imported, unit_price;

-- name: MarkDays :exec
INSERT INTO dirty_days (pool_id, day) SELECT unnest(@pool_ids::bigint[]), unnest(@days::date[])
ON CONFLICT DO NOTHING;

-- name: MarkCharged :exec
INSERT INTO dirty_days (pool_id, day)
SELECT DISTINCT pool_id, day + shift FROM (SELECT DISTINCT pool_id, day FROM charges WHERE @pool_id::bigint IN (0, pool_id)) charged, generate_series(-1, 1) AS shift
ON CONFLICT DO NOTHING;

-- Time can stop growing without any change to its spans, so a day with accruals is always looked at.
-- name: DirtyDays :many
SELECT pool_id, day FROM dirty_days UNION SELECT pool_id, day FROM accruals ORDER BY day, pool_id;

-- name: UnmarkDay :exec
DELETE FROM dirty_days WHERE pool_id = $1 AND day = $2;

-- A range of bookings, and not a choice between one and all, lets every plan use the index.
-- name: LiveLines :many
SELECT * FROM live_lines
WHERE month = ANY (@months::date[]) AND team_id = ANY (@team_ids::bigint[]) AND booking_id BETWEEN @first_booking::bigint AND @last_booking::bigint;

-- name: ClosedLines :many
SELECT * FROM closed_lines
WHERE month = ANY (@months::date[]) AND team_id = ANY (@team_ids::bigint[]) AND booking_id BETWEEN @first_booking::bigint AND @last_booking::bigint;

-- name: TeamIDs :many
SELECT id FROM teams;

-- name: BookingMonths :many
SELECT DISTINCT month, coalesce(team_id, 0)::bigint AS team_id FROM charges WHERE booking_id = @booking_id::bigint;

-- name: ClosedMonths :many
SELECT * FROM closed_months ORDER BY month;

-- name: CloseMonth :exec
INSERT INTO closed_months (month, from_at, to_at, timezone, currency, closed_at, closed_by) VALUES ($1, $2, $3, $4, $5, $6, $7);

-- name: FreezeLines :exec
INSERT INTO closed_lines
SELECT l.month, l.corrects, l.team_id, l.team, l.cost_center, l.project, l.payer_id, l.payer, l.booking_id, l.booking_name, l.class,
       l.pool_id, l.pool, l.imported, l.unit_price, l.gpu_seconds, l.busy_seconds, l.idle_seconds, l.dispute_id, l.credit
FROM live_lines l WHERE l.month = @month::date
-- A statement then reads a few pages, and not one for each line.
ORDER BY l.team_id;

-- name: HasPriced :one
SELECT EXISTS (SELECT FROM charges WHERE unit_price > 0);

-- name: LiveSubtotals :many
SELECT s.month, s.team_id, coalesce(t.name, '')::text AS team, coalesce(t.cost_center, '')::text AS cost_center, s.pool_id,
       s.gpu_seconds, s.unpriced_seconds, s.busy_seconds, s.idle_seconds, s.amount, s.busy_amount, (s.held_amount - s.busy_amount)::numeric AS idle_amount
FROM subtotals s LEFT JOIN teams t ON t.id = s.team_id
WHERE s.month = ANY (@months::date[]) AND (@all_teams::boolean OR s.team_id = ANY (@team_ids::bigint[])) AND s.lines > 0;

-- name: ClosedSubtotals :many
SELECT * FROM closed_subtotals
WHERE month = ANY (@months::date[]) AND (@all_teams::boolean OR team_id = ANY (@team_ids::bigint[]));

-- name: FreezeSubtotals :copyfrom
INSERT INTO closed_subtotals (month, team_id, team, cost_center, pool_id, gpu_seconds, unpriced_seconds, busy_seconds, idle_seconds, amount, busy_amount, idle_amount)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12);

-- name: MoveCredits :exec
INSERT INTO charges (source_key, posted_at, day, month, team_id, project, payer_id, booking_id, pool_id, gpu_seconds, dispute_id, credit)
SELECT concat_ws('/', 'dispute', c.dispute_id, c.last_id, side), sqlc.arg(posted_at)::timestamptz, c.day, c.month, c.team_id,
       CASE WHEN side < 0 THEN c.project ELSE sqlc.arg(project)::text END, c.payer_id, c.booking_id, c.pool_id, 0, c.dispute_id, side * c.credit
FROM (
    SELECT day, month, team_id, project, payer_id, booking_id, pool_id, dispute_id, max(id) AS last_id, sum(credit) AS credit FROM charges
    WHERE booking_id = sqlc.arg(booking_id)::bigint AND month = sqlc.arg(month)::date AND corrects IS NULL AND project <> sqlc.arg(project)
    GROUP BY day, month, team_id, project, payer_id, booking_id, pool_id, dispute_id HAVING sum(credit) <> 0
) c, generate_series(-1, 1, 2) AS side;

-- name: DayPayers :many
SELECT unix_user, payer_id, team_id FROM day_payers WHERE pool_id = $1 AND day = $2;

-- name: InsertDayPayers :copyfrom
INSERT INTO day_payers (pool_id, day, unix_user, payer_id, team_id) VALUES ($1, $2, $3, $4, $5);

-- name: ForgetPayers :exec
WITH forgotten AS (
    DELETE FROM day_payers p
    WHERE unix_user = ANY (@unix_users::text[]) AND NOT EXISTS (SELECT FROM closed_months c WHERE c.month = date_trunc('month', p.day::timestamp))
    RETURNING pool_id, day
)
INSERT INTO dirty_days (pool_id, day) SELECT DISTINCT pool_id, day FROM forgotten ON CONFLICT DO NOTHING;

-- name: FindTeams :exec
WITH found AS (
    UPDATE day_payers p SET team_id = (SELECT min(m.team_id) FROM members m WHERE m.principal_id = p.payer_id)
    WHERE p.payer_id <> 0 AND p.team_id = 0 AND EXISTS (SELECT FROM members m WHERE m.principal_id = p.payer_id)
      AND NOT EXISTS (SELECT FROM closed_months c WHERE c.month = date_trunc('month', p.day::timestamp))
    RETURNING pool_id, day
)
INSERT INTO dirty_days (pool_id, day) SELECT DISTINCT pool_id, day FROM found ON CONFLICT DO NOTHING;

-- name: Spendings :many
SELECT project, payer, pool, sum(gpu_seconds)::bigint AS gpu_seconds,
       (coalesce(sum(cost(gpu_seconds, unit_price, @digits::integer)), 0) - sum(credit))::pg_catalog.numeric AS amount
FROM (
    SELECT c.project, c.payer, c.pool, c.gpu_seconds, c.unit_price, c.credit FROM closed_lines c WHERE @closed::boolean AND c.month = @month::date AND c.team_id = @team_id::bigint
    UNION ALL
    SELECT l.project, l.payer, l.pool, l.gpu_seconds, l.unit_price, l.credit FROM live_lines l WHERE NOT @closed::boolean AND l.month = @month::date AND l.team_id = @team_id::bigint
) lines
GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;
