WITH settled AS MATERIALIZED (
    SELECT g.id AS gpu_id, g.installed_at AS from_at,
           least(coalesce((SELECT max(to_at) FROM spans WHERE gpu_id = g.id), g.installed_at), m.from_at) AS to_at
    FROM gpus g LEFT JOIN (SELECT gpu_id, min(from_at) AS from_at FROM dirty_gpus GROUP BY gpu_id) m ON m.gpu_id = g.id
), pieces AS (
    SELECT gpu_id, booking_id, starts_at AS from_at, ends_at AS to_at, true AS run FROM runs
    UNION ALL
    SELECT gpu_id, booking_id, from_at, to_at, false FROM spans WHERE booking_id IS NOT NULL
), held AS (
    SELECT gpu_id, booking_id,
           range_agg(tstzrange(greatest(p.from_at, s.from_at), least(p.to_at, s.to_at))) FILTER (WHERE run) AS by_runs,
           range_agg(tstzrange(greatest(p.from_at, s.from_at), least(p.to_at, s.to_at))) FILTER (WHERE NOT run) AS by_spans
    FROM pieces p JOIN settled s USING (gpu_id)
    WHERE greatest(p.from_at, s.from_at) < least(p.to_at, s.to_at)
    GROUP BY gpu_id, booking_id
)
SELECT format('booking %s held %s during %s by its runs, and %s by the spans', booking_id, g.uuid, coalesce(by_runs, '{}'), coalesce(by_spans, '{}'))
FROM held JOIN gpus g ON g.id = gpu_id
WHERE by_runs IS DISTINCT FROM by_spans
