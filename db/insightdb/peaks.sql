-- name: PeaksSummed :one
SELECT until, timezone FROM peaks_summed;

-- name: LockPeaks :one
SELECT until, timezone FROM peaks_summed FOR UPDATE;

-- name: NotePeaksSummed :exec
UPDATE peaks_summed SET until = $1, timezone = $2;

-- name: ForgetPeaks :exec
WITH pools AS (DELETE FROM pool_peaks), waits AS (DELETE FROM open_waits) DELETE FROM team_peaks;

-- name: FirstToSum :one
SELECT least((SELECT min(starts_at) FROM runs), (SELECT min(at) FROM unmet_demand), @latest::timestamptz)::timestamptz;

-- name: InsertPoolPeaks :exec
INSERT INTO pool_peaks (from_at, pool_id, held, borrowed)
SELECT unnest(@from_ats::timestamptz[]), unnest(@pool_ids::bigint[]), unnest(@held::integer[]), unnest(@borrowed::integer[]);

-- name: RaiseTeamPeaks :exec
INSERT INTO team_peaks AS t (day, pool_id, team_id, held, short, borrowed_s, refused, waited, by_quota, waited_s)
SELECT unnest(@days::date[]), unnest(@pool_ids::bigint[]), unnest(@team_ids::bigint[]), unnest(@held::integer[]), unnest(@short::integer[]),
       unnest(@borrowed_s::bigint[]), unnest(@refused::integer[]), unnest(@waited::integer[]), unnest(@by_quota::integer[]), unnest(@waited_s::bigint[])
ON CONFLICT (day, pool_id, team_id) DO UPDATE
SET held = greatest(t.held, excluded.held), short = greatest(t.short, excluded.short), borrowed_s = t.borrowed_s + excluded.borrowed_s,
    refused = t.refused + excluded.refused, waited = t.waited + excluded.waited, by_quota = t.by_quota + excluded.by_quota, waited_s = t.waited_s + excluded.waited_s;

-- name: InsertOpenWaits :exec
INSERT INTO open_waits SELECT booking_id, pool_id, team_id, at FROM unmet_demand WHERE booking_id = ANY (@booking_ids::bigint[]);

-- name: CloseWaits :many
DELETE FROM open_waits w USING bookings b
WHERE b.id = w.booking_id AND (b.first_started IS NOT NULL OR b.state IN ('cancelled', 'rejected'))
RETURNING w.pool_id, w.team_id, w.at, coalesce(b.first_started, b.ends_at, w.at)::timestamptz AS waited_until;

-- Nearly all still wait, which one pass over the live bookings shows. Only the others are looked up.
-- name: OpenWaits :many
SELECT w.pool_id, w.team_id, sum(greatest(0, date_part('epoch', coalesce(CASE WHEN waiting.id IS NULL THEN (
           SELECT coalesce(b.first_started, CASE WHEN b.state IN ('cancelled', 'rejected') THEN coalesce(b.ends_at, w.at) END) FROM bookings b WHERE b.id = w.booking_id
       ) END, @now::timestamptz) - w.at)))::bigint AS waited_s
FROM open_waits w LEFT JOIN (
    SELECT id FROM bookings WHERE state IN ('pending_approval', 'scheduled', 'queued') AND first_started IS NULL OFFSET 0
) waiting ON waiting.id = w.booking_id
WHERE w.at >= @from_at::timestamptz GROUP BY w.pool_id, w.team_id;

-- name: TeamPeaks :many
SELECT * FROM team_peaks WHERE day >= @from_date::date;

-- The instants at which what a team held changed, with the part of the change that was borrowed.
-- name: HeldChanges :many
SELECT b.pool_id, b.team_id, e.at::timestamptz AS at, sum(e.sign * r.gpus)::integer AS gpus,
       coalesce(sum(e.sign * r.gpus) FILTER (WHERE r.borrowed), 0)::integer AS borrowed
FROM (
    SELECT booking_id, borrowed, starts_at, ends_at, count(*) AS gpus FROM runs
    WHERE ends_at > @from_at::timestamptz AND starts_at < @to_at::timestamptz GROUP BY ends_at, starts_at, booking_id, borrowed
) r JOIN bookings b ON b.id = r.booking_id,
     LATERAL (SELECT greatest(r.starts_at, @from_at::timestamptz) AS at, 1 AS sign
              UNION ALL SELECT least(r.ends_at, @to_at::timestamptz), -1) e
GROUP BY 1, 2, 3 ORDER BY 3;
