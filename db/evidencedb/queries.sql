-- name: TimeByGPU :many
SELECT n.name AS node, g.uuid, g.index, (g.retired_at IS NOT NULL)::boolean AS retired,
       min(s.from_at)::timestamptz AS from_at, max(s.to_at)::timestamptz AS to_at,
       sum(extract(epoch FROM s.to_at - s.from_at))::bigint AS gpu_seconds,
       coalesce(sum(extract(epoch FROM s.to_at - s.from_at)) FILTER (WHERE s.state = 'busy'), 0)::bigint AS busy_seconds,
       coalesce(sum(extract(epoch FROM s.to_at - s.from_at)) FILTER (WHERE s.state = 'idle'), 0)::bigint AS idle_seconds
FROM (
    SELECT gpu_id, state, greatest(from_at, sqlc.arg(from_at)::timestamptz) AS from_at, least(to_at, sqlc.arg(to_at)::timestamptz) AS to_at
    FROM spans
    WHERE spans.pool_id = sqlc.arg(pool_id) AND spans.to_at > sqlc.arg(from_at) AND spans.from_at < sqlc.arg(to_at)
      AND CASE WHEN sqlc.arg(booking_id)::bigint <> 0 THEN paying_id = sqlc.arg(booking_id)
               ELSE paying_id IS NULL AND state IN ('occupied', 'unbooked')
                    AND users && ARRAY(SELECT name FROM unix_users WHERE principal_id = sqlc.arg(payer_id)::bigint) END
) s
JOIN gpus g ON g.id = s.gpu_id JOIN nodes n ON n.id = g.node_id
GROUP BY n.name, g.id
ORDER BY 5, n.name, g.index
LIMIT sqlc.arg(most);

-- name: ImportedJobs :many
SELECT gpus, start_at, end_at FROM imported_jobs
WHERE team_id = sqlc.arg(team_id) AND pool_id = sqlc.arg(pool_id) AND project = sqlc.arg(project) AND unix_user = sqlc.arg(unix_user)
  AND end_at > sqlc.arg(from_at) AND start_at < sqlc.arg(to_at)
ORDER BY gpus * extract(epoch FROM least(end_at, sqlc.arg(to_at)) - greatest(start_at, sqlc.arg(from_at))) DESC, start_at
LIMIT sqlc.arg(most);
