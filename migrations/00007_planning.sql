-- Capacity planning.

-- +goose Up
-- Every booking that has started, and every imported job, in one shape.
CREATE VIEW started_jobs AS
SELECT b.id::bigint AS booking_id, false::boolean AS imported, b.pool_id::bigint AS pool_id, b.team_id::bigint AS team_id,
       c.name::text AS class, b.workload::text AS workload, b.gpus::integer AS gpus,
       least(greatest(b.created_at, b.fixed_start), b.first_started)::timestamptz AS wanted_at,
       -- False for an imported job whose file had no time of submission; it then counts as wanted at its start.
       true::boolean AS wait_known,
       b.first_started::timestamptz AS start_at,
       -- The end, and the seconds for which it held its GPUs, are final only once it has ended.
       (b.state IN ('ended', 'cancelled'))::boolean AS ended, coalesce(b.ends_at, b.first_started)::timestamptz AS end_at,
       (SELECT coalesce(sum(extract(epoch FROM upper(held) - lower(held))), 0)
        FROM unnest((SELECT range_agg(tstzrange(r.starts_at, r.ends_at)) FROM runs r WHERE r.booking_id = b.id)) AS held)::bigint AS held_s,
       b.outcome::text AS outcome
FROM bookings b JOIN classes c ON c.id = b.class_id
WHERE b.first_started IS NOT NULL
UNION ALL
SELECT 0, true, j.pool_id, j.team_id, '', '', j.gpus, least(j.submit_at, j.start_at), j.submit_at IS NOT NULL,
       j.start_at, NOT j.running, j.end_at, extract(epoch FROM j.end_at - j.start_at)::bigint, ''
FROM imported_jobs j;

-- Service levels.

-- Work done, and experiments.

-- Forecasts and tiers.

-- What-ifs.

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
