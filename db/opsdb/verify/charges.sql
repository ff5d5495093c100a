-- An account is a booking's id, 0 for use without a booking, or -1 for imported use.
WITH days AS MATERIALIZED (
    SELECT n::integer AS n, @first_day::date + n::integer - 1 AS day, midnight AS from_at, lead(midnight) OVER (ORDER BY n) AS to_at
    FROM unnest(@midnights::timestamptz[]) WITH ORDINALITY AS d (midnight, n)
), parts AS (
    SELECT pool_id, coalesce(paying_id, 0) AS account, from_at, to_at,
           generate_series(width_bucket(from_at, @midnights::timestamptz[]), width_bucket(to_at - interval '1 second', @midnights::timestamptz[])) AS n
    FROM spans WHERE paying_id IS NOT NULL OR state IN ('occupied', 'unbooked')
), entries AS (
    SELECT p.pool_id, d.day, p.account, date_part('epoch', least(p.to_at, d.to_at) - greatest(p.from_at, d.from_at))::bigint AS due, 0::bigint AS charged
    FROM parts p JOIN days d USING (n)
    UNION ALL
    SELECT pool_id, day, -1, gpu_seconds, 0 FROM imported_days
    UNION ALL
    SELECT pool_id, day, CASE WHEN imported THEN -1 ELSE coalesce(booking_id, 0) END, 0, gpu_seconds FROM charges
), balances AS (
    SELECT pool_id, day, account, sum(due) AS due, sum(charged) AS charged FROM entries
    GROUP BY pool_id, day, account HAVING sum(due) <> sum(charged)
)
SELECT format('on %s in %s, %s is charged %s GPU-seconds for %s', b.day, pools.name,
              CASE account WHEN -1 THEN 'imported use' WHEN 0 THEN 'use without a booking' ELSE 'booking ' || account END, charged, due)
FROM balances b JOIN pools ON pools.id = b.pool_id
WHERE NOT EXISTS (SELECT FROM dirty_days d WHERE d.pool_id = b.pool_id AND abs(d.day - b.day) <= @slack::integer)
