-- name: ListRates :many
SELECT * FROM rates WHERE pool_id = $1 ORDER BY from_date;

-- name: PutRate :exec
INSERT INTO rates (pool_id, from_date, per_gpu_hour, borrowing_factor, unbooked_factor, off_peak_factor, peak_from, peak_until)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
ON CONFLICT (pool_id, from_date) DO UPDATE SET per_gpu_hour = excluded.per_gpu_hour, borrowing_factor = excluded.borrowing_factor,
    unbooked_factor = excluded.unbooked_factor, off_peak_factor = excluded.off_peak_factor,
    peak_from = excluded.peak_from, peak_until = excluded.peak_until;

-- name: ListCosts :many
SELECT * FROM pool_costs;

-- name: GetCosts :one
SELECT costs FROM pool_costs WHERE pool_id = $1;

-- name: PutCosts :exec
INSERT INTO pool_costs (pool_id, costs) VALUES ($1, $2) ON CONFLICT (pool_id) DO UPDATE SET costs = excluded.costs;

-- name: MarkRepriced :exec
INSERT INTO repriced_pools (pool_id) VALUES ($1);

-- name: TakeRepriced :many
WITH taken AS (DELETE FROM repriced_pools RETURNING pool_id) SELECT DISTINCT pool_id FROM taken;

-- name: DeleteRate :exec
DELETE FROM rates WHERE pool_id = $1 AND from_date = $2;
