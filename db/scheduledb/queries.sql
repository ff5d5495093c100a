-- name: CreatePlans :exec
INSERT INTO plans (pool_id, planned_at, due_at, outlook_at)
SELECT id, 'epoch', '9999-01-01 00:00+00', 'epoch' FROM pools WHERE @pool_id::bigint IN (0, id) ORDER BY id
ON CONFLICT DO NOTHING;

-- name: LockPlans :execrows
SELECT FROM plans WHERE @pool_id::bigint IN (0, pool_id) ORDER BY pool_id FOR NO KEY UPDATE;

-- name: Head :one
SELECT coalesce(p.version, 0)::bigint AS version, p.change_id,
       coalesce(p.planned_at, 'epoch')::timestamptz AS planned_at, coalesce(p.due_at, '9999-01-01 00:00+00')::timestamptz AS due_at,
       ARRAY(SELECT c.id FROM plan_changes c WHERE c.pool_id = pools.id AND c.version IS NULL)::uuid[] AS pending
FROM pools LEFT JOIN plans p ON p.pool_id = pools.id WHERE pools.id = $1;

-- name: Changes :many
SELECT * FROM plan_changes c WHERE c.pool_id = @pool_id AND c.version IS NULL
UNION ALL
SELECT * FROM plan_changes c WHERE c.pool_id = @pool_id AND c.version >= @from_version::bigint;

-- name: SavePlan :exec
WITH saved AS (
    UPDATE plans SET planned_at = @planned_at, due_at = @due_at, version = plans.version + 1, change_id = gen_random_uuid()
    WHERE plans.pool_id = @pool_id RETURNING plans.version, change_id
), included AS (
    UPDATE plan_changes SET version = (SELECT saved.version FROM saved) WHERE plan_changes.id = ANY (@included::uuid[])
), forgotten AS (
    DELETE FROM plan_changes c WHERE c.pool_id = @pool_id AND c.version = (SELECT saved.version FROM saved) - @kept::bigint
)
INSERT INTO plan_changes (id, pool_id, version, booking_ids)
SELECT change_id, @pool_id, saved.version, @booking_ids::bigint[] FROM saved;

-- name: UntidyPools :many
SELECT pool_id FROM plan_changes WHERE version IS NULL GROUP BY pool_id HAVING count(*) > @most::bigint ORDER BY pool_id;

-- name: SaveOutlookVersion :exec
UPDATE plans SET outlook_version = $2, outlook_at = $3 WHERE pool_id = $1;

-- name: PlannedPools :many
SELECT pool_id FROM plans ORDER BY pool_id;

-- name: DuePools :many
SELECT pool_id FROM plans WHERE due_at <= $1 ORDER BY pool_id;

-- name: StaleOutlooks :many
SELECT pool_id FROM plans
WHERE (outlook_version <> version OR outlook_at < @made_before::timestamptz)
  AND EXISTS (SELECT FROM bookings b WHERE b.pool_id = plans.pool_id AND b.state IN ('pending_approval', 'scheduled', 'queued'))
ORDER BY pool_id;

-- name: PoolGPUs :many
SELECT g.id, g.node_id, (g.retired_at IS NOT NULL)::boolean AS retired, (g.health = 'failed')::boolean AS failed,
       (n.silent OR n.driver_state <> 'ok')::boolean AS silent, g.nvlink_group, g.users
FROM gpus g JOIN nodes n ON n.id = g.node_id
WHERE g.pool_id = $1
  AND (g.retired_at IS NULL OR EXISTS (SELECT FROM promises WHERE gpu_id = g.id)
       OR EXISTS (SELECT FROM runs WHERE gpu_id = g.id AND NOT finished))
ORDER BY lower(n.name), g.index, g.id;

-- name: PoolNodes :many
SELECT id, labels, cuda_version, enforcing FROM nodes WHERE id IN (SELECT node_id FROM gpus WHERE pool_id = $1);

-- name: PoolMaintenance :many
SELECT kind, starts_at, ends_at, array_agg(gpu_id ORDER BY gpu_id)::bigint[] AS gpu_ids
FROM maintained_gpus WHERE pool_id = @pool_id AND ends_at > @after::timestamptz
GROUP BY maintenance_id, kind, starts_at, ends_at ORDER BY maintenance_id;

-- name: PoolRules :one
SELECT default_quota, stoppable_only FROM pools WHERE id = $1;

-- name: GPUUsers :many
SELECT id, node_id, users FROM gpus WHERE id = ANY (@gpu_ids::bigint[]);

-- name: Teams :many
SELECT id, weight::double precision AS weight FROM teams ORDER BY id;

-- name: Borrowing :many
SELECT team_id, gpu_seconds, at FROM borrowing WHERE pool_id = $1;

