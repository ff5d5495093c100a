-- name: LockBooking :exec
SELECT id FROM bookings WHERE id = $1 FOR NO KEY UPDATE;

-- name: NewestWork :many
SELECT * FROM work_done WHERE booking_id = @booking_id ORDER BY to_at DESC LIMIT @row_limit::bigint;

-- Null bounds overlap everything.
-- name: OverlappingWork :one
SELECT * FROM work_done
WHERE booking_id = @booking_id AND tstzrange(from_at, to_at) && tstzrange(sqlc.narg(from_at)::timestamptz, sqlc.narg(to_at)::timestamptz)
ORDER BY to_at LIMIT 1;

-- name: HeldDuring :one
SELECT EXISTS (SELECT FROM runs WHERE booking_id = @booking_id AND starts_at < @to_at::timestamptz AND ends_at > @from_at::timestamptz);

-- name: PutWork :exec
INSERT INTO work_done (booking_id, from_at, to_at, unit, label, count, latency_ms) VALUES ($1, $2, $3, $4, $5, $6, $7)
ON CONFLICT (booking_id, to_at) DO UPDATE SET unit = excluded.unit, label = excluded.label, count = excluded.count, latency_ms = excluded.latency_ms;

-- What bookings did and were charged: one booking, or those that ended in a range with a report or a bad outcome, and the services that reported in it.
-- A service's seconds are those of its reported intervals, and its charges those of the range's days.
-- name: Efforts :many
WITH work AS (
    SELECT w.booking_id, w.unit, w.label, count(w.to_at) AS intervals, sum(w.count) AS count,
           sum(w.count * w.latency_ms) AS latency_sum, sum(w.count) FILTER (WHERE w.latency_ms IS NOT NULL) AS timed,
           range_agg(tstzrange(w.from_at, w.to_at)) AS during
    FROM work_done w
    WHERE w.booking_id = @booking_id::bigint OR @booking_id = 0 AND (w.to_at IS NULL OR w.to_at > @from_at::timestamptz AND w.to_at <= @to_at::timestamptz)
    GROUP BY w.booking_id, w.unit, w.label
), candidates AS (
    SELECT @booking_id::bigint AS id
    UNION SELECT work.booking_id FROM work
    UNION SELECT f.id FROM bookings f
    WHERE @booking_id = 0 AND f.outcome NOT IN ('', 'completed') AND f.ends_at > @from_at::timestamptz AND f.ends_at <= @to_at::timestamptz
)
SELECT b.id AS booking_id, b.name, b.workload, b.gpus, b.outcome, (b.state IN ('ended', 'cancelled'))::boolean AS over, b.team_id, t.name AS team,
       coalesce(work.unit, '')::text AS unit, coalesce(work.label, '')::text AS label, coalesce(work.intervals, 0)::integer AS intervals,
       coalesce(work.count, 0)::pg_catalog.numeric AS count, coalesce(work.latency_sum, 0)::float8 AS latency_sum, coalesce(work.timed, 0)::float8 AS timed,
       coalesce(held.model, '')::text AS model, coalesce(held.seconds, 0)::bigint AS gpu_seconds,
       coalesce(paid.seconds, 0)::bigint AS charged_seconds, coalesce(paid.amount, 0)::pg_catalog.numeric AS amount, coalesce(paid.unpriced, true)::boolean AS unpriced
FROM candidates JOIN bookings b ON b.id = candidates.id
JOIN teams t ON t.id = b.team_id
LEFT JOIN work ON work.booking_id = b.id
CROSS JOIN LATERAL (
    SELECT string_agg(DISTINCT g.model, ' and ' ORDER BY g.model) AS model, sum(extract(epoch FROM upper(part) - lower(part))) AS seconds
    FROM runs r JOIN gpus g ON g.id = r.gpu_id
    CROSS JOIN unnest(coalesce(work.during, '{(,)}') * multirange(tstzrange(r.starts_at, greatest(r.starts_at, least(r.ends_at, @to_at::timestamptz))))) AS part
    WHERE r.booking_id = b.id
) held
CROSS JOIN LATERAL (
    SELECT sum(l.seconds) AS seconds, sum(coalesce(cost(l.seconds, l.unit_price, @digits::integer), 0) - l.credit) AS amount,
           bool_or(l.unit_price IS NULL AND l.seconds <> 0) AS unpriced
    FROM (SELECT c.unit_price, sum(c.gpu_seconds)::bigint AS seconds, sum(c.credit) AS credit FROM charges c
          WHERE c.booking_id = b.id AND (coalesce(work.intervals, 0) = 0 OR c.day >= @from_day::date)
          GROUP BY c.month, c.corrects, c.unit_price) l
) paid
WHERE b.id = @booking_id OR @booking_id = 0 AND (work.intervals > 0 OR
      b.state IN ('ended', 'cancelled') AND b.ends_at > @from_at::timestamptz AND b.ends_at <= @to_at::timestamptz AND (work.booking_id IS NOT NULL OR
          b.outcome NOT IN ('', 'completed') AND NOT EXISTS (SELECT FROM work_done w WHERE w.booking_id = b.id)))
ORDER BY b.id;
