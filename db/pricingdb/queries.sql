-- name: ListRates :many
SELECT from_date, per_gpu_hour FROM rates WHERE pool_id = $1 ORDER BY from_date;

-- name: PutRate :exec
INSERT INTO rates (pool_id, from_date, per_gpu_hour) VALUES ($1, $2, $3)
ON CONFLICT (pool_id, from_date) DO UPDATE SET per_gpu_hour = excluded.per_gpu_hour;
