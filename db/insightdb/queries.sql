-- name: Waiting :many
SELECT pool_id, team_id, count(*)::integer AS bookings, sum(gpus)::integer AS gpus
FROM bookings WHERE state = 'queued' GROUP BY pool_id, team_id;
