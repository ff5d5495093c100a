-- name: Targets :many
SELECT t.id, t.name, coalesce(p.name, '')::text AS pool, coalesce(c.name, '')::text AS class, t.workload, t.measure, t.within_s, t.percent, t.breached_at
FROM level_targets t LEFT JOIN pools p ON p.id = t.pool_id LEFT JOIN classes c ON c.id = t.class_id
ORDER BY lower(t.name);

-- A target that changes is judged afresh.
-- name: PutTarget :execrows
INSERT INTO level_targets AS t (name, pool_id, class_id, workload, measure, within_s, percent) VALUES ($1, $2, $3, $4, $5, $6, $7)
ON CONFLICT (lower(name)) DO UPDATE SET name = excluded.name, pool_id = excluded.pool_id, class_id = excluded.class_id,
    workload = excluded.workload, measure = excluded.measure, within_s = excluded.within_s, percent = excluded.percent, breached_at = NULL
WHERE (t.name, t.pool_id, t.class_id, t.workload, t.measure, t.within_s, t.percent) IS DISTINCT FROM
      (excluded.name, excluded.pool_id, excluded.class_id, excluded.workload, excluded.measure, excluded.within_s, excluded.percent);

-- name: DeleteTarget :exec
DELETE FROM level_targets WHERE id = $1;

-- Of several portals, one finds a row to change.
-- name: SetBreach :execrows
UPDATE level_targets SET breached_at = sqlc.narg(at)::timestamptz WHERE id = @id AND (breached_at IS NULL) <> (sqlc.narg(at)::timestamptz IS NULL);

-- Every job that has been wanted since a time, started or not. A time that has not come is the year 1.
-- name: Jobs :many
SELECT p.name AS pool, j.class, j.workload, j.wanted_at, j.wait_known, j.imported, j.starts_at,
       (CASE WHEN j.ended THEN j.ends_at ELSE '0001-01-01 00:00+00' END)::timestamptz AS ends_at,
       '0001-01-01 00:00+00'::timestamptz AS given_up_at, j.open_ended, j.outcome
FROM started_jobs j JOIN pools p ON p.id = j.pool_id
WHERE j.starts_at >= @since::timestamptz AND j.wanted_at BETWEEN @since::timestamptz AND @now::timestamptz
UNION ALL
SELECT p.name, c.name, b.workload, greatest(b.created_at, b.fixed_start), true, false, '0001-01-01 00:00+00', '0001-01-01 00:00+00',
       CASE WHEN b.state = 'cancelled' THEN coalesce(b.ends_at, b.created_at) ELSE '0001-01-01 00:00+00' END, b.duration_s IS NULL, ''
FROM bookings b JOIN pools p ON p.id = b.pool_id JOIN classes c ON c.id = b.class_id
WHERE b.first_started IS NULL AND b.state <> 'rejected'
  AND greatest(b.created_at, b.fixed_start) BETWEEN @since::timestamptz AND @now::timestamptz;

-- The bookings that should have GPUs now, and have none. An interrupted one waits from its interruption.
-- name: Queue :many
SELECT p.name AS pool, b.gpus,
       greatest(b.created_at, b.fixed_start, CASE WHEN b.first_started IS NOT NULL THEN (SELECT max(r.ends_at) FROM runs r WHERE r.booking_id = b.id) END)::timestamptz AS since
FROM bookings b JOIN pools p ON p.id = b.pool_id
WHERE b.state IN ('pending_approval', 'scheduled', 'queued') AND coalesce(b.fixed_start, b.created_at) <= @now::timestamptz
  AND @pool_id::bigint IN (0, b.pool_id);

-- name: Refusals :many
SELECT p.name AS pool, d.cause, count(*)::integer AS requests, coalesce(sum(d.gpus * d.duration_s), 0)::bigint AS gpu_seconds
FROM unmet_demand d JOIN pools p ON p.id = d.pool_id
WHERE d.booking_id IS NULL AND d.at >= @since::timestamptz AND @pool_id::bigint IN (0, d.pool_id)
GROUP BY p.name, d.cause ORDER BY requests DESC, p.name, d.cause;

-- name: Interruptions :many
SELECT p.name AS pool, count(*)::integer AS interruptions
FROM booking_events e JOIN bookings b ON b.id = e.booking_id JOIN pools p ON p.id = b.pool_id
WHERE e.kind = 'interrupted' AND e.at >= @since::timestamptz AND @pool_id::bigint IN (0, b.pool_id)
GROUP BY p.name;
