-- name: PeaksSummed :one
SELECT until, timezone FROM peaks_summed;

-- name: LockPeaks :one
SELECT until, timezone FROM peaks_summed FOR UPDATE;

-- name: NotePeaksSummed :exec
UPDATE peaks_summed SET until = $1, timezone = $2;

-- name: ForgetPeaks :exec
WITH gone AS (DELETE FROM pool_peaks) DELETE FROM team_peaks;

-- name: FirstRun :one
SELECT coalesce(min(starts_at), @otherwise::timestamptz)::timestamptz FROM runs;

-- name: InsertPoolPeaks :exec
INSERT INTO pool_peaks (from_at, pool_id, held, borrowed)
SELECT unnest(@from_ats::timestamptz[]), unnest(@pool_ids::bigint[]), unnest(@held::integer[]), unnest(@borrowed::integer[]);

-- name: RaiseTeamPeaks :exec
INSERT INTO team_peaks AS t (day, pool_id, team_id, held, borrowed_s)
SELECT unnest(@days::date[]), unnest(@pool_ids::bigint[]), unnest(@team_ids::bigint[]), unnest(@held::integer[]), unnest(@borrowed_s::bigint[])
ON CONFLICT (day, pool_id, team_id) DO UPDATE SET held = greatest(t.held, excluded.held), borrowed_s = t.borrowed_s + excluded.borrowed_s;

-- name: TeamPeaks :many
SELECT pool_id, team_id, array_agg(day)::date[] AS days, array_agg(held)::integer[] AS held, sum(borrowed_s)::bigint AS borrowed_s
FROM team_peaks WHERE day >= @from_date::date GROUP BY pool_id, team_id;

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
