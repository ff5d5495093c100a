-- name: AccountOf :one
SELECT a.id FROM bookings b JOIN service_accounts a ON a.id = b.owner_id WHERE b.id = $1;

-- name: LiveOf :many
SELECT b.id, b.team_id, b.gpus, b.duration_s, b.used_s, b.fixed_start, b.promised_start, b.resumes, b.borrowed, pools.name AS pool, c.name AS class,
    run.starts_at AS running_since
FROM bookings b JOIN pools ON pools.id = b.pool_id JOIN classes c ON c.id = b.class_id
    LEFT JOIN runs run ON run.booking_id = b.id AND NOT run.finished
        AND run.gpu_id = (SELECT min(gpu_id) FROM runs r WHERE r.booking_id = b.id AND NOT r.finished)
WHERE b.owner_id = $1 AND b.state IN ('pending_approval', 'scheduled', 'queued', 'active')
ORDER BY b.id;

-- name: FinishedRunsOf :many
SELECT r.starts_at, r.ends_at, count(*)::integer AS gpus
FROM runs r JOIN bookings b ON b.id = r.booking_id
WHERE b.owner_id = @owner_id AND r.finished AND r.ends_at > @since
GROUP BY r.starts_at, r.ends_at;

-- The former owner becomes a colleague, so that what they left running is still the booking's.
-- name: HandOver :exec
UPDATE bookings SET owner_id = @heir_id::bigint, idempotency_key = NULL, request_hash = NULL,
    colleague_ids = array_remove(colleague_ids, @heir_id) || CASE WHEN first_started IS NULL THEN '{}'::bigint[] ELSE ARRAY[owner_id] END
WHERE id = @id;
