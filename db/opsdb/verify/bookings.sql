WITH ran AS (
    SELECT booking_id, min(starts_at) AS first_start, max(ends_at) AS last_end, count(*) FILTER (WHERE NOT finished) AS held,
           bool_or(borrowed) FILTER (WHERE NOT finished) AS borrowed
    FROM runs GROUP BY booking_id
), promised AS (
    SELECT booking_id, count(*) AS gpus, min(starts_at) AS starts_at FROM promises WHERE NOT taken_up GROUP BY booking_id
), judged AS (
    SELECT b.id, b.state, CASE
        WHEN coalesce(r.held, 0) <> CASE WHEN b.state = 'active' THEN b.gpus ELSE 0 END
            THEN format('is for %s GPUs, and holds %s', b.gpus, coalesce(r.held, 0))
        WHEN b.state = 'active' AND r.borrowed <> b.borrowed THEN 'disagrees with its run on whether that is borrowed'
        WHEN b.state = 'active' AND r.last_end <> coalesce(b.ends_at, '9999-01-01Z')
            THEN format('ends at %s, and its run at %s', b.ends_at, r.last_end)
        WHEN b.state = 'ended' AND r.last_end > b.ends_at THEN format('ended at %s, and its run at %s', b.ends_at, r.last_end)
        WHEN b.state IN ('pending_approval', 'scheduled', 'cancelled', 'rejected') AND r.booking_id IS NOT NULL THEN 'has run'
        WHEN r.first_start < coalesce(b.first_started, 'infinity') THEN format('has a run from %s, before it started', r.first_start)
        WHEN b.state IN ('ended', 'cancelled', 'rejected') AND p.booking_id IS NOT NULL THEN 'still has a promise'
        WHEN p.gpus <> b.gpus THEN format('is for %s GPUs, and is promised %s', b.gpus, p.gpus)
        WHEN b.state IN ('pending_approval', 'scheduled', 'queued') AND p.starts_at IS DISTINCT FROM b.promised_start
            THEN format('was told %s, and is promised %s', coalesce(b.promised_start::text, 'no start'), coalesce(p.starts_at::text, 'nothing'))
        END AS fault
    FROM bookings b LEFT JOIN ran r ON r.booking_id = b.id LEFT JOIN promised p ON p.booking_id = b.id
)
SELECT format('booking %s (%s) %s', id, state, fault) FROM judged WHERE fault IS NOT NULL
UNION ALL
SELECT format('booking %s has, from %s, %s', booking_id, starts_at,
              CASE WHEN r.firm THEN 'a firm run without its promise' ELSE 'a promise taken up without its run' END)
FROM (SELECT booking_id, gpu_id, starts_at, ends_at, true AS firm FROM runs WHERE NOT finished AND NOT borrowed) r
FULL JOIN (SELECT booking_id, gpu_id, starts_at, ends_at, taken_up FROM promises WHERE taken_up) p USING (booking_id, gpu_id, starts_at, ends_at)
WHERE r.firm IS NULL OR p.taken_up IS NULL
