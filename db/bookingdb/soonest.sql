-- name: Soonest :many
SELECT id FROM bookings
WHERE state IN ('pending_approval', 'scheduled', 'queued', 'active') AND (cardinality(@states::text[]) = 0 OR state = ANY (@states::text[]))
  AND @team_id::bigint IN (0, team_id) AND @pool_id::bigint IN (0, pool_id) AND @owner_id::bigint IN (0, owner_id)
ORDER BY CASE WHEN state = 'active' THEN first_started ELSE coalesce(promised_start, expected_start) END, id
LIMIT @row_limit::bigint;