-- name: LiveBookingIDs :many
SELECT id FROM bookings WHERE pool_id = $1 AND state IN ('pending_approval', 'scheduled', 'queued', 'active');

-- name: LiveBookings :many
SELECT b.id, b.team_id, b.owner_id, (o.kind = 'person')::boolean AS by_person, b.class_id, b.name,
       b.gpus, b.duration_s, b.fixed_start, b.start_early, b.timezone, b.interruptible, b.overtime, b.wish, b.supervised, b.colleague_ids,
       b.state, b.used_s, b.resumes, b.first_started, b.promised_start,
       coalesce(CASE WHEN b.state = 'pending_approval' THEN
           (SELECT max(expires_at) FROM approval_requests WHERE booking_ids @> ARRAY[b.id]) END, 'epoch')::timestamptz AS pending_until,
       EXISTS (SELECT FROM bookings successor WHERE successor.replaces_id = b.id) AS replaced
FROM bookings b JOIN principals o ON o.id = b.owner_id
WHERE b.id = ANY (@booking_ids::bigint[]) AND b.state NOT IN ('ended', 'cancelled', 'rejected');

-- The planner gives it its start and duration.
-- name: InsertSuccessor :one
INSERT INTO bookings (created_at, owner_id, team_id, pool_id, class_id, name, project, price_factor, replaces_id, wish, supervised,
                      colleague_ids, checkpoint_signal, workload, gpus, start_early, timezone, interruptible, state)
SELECT @now, owner_id, team_id, pool_id, class_id, name, project, price_factor, id, wish - 'gpu_uuids' - 'gpu_ids', supervised,
       colleague_ids, checkpoint_signal, workload, gpus, 'never', timezone, false, 'scheduled'
FROM bookings WHERE bookings.id = @id
RETURNING id;

-- Running bookings on a GPU that has failed or gone silent, whose owners have not been told during this run.
-- name: NewlyTroubled :many
SELECT r.booking_id, bool_or(g.health = 'failed')::boolean AS failed
FROM gpus g JOIN nodes n ON n.id = g.node_id JOIN runs r ON r.gpu_id = g.id AND NOT r.finished
WHERE g.pool_id = $1 AND (g.health = 'failed' OR n.silent OR n.driver_state <> 'ok')
  AND NOT EXISTS (SELECT FROM booking_events e WHERE e.booking_id = r.booking_id AND e.kind = 'troubled' AND e.at >= r.starts_at
                  AND (e.cause = 'failed' OR g.health <> 'failed'))
GROUP BY r.booking_id ORDER BY r.booking_id;

-- name: OpenClaims :many
SELECT p.booking_id, false AS running, p.starts_at, p.ends_at, false AS borrowed, false AS noticed,
       array_agg(p.gpu_id ORDER BY p.gpu_id)::bigint[] AS gpu_ids
FROM promises p WHERE p.booking_id = ANY (@booking_ids::bigint[]) AND NOT p.taken_up
GROUP BY p.booking_id, p.starts_at, p.ends_at
UNION ALL
SELECT r.booking_id, true, r.starts_at, r.ends_at, r.borrowed, r.noticed, array_agg(r.gpu_id ORDER BY r.gpu_id)::bigint[]
FROM runs r WHERE r.booking_id = ANY (@booking_ids::bigint[]) AND r.finished IS NOT TRUE
GROUP BY r.booking_id, r.starts_at, r.ends_at, r.borrowed, r.noticed;

-- name: DeleteClaims :exec
WITH gone AS (DELETE FROM promises WHERE booking_id = ANY (@booking_ids::bigint[]))
DELETE FROM runs WHERE booking_id = ANY (@booking_ids::bigint[]) AND NOT finished;

-- name: InsertPromises :copyfrom
INSERT INTO promises (booking_id, gpu_id, starts_at, ends_at, taken_up) VALUES ($1, $2, $3, $4, $5);

-- name: InsertRuns :copyfrom
INSERT INTO runs (booking_id, gpu_id, starts_at, ends_at, borrowed, noticed, finished) VALUES ($1, $2, $3, $4, $5, $6, $7);

-- name: InsertEvents :copyfrom
INSERT INTO booking_events (booking_id, at, kind, was, becomes, cause) VALUES ($1, $2, $3, $4, $5, $6);

-- name: UpdateBookings :batchexec
UPDATE bookings SET gpus = $2, duration_s = $3, fixed_start = $4, interruptible = $5, overtime = $6,
       state = $7, used_s = $8, resumes = $9, borrowed = $10, first_started = $11, promised_start = $12, ends_at = $13,
       expected_start = CASE WHEN $7 = 'queued' THEN expected_start END,
       reason = CASE WHEN $7 = 'queued' THEN reason END
