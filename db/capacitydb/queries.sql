-- Demand is every interval in which GPUs were wanted, as its two edges, summed by hour. A job stands
-- where it was wanted, and not where it ran, so that a full pool does not hide its own peaks.
-- name: DemandEdges :many
WITH wanted AS (
    SELECT CASE WHEN j.imported THEN 'imported'
                WHEN j.workload = 'online_inference' OR b.duration_s IS NULL THEN 'serving'
                WHEN b.interruptible THEN 'interruptible' ELSE 'firm' END AS kind,
           j.gpus, j.wanted_at AS from_at,
           j.wanted_at + CASE WHEN j.imported OR j.ended THEN j.held_s ELSE coalesce(b.duration_s, 3e9) END * interval '1 second' AS to_at
    FROM started_jobs j LEFT JOIN bookings b ON b.id = j.booking_id
    WHERE j.pool_id = sqlc.arg(pool_id)::bigint
    UNION ALL
    -- A mistyped request must not swamp a month, and one that was mended at once is no lost demand.
    SELECT 'unmet', least(u.gpus, sqlc.arg(max_gpus)::integer), u.wanted_at, u.wanted_at + least(u.duration_s, sqlc.arg(longest_s)::bigint) * interval '1 second'
    FROM unmet_demand u LEFT JOIN bookings b ON b.id = u.booking_id
    WHERE u.pool_id = sqlc.arg(pool_id)::bigint AND b.first_started IS NULL AND b.state IS DISTINCT FROM 'rejected'
      AND (u.booking_id IS NOT NULL OR NOT EXISTS (
          SELECT FROM bookings n WHERE n.owner_id = u.owner_id AND n.pool_id = u.pool_id AND n.created_at BETWEEN u.at AND u.at + interval '1 hour'))
    UNION ALL
    SELECT 'unbooked', 1, s.from_at, s.to_at FROM spans s
    WHERE s.pool_id = sqlc.arg(pool_id)::bigint AND s.state = 'unbooked' AND s.to_at > sqlc.arg(since)::timestamptz
), edges AS (
    SELECT w.kind, w.gpus, floor(extract(epoch FROM greatest(w.from_at, sqlc.arg(since)::timestamptz) - sqlc.arg(since)::timestamptz))::bigint AS offset_s
    FROM wanted w WHERE w.to_at > sqlc.arg(since)::timestamptz AND w.from_at < sqlc.arg(until)::timestamptz
    UNION ALL
    SELECT w.kind, -w.gpus, floor(extract(epoch FROM w.to_at - sqlc.arg(since)::timestamptz))::bigint
    FROM wanted w WHERE w.to_at > sqlc.arg(since)::timestamptz AND w.to_at < sqlc.arg(until)::timestamptz
)
SELECT e.kind::text AS kind, (e.offset_s / 3600)::integer AS hour, sum(e.gpus)::bigint AS gpus,
       sum(e.gpus * (3600 - e.offset_s % 3600))::bigint AS gpu_seconds
FROM edges e GROUP BY 1, 2;

-- name: WatchedSince :many
SELECT installed_at FROM gpus WHERE pool_id = $1 ORDER BY installed_at LIMIT 1;

-- name: GetAssumptions :one
SELECT growth_percent, training_buffer, serving_buffer FROM forecast_assumptions WHERE pool_id = $1;

-- name: PutAssumptions :exec
INSERT INTO forecast_assumptions (pool_id, growth_percent, training_buffer, serving_buffer) VALUES ($1, $2, $3, $4)
ON CONFLICT (pool_id) DO UPDATE
SET growth_percent = excluded.growth_percent, training_buffer = excluded.training_buffer, serving_buffer = excluded.serving_buffer;

-- name: ListDeployments :many
SELECT d.*, t.name AS team, p.name AS pool
FROM planned_deployments d JOIN teams t ON t.id = d.team_id JOIN pools p ON p.id = d.pool_id
WHERE sqlc.arg(id)::bigint IN (0, d.id) ORDER BY d.first_month, d.id;

-- name: InsertDeployment :one
INSERT INTO planned_deployments (team_id, pool_id, name, serving, gpus, held_percent, first_month, last_month)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8) RETURNING id;

-- name: UpdateDeployment :exec
UPDATE planned_deployments
SET team_id = $1, pool_id = $2, name = $3, serving = $4, gpus = $5, held_percent = $6, first_month = $7, last_month = $8 WHERE id = $9;

-- name: DeleteDeployment :exec
DELETE FROM planned_deployments WHERE id = $1;

-- name: InsertSaved :one
INSERT INTO saved_forecasts (pool_id, name, saved_at, saved_by, content, review_due) VALUES ($1, $2, $3, $4, $5, $6) RETURNING id;

-- name: ListSaved :many
SELECT s.*, p.name AS pool FROM saved_forecasts s JOIN pools p ON p.id = s.pool_id
WHERE sqlc.arg(id)::bigint IN (0, s.id) AND sqlc.arg(pool_id)::bigint IN (0, s.pool_id) ORDER BY s.saved_at DESC, s.id DESC;

-- name: ReviewSaved :exec
UPDATE saved_forecasts SET reviewed_at = $1, review_note = $2, review_due = $3, reminded_at = NULL WHERE id = $4;

-- name: DeleteSaved :exec
DELETE FROM saved_forecasts WHERE id = $1;

-- name: MarkReminded :many
UPDATE saved_forecasts s SET reminded_at = sqlc.arg(now)::timestamptz FROM pools p
WHERE p.id = s.pool_id AND s.review_due <= sqlc.arg(now)::timestamptz AND (s.reminded_at IS NULL OR s.reminded_at <= sqlc.arg(now)::timestamptz - interval '3 months')
RETURNING s.id, s.name, p.name AS pool;

-- name: GetRents :one
SELECT rents FROM pool_rents WHERE pool_id = $1;

-- name: PutRents :exec
INSERT INTO pool_rents (pool_id, rents) VALUES ($1, $2) ON CONFLICT (pool_id) DO UPDATE SET rents = excluded.rents;
