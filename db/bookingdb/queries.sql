-- name: NextIDs :many
SELECT nextval('bookings_id_seq')::bigint FROM generate_series(1, @count::bigint);

-- name: InsertBookings :copyfrom
INSERT INTO bookings (id, created_at, owner_id, team_id, pool_id, class_id, name, project, idempotency_key, request_hash,
                      gpus, duration_s, fixed_start, start_early, timezone, interruptible, state,
                      price_factor, series_id, wish, supervised, colleague_ids, checkpoint_signal, workload,
                      promised_start, ends_at, expected_start, reason)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25, $26, $27, $28);

-- name: ByIdempotencyKeys :many
SELECT b.id, b.owner_id, asked.key::text AS key, b.series_id, b.request_hash
FROM (SELECT unnest(@owner_ids::bigint[]) AS owner_id, unnest(@keys::text[]) AS key) asked
CROSS JOIN LATERAL (SELECT * FROM bookings WHERE owner_id = asked.owner_id AND idempotency_key = asked.key LIMIT 1) b;

-- Those of some bookings that a hard budget or a service account's terms could refuse.
-- name: Guarded :many
SELECT b.id FROM bookings b JOIN teams t ON t.id = b.team_id
WHERE b.id = ANY (@booking_ids::bigint[])
  AND (t.hard_budget OR EXISTS (SELECT FROM budgets WHERE team_id = t.id AND hard)
       OR EXISTS (SELECT FROM service_accounts a WHERE a.id = b.owner_id
                  AND a.max_gpus + a.max_gpu_hours_per_day + cardinality(a.pool_ids) + cardinality(a.class_ids) > 0))
ORDER BY b.team_id, b.owner_id, b.id;

-- name: Rename :exec
UPDATE bookings SET name = $2 WHERE id = $1;

-- name: SetWorkload :exec
UPDATE bookings SET workload = $2 WHERE id = $1;

-- name: SetOutcome :execrows
UPDATE bookings SET outcome = @outcome, exit_code = sqlc.narg(exit_code)
WHERE id = @id AND (outcome <> @outcome OR exit_code IS DISTINCT FROM sqlc.narg(exit_code));

-- name: SetColleagues :exec
UPDATE bookings SET colleague_ids = $2 WHERE id = $1;

-- name: PriceFactor :one
SELECT price_factor FROM bookings WHERE id = $1;

-- name: LastBooking :one
SELECT b.team_id, t.name AS team, b.project, b.duration_s
FROM bookings b JOIN teams t ON t.id = b.team_id
WHERE b.owner_id = $1 AND b.replaces_id IS NULL
ORDER BY b.id DESC LIMIT 1;

-- name: DataNodes :many
SELECT n.name FROM data_nodes d JOIN nodes n ON n.id = d.node_id WHERE d.principal_id = $1 ORDER BY lower(n.name);

-- name: SetDataNodes :exec
WITH forgotten AS (
    DELETE FROM data_nodes WHERE principal_id = @principal_id AND node_id <> ALL (@nodes::bigint[])
)
INSERT INTO data_nodes (principal_id, node_id) SELECT @principal_id, unnest(@nodes::bigint[])
ON CONFLICT DO NOTHING;

-- name: NodesInPool :many
SELECT n.id, n.name FROM nodes n
WHERE n.id = ANY (@nodes::bigint[]) AND EXISTS (SELECT FROM gpus g WHERE g.node_id = n.id AND g.pool_id = @pool_id AND g.retired_at IS NULL)
ORDER BY lower(n.name);

-- name: HeldSince :many
SELECT gpu_id, min(starts_at)::timestamptz AS since FROM runs WHERE booking_id = $1 GROUP BY gpu_id;

-- name: BookingIDs :many
SELECT id FROM bookings
WHERE (cardinality(@states::text[]) = 0 OR state = ANY (@states::text[]))
  AND @team_id::bigint IN (0, team_id) AND @pool_id::bigint IN (0, pool_id) AND @owner_id::bigint IN (0, owner_id)
  AND (@series_id::bigint = 0 OR series_id = @series_id)
  AND (@before_id::bigint = 0 OR id < @before_id)
ORDER BY id DESC
LIMIT @row_limit::bigint;

-- Whoever is ahead of a booking in its pool sorts before it, so only the front of the queue needs numbering.
-- name: Queue :many
WITH line AS MATERIALIZED (
    SELECT b.id, b.team_id, b.pool_id, least(b.expected_start, b.promised_start) AS starts
    FROM bookings b WHERE b.state = 'queued' AND @pool_id::bigint IN (0, b.pool_id)
), front AS (
    SELECT id, team_id, pool_id, starts FROM line ORDER BY starts, id LIMIT sqlc.narg(front)::bigint
)
SELECT numbered.id, numbered.place, lengths.waiting
FROM (SELECT front.*, row_number() OVER (PARTITION BY front.pool_id ORDER BY front.starts, front.id) AS place FROM front) numbered
JOIN (SELECT line.pool_id, count(*) AS waiting FROM line GROUP BY line.pool_id) lengths ON lengths.pool_id = numbered.pool_id
WHERE @team_id::bigint IN (0, numbered.team_id)
ORDER BY numbered.starts, numbered.id
OFFSET @row_offset::bigint LIMIT @row_limit::bigint;

