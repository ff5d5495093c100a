-- A simulated year of bookings, and the rows that they would have left behind.
--
-- A node's GPUs are divided into lanes of 1, 2, 4 or 8, and belong to one team. A lane's year is
-- divided into slots of about 41 hours, and each slot begins with a booking that takes half to all
-- of it. So past bookings are smaller than today's, and hold three quarters of the fleet. A quarter
-- of them waited, and two fifths left their GPUs idle at the end.
--
-- Left out: readings; hourly sums before the last week; borrowing, faults, findings and messages.

-- step: bookings
SELECT setseed(0.9);
CREATE TEMP TABLE past ON COMMIT DROP AS
WITH lanes AS MATERIALIZED (
    SELECT g.id AS first_gpu, g.pool_id, size, random() - 0.5 AS phase,
           (SELECT min(id) FROM teams) + (g.node_id - 1) * (SELECT count(*) FROM teams) / (SELECT count(*) FROM nodes) AS team_id
    FROM gpus g, LATERAL (SELECT 1 << (g.node_id % 4)::integer AS size) s
    WHERE g.index % size = 0
), year AS MATERIALIZED (
    SELECT given.*, slots, extract(epoch FROM to_at - from_at)::float8 / slots AS slot_s
    FROM given, LATERAL (SELECT ceil(bookings::float8 / count(*))::integer AS slots FROM lanes GROUP BY bookings) s
), slots AS MATERIALIZED (
    SELECT l.*, k = y.slots - 1 AS last, floor(random() * y.people)::integer AS person, random() AS length, random() AS idle, random() AS wait,
           y.from_at + CASE WHEN k = 0 THEN 0 ELSE floor((k + l.phase) * y.slot_s) END * interval '1 second' AS start_at,
           CASE WHEN k = y.slots - 1 THEN y.to_at ELSE y.from_at + floor((k + 1 + l.phase) * y.slot_s) * interval '1 second' END AS next_at
    FROM lanes l, year y, generate_series(0, y.slots - 1) AS k
), timed AS (
    SELECT s.*, floor(date_part('epoch', next_at - start_at) * CASE WHEN last THEN 1 ELSE (1 + length) / 2 END)::bigint AS held_s,
           start_at - CASE WHEN wait < 0.25 THEN ceil((0.25 - wait) * 16 * 3600) ELSE 0 END * interval '1 second' AS created_at
    FROM slots s
)
SELECT row_number() OVER (ORDER BY s.created_at, first_gpu) AS id, first_gpu, pool_id, size, team_id, t.name AS team, p.id AS owner_id, p.name AS owner,
       s.created_at, start_at, held_s, start_at + held_s * interval '1 second' AS end_at, next_at,
       start_at + floor(held_s * least(1, 0.6 + idle)) * interval '1 second' AS idle_at
FROM timed s
JOIN teams t ON t.id = s.team_id
JOIN principals p ON p.name = t.name || '-' || lpad(s.person::text, 2, '0');
ALTER TABLE past ADD name text, ADD project text;
ALTER TABLE past ALTER name TYPE text USING 'run-' || id, ALTER project TYPE text USING 'project-' || id % 4;
ANALYZE past;

INSERT INTO bookings (id, created_at, owner_id, team_id, pool_id, class_id, name, project, workload, outcome, gpus, duration_s,
                      start_early, timezone, interruptible, state, used_s, first_started, promised_start, ends_at)
OVERRIDING SYSTEM VALUE
SELECT id, created_at, owner_id, team_id, pool_id, (SELECT id FROM classes WHERE name = 'standard'), name, project,
       (ARRAY['training', 'fine_tuning', 'evaluation', 'development', ''])[1 + id % 5],
       CASE WHEN id % 50 = 0 THEN 'failed' WHEN id % 3 = 0 THEN 'completed' ELSE '' END, size, held_s,
       'always', 'UTC', false, 'ended', held_s, start_at, start_at, end_at
FROM past;
SELECT setval(pg_get_serial_sequence('bookings', 'id'), max(id)) FROM past;

-- step: runs
INSERT INTO runs (booking_id, gpu_id, starts_at, ends_at, borrowed, noticed, finished)
SELECT id, generate_series(first_gpu, first_gpu + size - 1), start_at, end_at, false, false, true FROM past;

