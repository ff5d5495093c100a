-- name: Budgets :many
SELECT b.team_id, t.name AS team, b.project, b.from_date, b.until_date, b.amount, b.hard
FROM budgets b JOIN teams t ON t.id = b.team_id WHERE @team_id::bigint IN (0, b.team_id)
UNION ALL
SELECT id, name, '', NULL, NULL, monthly_budget, hard_budget FROM teams WHERE monthly_budget IS NOT NULL AND @team_id::bigint IN (0, id)
ORDER BY 2, 3, 4 NULLS FIRST;

-- name: PutBudget :exec
INSERT INTO budgets (team_id, project, from_date, until_date, amount, hard) VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (team_id, project, from_date) DO UPDATE SET until_date = excluded.until_date, amount = excluded.amount, hard = excluded.hard;

-- name: DeleteBudget :exec
DELETE FROM budgets WHERE team_id = $1 AND project = $2 AND from_date IS NOT DISTINCT FROM $3;

-- name: LockTeam :exec
SELECT FROM teams WHERE id = $1 FOR NO KEY UPDATE;

-- One row for each line: of a billing month, or else of the days of use between two dates.
-- A month's correction of an earlier one has no booking here, as it pays for none of this month's time.
-- name: Spent :many
SELECT l.project, (CASE WHEN l.corrects IS NULL THEN l.booking_id ELSE 0 END)::bigint AS booking_id, l.unit_price, l.gpu_seconds, l.credit
FROM line_sums l WHERE @monthly::boolean AND l.month = sqlc.arg(first_date)::date AND l.team_id = @team_id::bigint
UNION ALL
SELECT c.project, coalesce(c.booking_id, 0), c.unit_price, sum(c.gpu_seconds)::bigint, sum(c.credit)::numeric
FROM charges c
WHERE NOT @monthly::boolean AND c.team_id = @team_id::bigint AND c.month >= date_trunc('month', sqlc.arg(first_date)::date)::date
  AND c.day BETWEEN sqlc.arg(first_date) AND sqlc.arg(last_date)::date
GROUP BY c.month, c.corrects, c.project, c.payer_id, c.unix_user, c.booking_id, c.pool_id, c.imported, c.unit_price, c.dispute_id;

-- What a team has spent in a billing month, as the booking zero, and what has been posted there for each of some bookings.
-- name: SpentByTeam :many
SELECT 0::bigint AS booking_id, coalesce(sum(s.amount), 0)::numeric AS amount FROM subtotals s WHERE s.month = @month::date AND s.team_id = @team_id::bigint
UNION ALL
SELECT l.booking_id, coalesce(sum(cost(l.gpu_seconds, l.unit_price, @digits::integer)), 0)::numeric FROM line_sums l
WHERE l.month = @month::date AND l.team_id = @team_id::bigint AND l.booking_id = ANY (@booking_ids::bigint[]) AND l.corrects IS NULL
GROUP BY l.booking_id;

-- The bookings that may cost more than has been posted, with their runs and then the time that they have left.
-- name: Commitments :many
WITH open AS (
    SELECT b.id, b.project, b.pool_id, b.price_factor, b.class_id, b.state, b.gpus, b.duration_s - b.used_s AS left_s, b.first_started,
           greatest(sqlc.arg(now)::timestamptz, coalesce(b.promised_start, b.expected_start)) AS not_before
    FROM bookings b WHERE b.team_id = @team_id::bigint AND b.state IN ('pending_approval', 'scheduled', 'queued', 'active')
    UNION ALL
    SELECT b.id, b.project, b.pool_id, b.price_factor, b.class_id, b.state, b.gpus, 0, b.first_started, b.ends_at
    FROM bookings b WHERE b.team_id = @team_id::bigint AND b.state = 'ended' AND b.ends_at > sqlc.arg(now)::timestamptz - interval '20 minutes'
)
SELECT open.id, open.project, open.pool_id, open.price_factor, parts.starts_at::timestamptz AS starts_at, parts.ends_at::timestamptz AS ends_at,
       parts.borrowed::boolean AS borrowed, parts.gpus::integer AS gpus
FROM open, LATERAL (
    SELECT r.starts_at, r.ends_at, r.borrowed, count(*)::integer AS gpus
    FROM runs r WHERE open.first_started IS NOT NULL AND r.booking_id = open.id GROUP BY r.starts_at, r.ends_at, r.borrowed
    UNION ALL
    SELECT rest.starts_at, coalesce(rest.starts_at + make_interval(secs => open.left_s - rest.running), '9999-01-01 00:00+00'),
           open.class_id IN (SELECT c.id FROM classes c WHERE NOT c.promise), open.gpus
    FROM (
        SELECT greatest(open.not_before, max(r.ends_at)) AS starts_at, coalesce(extract(epoch FROM max(r.ends_at - r.starts_at)), 0) AS running
        FROM runs r WHERE open.state = 'active' AND r.booking_id = open.id AND r.finished IS NOT TRUE
    ) rest
) parts
WHERE parts.ends_at > parts.starts_at
ORDER BY open.id;

-- name: NoteAlert :execrows
INSERT INTO budget_alerts (team_id, project, from_date, until_date, amount, kind) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING;
