SELECT format('%s is promised to booking %s from %s, and to another until %s', g.uuid, p.booking_id, p.starts_at, p.taken_until)
FROM (
    SELECT gpu_id, booking_id, starts_at,
           max(ends_at) OVER (PARTITION BY gpu_id ORDER BY starts_at ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS taken_until
    FROM promises
) p JOIN gpus g ON g.id = p.gpu_id
WHERE p.taken_until > p.starts_at
