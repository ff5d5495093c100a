-- name: TimeByGPU :many
SELECT n.name AS node, g.uuid, g.index, (g.retired_at IS NOT NULL)::boolean AS retired,
       min(s.from_at)::timestamptz AS from_at, max(s.to_at)::timestamptz AS to_at,
       sum(extract(epoch FROM s.to_at - s.from_at))::bigint AS gpu_seconds,
       coalesce(sum(extract(epoch FROM s.to_at - s.from_at)) FILTER (WHERE s.state = 'busy'), 0)::bigint AS busy_seconds,
       coalesce(sum(extract(epoch FROM s.to_at - s.from_at)) FILTER (WHERE s.state = 'idle'), 0)::bigint AS idle_seconds
FROM (
    SELECT gpu_id, state, greatest(from_at, sqlc.arg(from_at)::timestamptz) AS from_at, least(to_at, sqlc.arg(to_at)::timestamptz) AS to_at
    FROM (
        -- A booking pays for GPUs that it holds, or else overruns on.
        SELECT * FROM spans held WHERE held.booking_id = sqlc.arg(booking_id)::bigint AND held.paying_id = held.booking_id AND held.state NOT IN ('unbooked', 'occupied')
        UNION ALL
        SELECT * FROM spans other WHERE other.state IN ('unbooked', 'occupied') AND coalesce(other.paying_id, 0) = sqlc.arg(booking_id)
          AND (other.paying_id IS NOT NULL OR other.users && ARRAY(SELECT name FROM unix_users WHERE principal_id = sqlc.arg(payer_id)::bigint))
    ) paid
    WHERE paid.pool_id = sqlc.arg(pool_id)::bigint AND paid.to_at > sqlc.arg(from_at) AND paid.from_at < sqlc.arg(to_at)
) s
JOIN gpus g ON g.id = s.gpu_id JOIN nodes n ON n.id = g.node_id
GROUP BY n.name, g.id
ORDER BY 5, n.name, g.index
LIMIT sqlc.arg(most);

-- name: ImportedJobs :many
SELECT gpus, starts_at, ends_at FROM imported_jobs
WHERE team_id = sqlc.arg(team_id) AND pool_id = sqlc.arg(pool_id) AND project = sqlc.arg(project) AND unix_user = sqlc.arg(unix_user)
  AND ends_at > sqlc.arg(from_at) AND starts_at < sqlc.arg(to_at)
ORDER BY gpus * extract(epoch FROM least(ends_at, sqlc.arg(to_at)) - greatest(starts_at, sqlc.arg(from_at))) DESC, starts_at
LIMIT sqlc.arg(most);
