-- name: DeleteIdlePolicy :exec
DELETE FROM idle_policies WHERE coalesce(pool_id, 0) = @pool_id::bigint AND coalesce(class_id, 0) = @class_id::bigint;
