-- What the agents saw, the state of every GPU-second, and what it cost.

-- +goose Up
CREATE TABLE readings (
    gpu_id          bigint NOT NULL REFERENCES gpus,
    from_at         timestamptz NOT NULL,
    to_at           timestamptz NOT NULL CHECK (to_at > from_at),
    -- Of the content. It keeps a repeat out, and settles a tie between two that differ.
    digest          bigint NOT NULL,
    failed          boolean NOT NULL,
    fault           text   NOT NULL,
    utilization     real,
    memory_used_mib bigint,
    -- Null: they could not be listed.
    processes       jsonb,
    PRIMARY KEY (gpu_id, to_at, from_at, digest)
);

-- From when on a GPU's spans are out of date.
CREATE TABLE dirty_gpus (
    gpu_id  bigint NOT NULL,
    from_at timestamptz NOT NULL
);

-- A GPU's spans follow each other without gaps, from its first report on.
CREATE TABLE spans (
    gpu_id     bigint NOT NULL REFERENCES gpus,
    from_at    timestamptz NOT NULL,
    to_at      timestamptz NOT NULL CHECK (to_at > from_at),
    state      text   NOT NULL CHECK (state IN
        ('maintenance', 'failed', 'unknown', 'occupied', 'busy', 'idle', 'unbooked', 'free')),
    -- The holder.
    booking_id bigint REFERENCES bookings,
    PRIMARY KEY (gpu_id, to_at)
);
CREATE INDEX ON spans (booking_id) WHERE booking_id IS NOT NULL;

-- The days of a pool whose charges are out of date.
CREATE TABLE dirty_days (
    pool_id bigint NOT NULL,
    day     date   NOT NULL,
    PRIMARY KEY (pool_id, day)
);

CREATE TABLE charges (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    source_key  text   NOT NULL UNIQUE,
    posted_at   timestamptz NOT NULL,
    -- The day of use, and the first day of the month that it is billed in.
    day         date   NOT NULL,
    month       date   NOT NULL,
    team_id     bigint NOT NULL REFERENCES teams,
    project     text   NOT NULL,
    payer_id    bigint NOT NULL REFERENCES principals,
    booking_id  bigint NOT NULL REFERENCES bookings,
    pool_id     bigint NOT NULL REFERENCES pools,
    -- Per GPU-hour. Null: unpriced, which is not free.
    unit_price  numeric,
    -- Negative in a correction.
    gpu_seconds bigint NOT NULL CHECK (gpu_seconds <> 0)
);
CREATE INDEX ON charges (pool_id, day);
CREATE INDEX ON charges (month, team_id);
CREATE INDEX ON charges (booking_id);
CREATE TRIGGER only_grows BEFORE UPDATE OR DELETE OR TRUNCATE ON charges
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
