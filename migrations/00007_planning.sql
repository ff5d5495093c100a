-- Capacity planning.

-- +goose Up
-- Every booking that has started, and every imported job, in one shape.
CREATE VIEW started_jobs AS
SELECT b.id::bigint AS booking_id, false::boolean AS imported, b.pool_id::bigint AS pool_id, b.team_id::bigint AS team_id,
       c.name::text AS class, b.workload::text AS workload, b.gpus::integer AS gpus,
       least(greatest(b.created_at, b.fixed_start), b.first_started)::timestamptz AS wanted_at,
       -- False for an imported job whose file had no time of submission; it then counts as wanted at its start.
       true::boolean AS wait_known,
       b.first_started::timestamptz AS starts_at,
       -- The end, and the seconds for which it held its GPUs, are final only once it has ended.
       (b.state IN ('ended', 'cancelled'))::boolean AS ended, coalesce(b.ends_at, b.first_started)::timestamptz AS ends_at,
       (SELECT coalesce(sum(extract(epoch FROM upper(held) - lower(held))), 0)
        FROM unnest((SELECT range_agg(tstzrange(r.starts_at, r.ends_at)) FROM runs r WHERE r.booking_id = b.id)) AS held)::bigint AS held_s,
       b.outcome::text AS outcome, (b.duration_s IS NULL)::boolean AS open_ended
FROM bookings b JOIN classes c ON c.id = b.class_id
WHERE b.first_started IS NOT NULL
UNION ALL
SELECT 0, true, j.pool_id, j.team_id, '', '', j.gpus, least(j.submit_at, j.starts_at), j.submit_at IS NOT NULL,
       j.starts_at, NOT j.running, j.ends_at, extract(epoch FROM j.ends_at - j.starts_at)::bigint, '', false
FROM imported_jobs j;

-- Service levels.
CREATE TABLE level_targets (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name        text NOT NULL,
    -- Null, or empty: any.
    pool_id     bigint REFERENCES pools ON DELETE CASCADE,
    class_id    bigint REFERENCES classes,
    workload    text NOT NULL,
    measure     text NOT NULL CHECK (measure IN ('start', 'end')),
    within_s    bigint NOT NULL CHECK (within_s > 0),
    percent     double precision NOT NULL CHECK (percent > 0 AND percent <= 100),
    -- When the alert of the present breach was sent; null while there is none.
    breached_at timestamptz
);
CREATE UNIQUE INDEX level_targets_name ON level_targets (lower(name));

-- Each stretch in which a booking waited for one reason. The schedule writes it.
CREATE TABLE waits (
    booking_id bigint NOT NULL REFERENCES bookings,
    pool_id    bigint NOT NULL REFERENCES pools,
    from_at    timestamptz NOT NULL,
    -- Null while it lasts.
    to_at      timestamptz,
    gpus       integer NOT NULL,
    -- The planner's obstacle, or else its cause; or 'approval'.
    reason     text NOT NULL
);
CREATE INDEX waits_open ON waits (booking_id) WHERE to_at IS NULL;
CREATE INDEX waits_by_reason ON waits (pool_id, reason) WHERE to_at IS NULL;
CREATE INDEX ON waits (to_at);

-- The idle spans in which a process seems to wait for its input, judged by the node's means during the span.
CREATE VIEW starved_spans AS
SELECT s.pool_id, s.booking_id, s.from_at, s.to_at,
       (CASE WHEN s.cause = 'starved' AND h.net > h.disk THEN 'network'
             WHEN s.cause = 'starved' THEN 'storage'
             WHEN h.cpu >= 90 THEN 'cpu'
             ELSE 'network' END)::text AS input
FROM spans s JOIN gpus g ON g.id = s.gpu_id
CROSS JOIN LATERAL (
    SELECT avg(r.cpu_percent) AS cpu, avg(r.net_receive_bps) AS net, avg(r.disk_read_bps) AS disk
    FROM host_readings r
    WHERE r.node_id = g.node_id AND r.pack_to > s.from_at AND r.pack_to < s.to_at + interval '2 hours' AND r.pack_from < s.to_at
      AND r.to_at > s.from_at AND r.from_at < s.to_at
) h
WHERE s.state = 'idle' AND s.cause IN ('starved', 'holding_memory') AND (s.cause = 'starved' OR h.cpu >= 90 OR h.net >= 100000000);

-- Work done, and experiments.