-- name: Place :one
SELECT count(*) FILTER (WHERE (coalesce(least(b.expected_start, b.promised_start), 'infinity'), b.id)
                           <= (coalesce(sqlc.narg(starts)::timestamptz, 'infinity'), @id::bigint)) AS place, count(*) AS waiting
FROM bookings b WHERE b.state = 'queued' AND b.pool_id = @pool_id;

-- name: Bookings :many
SELECT sqlc.embed(bookings), o.name AS owner, t.name AS team, p.name AS pool, c.name AS class,
       coalesce((SELECT id FROM bookings successor WHERE successor.replaces_id = bookings.id), 0)::bigint AS replaced_by,
       EXISTS (SELECT FROM runs r WHERE r.booking_id = bookings.id AND r.noticed AND NOT r.finished) AS noticed,
       ARRAY(SELECT name FROM principals WHERE id = ANY (bookings.colleague_ids) ORDER BY name)::text[] AS colleagues
FROM bookings
JOIN principals o ON o.id = bookings.owner_id
JOIN teams t ON t.id = bookings.team_id
JOIN pools p ON p.id = bookings.pool_id
JOIN classes c ON c.id = bookings.class_id
WHERE bookings.id = ANY (@booking_ids::bigint[]);

-- A booking's placement is what it holds; else what it is promised; else what it last held.
-- name: Placements :many
SELECT booking_id, gpu_id, g.uuid, g.index, n.name AS node,
       (g.health = 'failed' OR n.silent OR n.driver_state <> 'ok')::boolean AS troubled
FROM (
    SELECT booking_id, gpu_id, rank() OVER (PARTITION BY booking_id ORDER BY precedence, starts_at DESC) AS place
    FROM (
        SELECT r.booking_id, r.gpu_id, r.starts_at, CASE WHEN r.finished THEN 3 ELSE 1 END AS precedence
        FROM runs r JOIN bookings b ON b.id = r.booking_id
        WHERE r.booking_id = ANY (@booking_ids::bigint[]) AND b.state <> 'queued'
        UNION ALL
        SELECT p.booking_id, p.gpu_id, p.starts_at, 2 FROM promises p WHERE p.booking_id = ANY (@booking_ids::bigint[])
    ) claims
) ranked
JOIN gpus g ON g.id = ranked.gpu_id JOIN nodes n ON n.id = g.node_id
WHERE place = 1
ORDER BY booking_id, lower(n.name), g.index;

-- name: Events :many
SELECT at, kind, was, becomes, cause FROM booking_events WHERE booking_id = $1 ORDER BY id;

-- name: InsertSeries :one
INSERT INTO series (every, until_date, timezone) VALUES ($1, $2, $3) RETURNING id;

-- name: Series :one
SELECT * FROM series WHERE id = $1;

-- When the owner's bookings of the same class hold GPUs on this booking's nodes, this one included.
-- name: Neighbours :many
WITH claims AS (
    SELECT b.id, b.id = this.id AS own, c.starts_at, c.ends_at, g.node_id
    FROM bookings this
    JOIN bookings b ON (b.owner_id, b.pool_id, b.class_id) = (this.owner_id, this.pool_id, this.class_id)
    JOIN LATERAL (
        SELECT gpu_id, starts_at, ends_at FROM promises WHERE booking_id = b.id
        UNION ALL
        SELECT gpu_id, starts_at, ends_at FROM runs WHERE booking_id = b.id
    ) c ON true
    JOIN gpus g ON g.id = c.gpu_id
    WHERE this.id = @id AND b.replaces_id IS NULL AND (b.ends_at IS NULL OR b.ends_at > @since::timestamptz)
)
SELECT claims.id, min(starts_at)::timestamptz AS starts_at, max(ends_at)::timestamptz AS ends_at
FROM claims JOIN (SELECT DISTINCT node_id FROM claims WHERE own) mine USING (node_id)
GROUP BY claims.id ORDER BY 2;

-- name: InsertUnmetDemand :batchexec
INSERT INTO unmet_demand (at, pool_id, team_id, owner_id, booking_id, gpus, duration_s, wanted_at, cause, short, attempt)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
ON CONFLICT DO NOTHING;

-- name: HasOtherPools :one
SELECT EXISTS (SELECT FROM pools WHERE id <> $1 AND NOT walk_up);
