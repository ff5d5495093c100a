WITH marks AS (
    SELECT gpu_id, min(from_at) AS from_at FROM dirty_gpus GROUP BY gpu_id
), ends AS (
    SELECT g.uuid, g.installed_at, g.retired_at, m.from_at AS mark,
           (SELECT from_at FROM spans WHERE gpu_id = g.id ORDER BY to_at LIMIT 1) AS built_from,
           coalesce((SELECT max(to_at) FROM spans WHERE gpu_id = g.id), g.installed_at) AS built_to
    FROM gpus g LEFT JOIN marks m ON m.gpu_id = g.id
)
SELECT format('%s has a span until %s, and the next from %s', g.uuid, s.last_to, s.from_at)
FROM (SELECT gpu_id, from_at, lag(to_at) OVER (PARTITION BY gpu_id ORDER BY to_at) AS last_to FROM spans) s JOIN gpus g ON g.id = s.gpu_id
WHERE s.last_to <> s.from_at
UNION ALL
SELECT format('%s was installed at %s, and its spans begin at %s', uuid, installed_at, built_from) FROM ends
WHERE built_from <> installed_at AND coalesce(mark > built_from, true)
UNION ALL
SELECT format('%s was retired at %s, and its spans go on until %s', uuid, retired_at, built_to) FROM ends
WHERE built_to > retired_at AND mark IS NULL
UNION ALL
-- A round builds up to the time at which it began, and may take five minutes.
SELECT format('%s has no spans after %s, though the sweep has passed that', uuid, built_to) FROM ends, sweeps
WHERE sweeps.name = 'spans' AND built_to < least(retired_at, coalesce(succeeded_at, 'epoch') - interval '10 minutes') AND mark IS NULL
