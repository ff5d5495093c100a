-- name: FirstStart :one
SELECT EXISTS (SELECT FROM principals WHERE kind = 'person' AND subject IS NOT NULL) AS signed_in,
       EXISTS (SELECT FROM gpus) AS has_node,
       EXISTS (SELECT FROM teams) AS has_team,
       EXISTS (SELECT FROM rates) AS has_rate,
       without_rates
FROM settings;