-- A booking has one row for all its work, or a row for each interval. Its rows share their unit and label.
CREATE TABLE work_done (
    booking_id bigint NOT NULL REFERENCES bookings,
    -- Null: the whole booking.
    from_at    timestamptz,
    to_at      timestamptz CHECK (to_at > from_at),
    unit       text   NOT NULL CHECK (unit IN ('tokens', 'images', 'requests', 'predictions')),
    label      text   NOT NULL,
    count      bigint NOT NULL CHECK (count >= 0),
    latency_ms double precision CHECK (latency_ms > 0),
    CHECK ((from_at IS NULL) = (to_at IS NULL)),
    UNIQUE NULLS NOT DISTINCT (booking_id, to_at),
    -- A range without bounds overlaps every other.
    CONSTRAINT work_apart EXCLUDE USING gist (booking_id WITH =, tstzrange(from_at, to_at) WITH &&)
);

CREATE TABLE experiments (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name       text    NOT NULL,
    changed_on date    NOT NULL,
    -- Null: all pools.
    pool_id    bigint  REFERENCES pools,
    -- How many are compared, on each side of the date.
    weeks      integer NOT NULL CHECK (weeks > 0)
);
CREATE UNIQUE INDEX experiments_name ON experiments (lower(name), changed_on);

-- Forecasts and tiers.
CREATE TABLE forecast_assumptions (
    pool_id         bigint  PRIMARY KEY REFERENCES pools ON DELETE CASCADE,
    -- A year's, on top of the trend.
    growth_percent  numeric NOT NULL CHECK (growth_percent > -100),
    training_buffer numeric NOT NULL CHECK (training_buffer >= 1),
    serving_buffer  numeric NOT NULL CHECK (serving_buffer >= 1)
);

CREATE TABLE planned_deployments (
    id           bigint  GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    team_id      bigint  NOT NULL REFERENCES teams ON DELETE CASCADE,
    pool_id      bigint  NOT NULL REFERENCES pools ON DELETE CASCADE,
    name         text    NOT NULL,
    serving      boolean NOT NULL,
    gpus         integer NOT NULL CHECK (gpus > 0),
    held_percent integer NOT NULL CHECK (held_percent BETWEEN 1 AND 100),
    first_month  date    NOT NULL,
    -- Null: it goes on.
    last_month   date    CHECK (last_month >= first_month)
);

CREATE TABLE saved_forecasts (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    pool_id     bigint NOT NULL REFERENCES pools ON DELETE CASCADE,
    name        text   NOT NULL,
    saved_at    timestamptz NOT NULL,
    saved_by    text   NOT NULL,
    -- The months, and what was assumed.
    content     jsonb  NOT NULL,
    -- Null once it has been reviewed after its last month.
    review_due  timestamptz,
    reminded_at timestamptz,
    reviewed_at timestamptz,
    review_note text   NOT NULL DEFAULT ''
);

-- What it would cost to rent GPUs like a pool's, as an admin typed it.
CREATE TABLE pool_rents (
    pool_id bigint PRIMARY KEY REFERENCES pools ON DELETE CASCADE,
    rents   jsonb  NOT NULL
);

-- What-ifs.
CREATE TABLE what_ifs (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    created_at  timestamptz NOT NULL,
    created_by  text   NOT NULL,
    -- The question names the pool too, but a pool may be renamed.
    pool_id     bigint NOT NULL REFERENCES pools,
    question    jsonb  NOT NULL,
    state       text   NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'running', 'done', 'failed', 'cancelled')),
    attempts    integer NOT NULL DEFAULT 0,
    -- What it is doing, and how far it is with that.
    step        text    NOT NULL DEFAULT '',
    percent     integer NOT NULL DEFAULT 0,
    finished_at timestamptz,
    failure     text NOT NULL DEFAULT '',
    answer      jsonb CHECK ((answer IS NOT NULL) = (state = 'done'))
);

-- Elastic pools.
CREATE TABLE elastic_pools (
    pool_id      bigint  PRIMARY KEY REFERENCES pools,
    min_nodes    integer NOT NULL CHECK (min_nodes >= 0),
    max_nodes    integer NOT NULL CHECK (max_nodes >= min_nodes),
    warm_reserve integer NOT NULL CHECK (warm_reserve >= 0),
    lead_time_s  bigint  NOT NULL,
    cool_down_s  bigint  NOT NULL,
    -- What the last review found and decided; null before the first.
    standing     jsonb
);

-- The nodes that are on their way out of an elastic pool, each under a cordon of its own.
CREATE TABLE elastic_drains (
    node_id   bigint PRIMARY KEY REFERENCES nodes,
    pool_id   bigint NOT NULL REFERENCES elastic_pools ON DELETE CASCADE,
    cordon_id bigint NOT NULL REFERENCES maintenance,
    state     text   NOT NULL CHECK (state IN ('draining', 'removable', 'recalled', 'leaving')),
    since     timestamptz NOT NULL
);

CREATE TABLE elastic_decisions (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    pool_id  bigint NOT NULL REFERENCES pools,
    decision jsonb  NOT NULL
);
CREATE INDEX ON elastic_decisions (pool_id, id);
