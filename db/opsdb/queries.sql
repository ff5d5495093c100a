-- name: SweepSucceeded :exec
INSERT INTO sweeps (name, succeeded_at) VALUES ($1, $2)
ON CONFLICT (name) DO UPDATE SET succeeded_at = excluded.succeeded_at, failure = '';

-- name: SweepFailed :exec
INSERT INTO sweeps (name, failed_at, failure) VALUES ($1, $2, $3)
ON CONFLICT (name) DO UPDATE SET failed_at = excluded.failed_at, failure = excluded.failure;

-- name: Sweeps :many
SELECT * FROM sweeps;
