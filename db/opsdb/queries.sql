-- name: SweepSucceeded :exec
INSERT INTO sweeps (name, succeeded_at) VALUES ($1, $2)
ON CONFLICT (name) DO UPDATE SET succeeded_at = excluded.succeeded_at, failure = '';

-- name: SweepFailed :exec
INSERT INTO sweeps (name, failure) VALUES ($1, $2)
ON CONFLICT (name) DO UPDATE SET failure = excluded.failure;

-- name: Sweeps :many
SELECT * FROM sweeps;

-- name: FailingChannels :many
SELECT c.id, c.name, c.kind, coalesce(p.name, '')::text AS person, coalesce(t.name, '')::text AS team, c.failure, c.tried_at, c.gave_up,
       (SELECT count(*) FROM outbox o WHERE o.channel_id = c.id) AS waiting
FROM channels c LEFT JOIN principals p ON p.id = c.principal_id LEFT JOIN teams t ON t.id = c.team_id
WHERE c.failure <> ''
ORDER BY c.tried_at DESC, c.id;