WHERE id = $1;

-- name: ChangedWaits :many
SELECT b.id FROM bookings b
JOIN (SELECT unnest(@booking_ids::bigint[]) AS id, unnest(@expected::timestamptz[]) AS expected, unnest(@reasons::text[]) AS reason) w ON w.id = b.id
WHERE b.state IN ('scheduled', 'queued')
  AND (b.reason, coalesce(b.expected_start, '9999-01-01 00:00+00')) IS DISTINCT FROM (w.reason::jsonb, w.expected)
ORDER BY b.id;

-- Those that began to wait without any change: the start that they asked for has come.
-- name: LateBookings :many
SELECT id FROM bookings WHERE pool_id = $1 AND state IN ('pending_approval', 'scheduled') AND fixed_start <= @now::timestamptz;

-- name: LockFreeBookings :many
SELECT id FROM bookings WHERE id = ANY (@booking_ids::bigint[]) ORDER BY id FOR NO KEY UPDATE SKIP LOCKED;

-- name: SaveWaits :exec
UPDATE bookings b SET expected_start = nullif(w.expected, '9999-01-01 00:00+00'), reason = w.reason::jsonb
FROM (SELECT unnest(@booking_ids::bigint[]) AS id, unnest(@expected::timestamptz[]) AS expected, unnest(@reasons::text[]) AS reason) w
WHERE b.id = w.id AND b.state IN ('scheduled', 'queued')
  AND (b.reason, coalesce(b.expected_start, '9999-01-01 00:00+00')) IS DISTINCT FROM (w.reason::jsonb, w.expected);

-- name: SaveBorrowing :exec
INSERT INTO borrowing (pool_id, team_id, gpu_seconds, at) VALUES ($1, $2, $3, $4)
ON CONFLICT (pool_id, team_id) DO UPDATE SET gpu_seconds = excluded.gpu_seconds, at = excluded.at;

-- name: InsertNote :exec
INSERT INTO booking_events (booking_id, at, kind, cause) VALUES ($1, $2, $3, $4);

-- Free GPUs are stranded if some booking waits for more or other ones, and else held back if one waits for its quota.
-- name: NotePressure :exec
INSERT INTO pressure (pool_id, from_at, cause)
SELECT @pool_id::bigint, @now::timestamptz, present.cause
FROM (
    SELECT CASE WHEN EXISTS (SELECT FROM waits w WHERE w.pool_id = @pool_id AND w.to_at IS NULL
                             AND w.reason IN ('capacity', 'shape', 'cuda', 'failed')) THEN 'stranded'
                WHEN EXISTS (SELECT FROM waits w WHERE w.pool_id = @pool_id AND w.to_at IS NULL
                             AND w.reason IN ('quota', 'person_cap', 'borrow_limit', 'banned')) THEN 'held_back'
                ELSE 'no_demand' END AS cause
) present
WHERE present.cause <> coalesce((SELECT p.cause FROM pressure p WHERE p.pool_id = @pool_id ORDER BY p.from_at DESC LIMIT 1), 'no_demand')
ON CONFLICT (pool_id, from_at) DO UPDATE SET cause = excluded.cause;

-- Of some bookings, closes the waits that are over or have another reason, and opens the present ones.
-- One that ended by itself before this transaction is closed at that second.
-- name: NoteWaits :exec
WITH present AS (
    SELECT id, gpus, CASE WHEN state = 'pending_approval' THEN 'approval' ELSE coalesce(reason ->> 'obstacle', reason ->> 'cause') END AS reason
    FROM bookings
    WHERE id = ANY (@booking_ids::bigint[])
      AND (state = 'pending_approval' OR reason IS NOT NULL) AND coalesce(fixed_start, created_at) <= @now::timestamptz
), closed AS (
    UPDATE waits w SET to_at = coalesce((
        SELECT min(e.at) FROM booking_events e
        WHERE e.booking_id = w.booking_id AND e.at > w.from_at AND e.kind IN ('started', 'borrowed', 'cancelled', 'lapsed')), greatest(@now::timestamptz, w.from_at))
    WHERE w.booking_id = ANY (@booking_ids::bigint[]) AND w.to_at IS NULL AND (w.booking_id, w.gpus, w.reason) NOT IN (SELECT id, gpus, reason FROM present)
)
INSERT INTO waits (booking_id, pool_id, from_at, gpus, reason)
SELECT p.id, @pool_id::bigint, @now::timestamptz, p.gpus, p.reason FROM present p
WHERE (p.id, p.gpus, p.reason) NOT IN (SELECT o.booking_id, o.gpus, o.reason FROM waits o WHERE o.booking_id = ANY (@booking_ids::bigint[]) AND o.to_at IS NULL);
