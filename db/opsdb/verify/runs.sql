SELECT format('%s is held by booking %s from %s, and by another until %s', g.uuid, r.booking_id, r.starts_at, r.taken_until)
FROM (
    SELECT gpu_id, booking_id, starts_at,
           max(ends_at) OVER (PARTITION BY gpu_id ORDER BY starts_at ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS taken_until
    FROM runs
) r JOIN gpus g ON g.id = r.gpu_id
WHERE r.taken_until > r.starts_at
