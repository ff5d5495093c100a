-- name: Targets :many
SELECT t.id, t.name, coalesce(p.name, '')::text AS pool, coalesce(c.name, '')::text AS class, t.workload, t.measure, t.within_s, t.percent, t.breached_at
FROM level_targets t LEFT JOIN pools p ON p.id = t.pool_id LEFT JOIN classes c ON c.id = t.class_id
ORDER BY lower(t.name);
