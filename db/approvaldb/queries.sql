-- name: ListRules :many
SELECT r.*, coalesce(t.name, '')::text AS team, coalesce(p.name, '')::text AS pool, coalesce(c.name, '')::text AS class
FROM approval_rules r
LEFT JOIN teams t ON t.id = r.team_id LEFT JOIN pools p ON p.id = r.pool_id LEFT JOIN classes c ON c.id = r.class_id
ORDER BY lower(r.name);

-- name: PutRule :exec
INSERT INTO approval_rules (name, team_id, pool_id, class_id, gpus_over, longer_than_s, cost_over, approver, hold_s)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
ON CONFLICT (lower(name)) DO UPDATE SET name = excluded.name, team_id = excluded.team_id, pool_id = excluded.pool_id,
    class_id = excluded.class_id, gpus_over = excluded.gpus_over, longer_than_s = excluded.longer_than_s,
    cost_over = excluded.cost_over, approver = excluded.approver, hold_s = excluded.hold_s;

-- name: DeleteRule :exec
DELETE FROM approval_rules WHERE lower(name) = lower(@name);

-- name: Leads :many
SELECT p.id, p.name FROM members m JOIN principals p ON p.id = m.principal_id
WHERE m.team_id = @team_id AND m.lead AND p.kind = 'person' AND p.disabled_at IS NULL AND p.id <> ALL (@but::bigint[])
  AND NOT EXISTS (SELECT FROM service_accounts a WHERE a.id = ANY (@but) AND a.owner_id = p.id)
ORDER BY p.name, p.id;

-- name: InsertRequest :one
INSERT INTO approval_requests (kind, team_id, pool_id, booking_ids, asker_id, owner_id, asked_at, expires_at, approver, summary, why, effect, cost, terms)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)
RETURNING id;

-- name: Requests :many
SELECT sqlc.embed(r), t.name AS team, p.name AS pool, asker.name AS asker, o.name AS owner,
       coalesce((SELECT a.owner_id FROM service_accounts a WHERE a.id = r.asker_id), 0)::bigint AS account_owner_id,
       coalesce((SELECT planned_at FROM plans WHERE plans.pool_id = r.pool_id), 'epoch')::timestamptz AS planned_at,
       (r.state = 'pending' AND r.kind <> 'quota' AND NOT EXISTS (
           SELECT FROM bookings b WHERE b.id = ANY (r.booking_ids) AND b.state IN ('pending_approval', 'scheduled', 'queued', 'active')))::boolean AS moot
FROM approval_requests r
JOIN teams t ON t.id = r.team_id JOIN pools p ON p.id = r.pool_id
JOIN principals asker ON asker.id = r.asker_id JOIN principals o ON o.id = r.owner_id
WHERE r.id = ANY (@ids::bigint[])
ORDER BY r.id DESC;

-- name: RequestIDs :many
SELECT id FROM approval_requests
WHERE (state = 'pending') = @pending::boolean
  AND (@everything::boolean OR team_id = ANY (@team_ids::bigint[]) OR @reader_id::bigint IN (asker_id, owner_id))
  AND (@before_id::bigint = 0 OR id < @before_id)
ORDER BY id DESC LIMIT @row_limit::bigint;

-- name: OfBookings :many
SELECT id FROM approval_requests WHERE booking_ids && @booking_ids::bigint[];

-- name: Tally :one
SELECT (EXISTS (SELECT FROM approval_rules) OR EXISTS (SELECT FROM approval_requests))::boolean AS in_use, count(*) AS to_decide
FROM approval_requests r
WHERE r.state = 'pending' AND r.expires_at > @now::timestamptz AND @reader_id::bigint NOT IN (r.asker_id, r.owner_id)
  AND NOT EXISTS (SELECT FROM service_accounts a WHERE a.id = r.asker_id AND a.owner_id = @reader_id)
  AND (@admin::boolean OR r.approver = 'lead' AND r.team_id = ANY (@team_ids::bigint[]));

-- name: LockRequest :exec
SELECT FROM approval_requests WHERE id = $1 FOR NO KEY UPDATE;

-- name: CloseRequest :exec
UPDATE approval_requests SET state = $2, closed_at = $3, decided_by = $4, reason = $5 WHERE id = $1;

-- name: DropBooking :exec
UPDATE approval_requests SET booking_ids = array_remove(booking_ids, @booking_id::bigint) WHERE id = @id;

-- name: InsertDecisions :exec
INSERT INTO approvals (booking_id, decided_by, decided_at, approved)
SELECT unnest(@booking_ids::bigint[]), @decided_by, @decided_at, @approved;

-- name: DefaultQuota :one
SELECT default_quota FROM pools WHERE id = $1;

-- name: SumOfQuotas :one
SELECT coalesce(sum(gpus), 0)::integer FROM quotas WHERE pool_id = $1 AND team_id <> $2;
