-- Demand is every interval in which GPUs were wanted, as its two edges, summed by hour. A job stands
-- where it was wanted, and not where it ran. Since is a whole hour, and what came before it is in hour 0.
-- name: DemandEdges :many
WITH wanted AS (
    SELECT j.kind, j.gpus, j.wanted_at AS from_at, j.wanted_at + j.seconds * interval '1 second' AS to_at FROM job_demand j
    WHERE j.pool_id = sqlc.arg(pool_id)::bigint AND j.state IN ('pending_approval', 'scheduled', 'queued', 'active')
    UNION ALL
    SELECT j.kind, j.gpus, j.wanted_at, j.wanted_at + j.seconds * interval '1 second' FROM job_demand j
    WHERE j.pool_id = sqlc.arg(pool_id)::bigint AND j.state IN ('ended', 'cancelled') AND j.ends_at >= (SELECT until FROM summed WHERE name = 'demand_hours')
      -- This excludes nothing, and tells the planner that they are few.
      AND j.ends_at < (SELECT 'infinity'::timestamptz)
    UNION ALL
    SELECT 'imported', j.gpus, least(j.submit_at, j.starts_at), least(j.submit_at, j.starts_at) + extract(epoch FROM j.ends_at - j.starts_at) * interval '1 second'
    FROM imported_jobs j WHERE j.pool_id = sqlc.arg(pool_id)::bigint
    UNION ALL
    -- A mistyped request must not swamp a month, and one that was mended at once is no lost demand.
    SELECT 'unmet', least(u.gpus, sqlc.arg(max_gpus)::integer), u.wanted_at, u.wanted_at + least(u.duration_s, sqlc.arg(longest_s)::bigint) * interval '1 second'
    FROM (
        SELECT d.pool_id, d.gpus, d.wanted_at, d.duration_s FROM bookings b JOIN unmet_demand d ON d.booking_id = b.id WHERE b.first_started IS NULL AND b.state <> 'rejected'
        UNION ALL
        SELECT d.pool_id, d.gpus, d.wanted_at, d.duration_s FROM unmet_demand d WHERE d.booking_id IS NULL AND NOT EXISTS (
            SELECT FROM bookings n WHERE n.owner_id = d.owner_id AND n.pool_id = d.pool_id AND n.created_at BETWEEN d.at AND d.at + interval '1 hour')
    ) u WHERE u.pool_id = sqlc.arg(pool_id)::bigint
    UNION ALL
    SELECT 'unbooked', 1, s.from_at, s.to_at FROM spans s
    WHERE s.pool_id = sqlc.arg(pool_id)::bigint AND s.state = 'unbooked' AND s.to_at > sqlc.arg(since)::timestamptz
), edges AS (
    SELECT w.kind, unnest(ARRAY[w.gpus, -w.gpus]) AS gpus, unnest(ARRAY[greatest(w.from_at, sqlc.arg(since)::timestamptz), w.to_at]) AS at
    FROM wanted w WHERE w.to_at > sqlc.arg(since)::timestamptz AND w.from_at < sqlc.arg(until)::timestamptz
), offsets AS (
    SELECT kind, gpus, floor(date_part('epoch', at - sqlc.arg(since)::timestamptz))::bigint AS offset_s FROM edges WHERE at < sqlc.arg(until)::timestamptz
)
SELECT e.kind::text AS kind, (e.offset_s / 3600)::integer AS hour, sum(e.gpus)::bigint AS gpus,
       sum(e.gpus * (3600 - e.offset_s % 3600))::bigint AS gpu_seconds
FROM offsets e GROUP BY 1, 2
UNION ALL
SELECT d.kind, greatest(0, date_part('epoch', d.hour - sqlc.arg(since)::timestamptz) / 3600)::integer, d.gpus,
       CASE WHEN d.hour < sqlc.arg(since)::timestamptz THEN d.gpus * 3600 ELSE d.gpu_seconds END
FROM demand_hours d WHERE d.pool_id = sqlc.arg(pool_id)::bigint AND d.hour < sqlc.arg(until)::timestamptz;

-- name: LockDemandSummed :one
SELECT until FROM summed WHERE name = 'demand_hours' FOR UPDATE;

-- Adds the next bookings that were over before a time, and says how far that has got.
-- name: SumDemand :one
WITH next AS MATERIALIZED (
    SELECT coalesce((SELECT ends_at + interval '1 second' FROM bookings
                     WHERE state IN ('ended', 'cancelled') AND ends_at >= sqlc.arg(since)::timestamptz AND ends_at < sqlc.arg(goal)::timestamptz - interval '1 second'
                     ORDER BY ends_at OFFSET sqlc.arg(most)::bigint LIMIT 1), sqlc.arg(goal)) AS until
), added AS MATERIALIZED (
    SELECT next.until, add_demand(ARRAY(SELECT id FROM bookings WHERE state IN ('ended', 'cancelled') AND ends_at >= sqlc.arg(since) AND ends_at < next.until), 1) FROM next
)
UPDATE summed SET until = added.until FROM added WHERE name = 'demand_hours' RETURNING summed.until;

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