-- step: spans
INSERT INTO pressure (pool_id, from_at, cause) SELECT id, from_at, 'held_back' FROM pools, given;
INSERT INTO spans (gpu_id, from_at, to_at, pool_id, state, cause, booking_id, paying_id, users)
SELECT generate_series(first_gpu, first_gpu + size - 1), s.from_at, s.to_at, pool_id, s.state, s.cause, s.holder, s.holder, s.users
FROM past, LATERAL (VALUES (start_at, idle_at, 'busy', '', id, ARRAY[owner]),
                           (idle_at, end_at, 'idle', 'finished_early', id, '{}'),
                           (end_at, next_at, 'free', 'held_back', NULL, '{}')) s (from_at, to_at, state, cause, holder, users)
WHERE s.to_at > s.from_at;

-- step: hours
-- A busy GPU is at 90% and 600 W; any other at 0% and 80 W.
INSERT INTO hours (gpu_id, hour, seconds, utilization, sm_activity, iowait_percent, energy_j, temperature_c, memory_used_mib)
SELECT generate_series(first_gpu, first_gpu + size - 1), hour, seconds, 90 * busy / seconds, 70 * busy / seconds, 1, 80 * seconds + 520 * busy,
       CASE WHEN busy > 0 THEN 70 ELSE 35 END, CASE WHEN busy > 0 THEN 60000 ELSE 0 END
FROM (
    SELECT first_gpu, size, hour, sum(date_part('epoch', least(next_at, hour + interval '1 hour') - greatest(start_at, hour))) AS seconds,
           sum(greatest(0, date_part('epoch', least(idle_at, hour + interval '1 hour') - greatest(start_at, hour)))) AS busy
    FROM past, given,
         generate_series(date_trunc('hour', greatest(start_at, to_at - interval '7 days')), next_at - interval '1 second', interval '1 hour') AS hour
    WHERE next_at > date_trunc('hour', to_at - interval '7 days')
    GROUP BY hour, first_gpu, size ORDER BY hour, first_gpu
) h;

-- step: charges
INSERT INTO charges (source_key, posted_at, day, month, team_id, project, payer_id, booking_id, pool_id, unit_price, gpu_seconds, busy_seconds, idle_seconds)
SELECT encode(sha256(textsend(id || '/' || day)), 'hex') || '/1', until, day, date_trunc('month', day), team_id, project, owner_id, id, pool_id, 2,
       size * seconds, size * busy, size * (seconds - busy)
FROM past, generate_series(date_trunc('day', start_at), end_at - interval '1 second', interval '1 day') AS day,
     LATERAL (SELECT least(end_at, day + interval '1 day') AS until, greatest(start_at, day) AS since) d,
     LATERAL (SELECT date_part('epoch', until - since) AS seconds, greatest(0, date_part('epoch', least(idle_at, until) - since)) AS busy) s;
INSERT INTO team_energy (day, team_id, energy_j)
SELECT day, team_id, sum(80 * gpu_seconds + 520 * busy_seconds) FROM charges GROUP BY day, team_id;

-- step: waits
INSERT INTO waits (booking_id, pool_id, from_at, to_at, gpus, reason)
SELECT id, pool_id, created_at, start_at, size, 'quota' FROM past WHERE created_at < start_at;
INSERT INTO unmet_demand (at, pool_id, team_id, owner_id, booking_id, gpus, duration_s, wanted_at, cause, short)
SELECT created_at, pool_id, team_id, owner_id, id, size, held_s, created_at, 'quota', size FROM past WHERE created_at < start_at;

-- step: events
INSERT INTO booking_events (booking_id, at, kind, becomes, cause)
SELECT id, e.at, e.kind, e.becomes, ''
FROM past, LATERAL (VALUES (created_at, 'promised', start_at), (start_at, 'started', NULL), (end_at, 'ended', NULL)) e (at, kind, becomes)
WHERE e.kind <> 'promised' OR created_at < start_at;

-- step: audit
INSERT INTO audit_events (at, actor_kind, actor_id, actor_name, action, subject, denied, after, request_id)
SELECT e.at, e.kind, e.actor_id, e.actor, e.action, 'booking/' || id, false,
       CASE WHEN e.actor_id = 0 THEN jsonb_build_object('at', e.at)
            ELSE jsonb_build_object('team', team, 'pool', 'h100', 'gpus', size, 'duration', held_s || 's', 'name', name) END,
       CASE WHEN e.actor_id = 0 THEN '' ELSE left(md5(id::text), 16) END
FROM past, LATERAL (VALUES (created_at, 'person', owner_id, owner, 'booking.create'),
                           (start_at, 'system', 0, 'Berth', 'booking.started'),
                           (end_at, 'system', 0, 'Berth', 'booking.ended')) e (at, kind, actor_id, actor, action)
ORDER BY e.at;
