-- This runs over all of today's spans at every sweep. Their times are whole seconds, so date_part is exact, and it is far quicker than extract.
-- name: BookingSeconds :many
WITH parts AS (
    SELECT paying_id, state, borrowed AND cause <> 'overrun' AS borrowed, max(to_at) AS last_at,
           sum(date_part('epoch', least(to_at, sqlc.arg(to_at)::timestamptz) - greatest(from_at, sqlc.arg(from_at)::timestamptz))) AS seconds,
           sum(greatest(0, date_part('epoch', least(to_at, sqlc.arg(peak_to)::timestamptz) - greatest(from_at, sqlc.arg(peak_from)::timestamptz)))) AS peak
    FROM spans
    WHERE spans.pool_id = sqlc.arg(pool_id) AND to_at > sqlc.arg(from_at) AND from_at < sqlc.arg(to_at) AND paying_id IS NOT NULL
    GROUP BY 1, 2, 3
)
SELECT b.id AS booking_id, b.team_id, b.owner_id, coalesce(m.project, b.project)::text AS project, b.price_factor,
       (b.state = 'active')::boolean AS active, s.state, s.borrowed::boolean AS borrowed, s.last_at::timestamptz AS last_at,
       s.seconds::bigint AS gpu_seconds, s.peak::bigint AS peak_seconds
FROM parts s JOIN bookings b ON b.id = s.paying_id
LEFT JOIN project_moves m ON m.booking_id = b.id AND m.month = sqlc.arg(month)::date;

-- name: UserSeconds :many
SELECT users, (cause = 'walk_up')::boolean AS walk_up, max(to_at)::timestamptz AS last_at,
       sum(extract(epoch FROM least(to_at, sqlc.arg(to_at)::timestamptz) - greatest(from_at, sqlc.arg(from_at)::timestamptz)))::bigint AS gpu_seconds,
       sum(greatest(0, extract(epoch FROM least(to_at, sqlc.arg(peak_to)::timestamptz) - greatest(from_at, sqlc.arg(peak_from)::timestamptz))))::bigint AS peak_seconds
FROM spans
WHERE pool_id = sqlc.arg(pool_id) AND to_at > sqlc.arg(from_at) AND from_at < sqlc.arg(to_at) AND paying_id IS NULL AND state IN ('occupied', 'unbooked')
GROUP BY users, cause = 'walk_up';

-- name: ImportedSeconds :many
SELECT team_id, project, unix_user, billed, gpu_seconds FROM imported_days WHERE pool_id = $1 AND day = $2;

-- name: Statements :many
SELECT * FROM statements WHERE month = $1;

-- name: DraftStatement :execrows
INSERT INTO statements (month, team_id) VALUES ($1, $2) ON CONFLICT DO NOTHING;

-- name: UndraftedTeams :many
SELECT t.id FROM teams t
WHERE NOT EXISTS (SELECT FROM statements s WHERE s.month = @month::date AND s.team_id = t.id)
  AND EXISTS (SELECT FROM line_sums l WHERE l.month = @month AND l.team_id = t.id);

-- name: SignStatement :exec
INSERT INTO statements (month, team_id, signed_at, signed_by, signed_amount) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (month, team_id) DO UPDATE SET signed_at = excluded.signed_at, signed_by = excluded.signed_by, signed_amount = excluded.signed_amount;

-- name: NumberStatements :many
INSERT INTO statements (month, team_id, number, energy_j)
SELECT sqlc.arg(month)::date, l.team_id,
       to_char(sqlc.arg(month)::date, 'YYYY-MM') || '-' || to_char(row_number() OVER (ORDER BY lower(l.team)), 'FM99990000'),
       (SELECT sum(energy_j) FROM team_energy e WHERE e.team_id = l.team_id AND e.day >= sqlc.arg(month) AND e.day < sqlc.arg(next_month)::date)
FROM (SELECT DISTINCT team_id, team FROM closed_lines WHERE closed_lines.month = sqlc.arg(month) AND team_id <> 0) l
ON CONFLICT (month, team_id) DO UPDATE SET number = excluded.number, energy_j = excluded.energy_j
RETURNING team_id, number;

-- name: TeamEnergy :many
SELECT energy_j FROM team_energy WHERE team_id = @team_id AND day >= @month::date AND day < @next_month::date;

-- name: BookingCharges :many
SELECT DISTINCT c.pool_id, c.day, b.team_id FROM charges c JOIN bookings b ON b.id = c.booking_id
WHERE b.id = @booking_id AND c.month = @month::date AND c.corrects IS NULL AND c.dispute_id IS NULL;

-- name: ProjectInMonth :one
SELECT coalesce(m.project, b.project)::text FROM bookings b LEFT JOIN project_moves m ON m.booking_id = b.id AND m.month = @month::date
WHERE b.id = @booking_id;

-- name: SignedAmount :one
SELECT signed_amount FROM statements WHERE month = $1 AND team_id = $2;

-- name: MoveProject :exec
INSERT INTO project_moves (booking_id, month, project) VALUES ($1, $2, $3)
ON CONFLICT (booking_id, month) DO UPDATE SET project = excluded.project;

-- name: InsertDispute :one
INSERT INTO disputes (month, team_id, line_key, description, project, payer_id, unix_user, booking_id, pool_id, imported, amount, reason, raiser_id, raised_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14) RETURNING id;

-- name: AnswerDispute :exec
UPDATE disputes SET answered_at = $2, answered_by = $3, answer = $4, credit = $5 WHERE id = $1;

-- name: ListDisputes :many
SELECT sqlc.embed(disputes), t.name AS team, p.name AS raiser,
       coalesce((SELECT m.project FROM project_moves m WHERE m.booking_id = disputes.booking_id AND m.month = disputes.month), disputes.project)::text AS present_project,
       (SELECT coalesce(sum(credit), 0) FROM disputes same WHERE same.line_key = disputes.line_key)::numeric AS credited
FROM disputes JOIN teams t ON t.id = disputes.team_id JOIN principals p ON p.id = disputes.raiser_id
WHERE @id::bigint IN (0, disputes.id) AND (sqlc.narg(month)::date IS NULL OR disputes.month = sqlc.narg(month))
  AND (NOT @open_only::boolean OR answered_at IS NULL) AND (@all_teams::boolean OR team_id = ANY (@team_ids::bigint[]))
ORDER BY disputes.id DESC;

-- name: InstalledByPool :many
SELECT pool_id, sum(greatest(0, extract(epoch FROM least(retired_at, sqlc.arg(to_at)::timestamptz) - greatest(installed_at, sqlc.arg(from_at)::timestamptz))))::bigint AS gpu_seconds
FROM gpus GROUP BY pool_id;

-- name: TeamName :one
SELECT name FROM teams WHERE id = $1;
