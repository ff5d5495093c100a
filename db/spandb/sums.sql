-- name: ForgetSums :exec
UPDATE summed SET until = date_trunc('hour', @since::timestamptz, 'UTC') WHERE name = 'span_hours' AND until > @since;
