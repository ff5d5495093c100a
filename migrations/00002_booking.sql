-- Bookings, and the plan that gives them GPUs.
-- An interval without an end ends on 9999-01-01, so that every range is bounded.

-- +goose Up
-- A pool's row here is the lock on its bookings, promises and runs.
CREATE TABLE plans (
    pool_id         bigint PRIMARY KEY REFERENCES pools,
    planned_at      timestamptz NOT NULL,
    -- When the plan next has something to do by itself.
    due_at          timestamptz NOT NULL,
    version         bigint NOT NULL DEFAULT 0,
    -- The change that made this version. A number can come twice, after a rollback or a failover; this cannot.
    change_id       uuid,
    -- The version that the waiting bookings' estimates were made from, and when.
    outlook_version bigint NOT NULL DEFAULT 0,
    outlook_at      timestamptz NOT NULL
);

CREATE TABLE series (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    every      text NOT NULL CHECK (every IN ('day', 'week')),
    until_date date NOT NULL,
    timezone   text NOT NULL
);

CREATE TABLE bookings (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    created_at      timestamptz NOT NULL,
    owner_id        bigint NOT NULL REFERENCES principals,
    team_id         bigint NOT NULL REFERENCES teams,
    pool_id         bigint NOT NULL REFERENCES pools,
    class_id        bigint NOT NULL REFERENCES classes,
    name            text   NOT NULL,
    project         text   NOT NULL,
    -- Empty if the owner has not said.
    workload        text   NOT NULL DEFAULT '' CHECK (workload IN
        ('', 'training', 'fine_tuning', 'batch_inference', 'online_inference', 'evaluation', 'development')),
    -- The class's, when the booking was made: a later change reprices nothing.
    price_factor    numeric NOT NULL DEFAULT 1,
    idempotency_key text,
    request_hash    bytea,
    -- Of its event in calendars, where it meets those of other portals.
    calendar_uid    uuid   NOT NULL DEFAULT gen_random_uuid(),
    series_id       bigint REFERENCES series,
    -- The service that this booking takes over from.
    replaces_id     bigint UNIQUE REFERENCES bookings,
    -- Null: anywhere in the pool.
    wish            jsonb,
    supervised      boolean NOT NULL DEFAULT false,
    -- Those besides the owner who may use it.
    colleague_ids   bigint[] NOT NULL DEFAULT '{}',
    -- Sent with a notice, by an enforcing agent; empty for none.
    checkpoint_signal text NOT NULL DEFAULT '',
    -- How its command ended; empty if nothing has said.
    outcome         text NOT NULL DEFAULT '' CHECK (outcome IN ('', 'completed', 'failed', 'interrupted', 'stopped')),
    exit_code       integer CHECK (exit_code BETWEEN 0 AND 255),

    -- The request. The schedule writes these and all below, once the row exists.
    gpus            integer NOT NULL CHECK (gpus > 0),
    -- Null: open-ended.
    duration_s      bigint CHECK (duration_s > 0),
    -- Null: as soon as possible.
    fixed_start     timestamptz,
    start_early     text    NOT NULL CHECK (start_early IN ('always', 'daytime', 'never')),
    timezone        text    NOT NULL,
    interruptible   boolean NOT NULL,
    overtime        boolean NOT NULL DEFAULT false,

    state           text    NOT NULL CHECK (state IN
        ('pending_approval', 'scheduled', 'queued', 'active', 'ended', 'cancelled', 'rejected')),
    used_s          bigint  NOT NULL DEFAULT 0,
    resumes         boolean NOT NULL DEFAULT false,
    borrowed        boolean NOT NULL DEFAULT false,
    first_started   timestamptz,
    promised_start  timestamptz,
    -- The end of the run or else the promise that it has; when it is over, the real end.
    ends_at         timestamptz,
    expected_start  timestamptz,
    reason          jsonb,

    UNIQUE (owner_id, idempotency_key)
);
-- Merged with a booking's present entry, those of its old versions could not be marked dead, and every scan would follow them.
CREATE INDEX bookings_live ON bookings (pool_id, id) WITH (deduplicate_items = off)
    WHERE state IN ('pending_approval', 'scheduled', 'queued', 'active');
CREATE INDEX ON bookings (team_id, id);
CREATE INDEX ON bookings (owner_id, id);
CREATE INDEX bookings_live_by_team ON bookings (team_id) WITH (deduplicate_items = off)
    WHERE state IN ('pending_approval', 'scheduled', 'queued', 'active');
CREATE INDEX bookings_never_run ON bookings (state, id) WHERE state IN ('cancelled', 'rejected');
CREATE INDEX bookings_with_colleagues ON bookings (id) WHERE colleague_ids <> '{}';
CREATE INDEX ON bookings (series_id) WHERE series_id IS NOT NULL;

-- The nodes that someone's data is on, which the booking form proposes.
CREATE TABLE data_nodes (
    principal_id bigint NOT NULL REFERENCES principals,
    node_id      bigint NOT NULL REFERENCES nodes,
    PRIMARY KEY (principal_id, node_id)
);

-- Only present and future promises are kept. A run that is not borrowed has
-- its promise here too, as taken up.
CREATE TABLE promises (
    booking_id bigint  NOT NULL REFERENCES bookings,
    gpu_id     bigint  NOT NULL REFERENCES gpus,
    starts_at  timestamptz NOT NULL,
    ends_at    timestamptz NOT NULL CHECK (ends_at > starts_at),
    taken_up   boolean NOT NULL,
    PRIMARY KEY (booking_id, taken_up, gpu_id),
    CONSTRAINT promises_apart EXCLUDE USING gist (gpu_id WITH =, tstzrange(starts_at, ends_at) WITH &&)
);

-- A row for each GPU of a run. Until the run has finished, its end is the planned one.
CREATE TABLE runs (
    booking_id bigint  NOT NULL REFERENCES bookings,
    gpu_id     bigint  NOT NULL REFERENCES gpus,
    starts_at  timestamptz NOT NULL,
    ends_at    timestamptz NOT NULL CHECK (ends_at > starts_at),
    borrowed   boolean NOT NULL,
    noticed    boolean NOT NULL,
    finished   boolean NOT NULL,
    PRIMARY KEY (booking_id, starts_at, gpu_id),
    CONSTRAINT runs_apart EXCLUDE USING gist (gpu_id WITH =, tstzrange(starts_at, ends_at) WITH &&)
);
CREATE UNIQUE INDEX runs_now ON runs (gpu_id) WHERE NOT finished;
-- The timeline adds up an interval from this alone.
CREATE INDEX runs_by_end ON runs (ends_at, starts_at, booking_id, borrowed);

-- The timeline ranks a team's past bookings from this alone.
CREATE INDEX bookings_ended ON bookings (pool_id, team_id, ends_at) INCLUDE (first_started, owner_id, id) WHERE state = 'ended';

-- What was held at an instant that has passed never changes, so it is added up once, into the tables below.
CREATE TABLE peaks_summed (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    until    timestamptz NOT NULL,
    -- That of the days in team_peaks.
    timezone text NOT NULL
);
INSERT INTO peaks_summed (until, timezone) VALUES ('epoch', '');

-- The fullest instant of each quarter of an hour in which a pool had a run.
CREATE TABLE pool_peaks (
    from_at  timestamptz NOT NULL,
    pool_id  bigint  NOT NULL REFERENCES pools,
    -- Without those that are borrowed.
    held     integer NOT NULL,
    borrowed integer NOT NULL,
    PRIMARY KEY (from_at, pool_id)
);

CREATE TABLE team_peaks (
    day        date    NOT NULL,
    pool_id    bigint  NOT NULL REFERENCES pools,
    team_id    bigint  NOT NULL REFERENCES teams,
    -- The most that it held at once, and the most that its quota was short for a request.
    held       integer NOT NULL,
    short      integer NOT NULL,
    borrowed_s bigint  NOT NULL,
    -- Of the day's unmet demand. The time leaves out open_waits.
    refused    integer NOT NULL,
    waited     integer NOT NULL,
    by_quota   integer NOT NULL,
    waited_s   bigint  NOT NULL,
    PRIMARY KEY (day, pool_id, team_id)
);

-- The requests in team_peaks that were still waiting when it was last added to.
CREATE TABLE open_waits (
    booking_id bigint PRIMARY KEY,
    pool_id    bigint NOT NULL,
    team_id    bigint NOT NULL,
    at         timestamptz NOT NULL
);

-- Fair share's memory: a team's borrowed GPU-seconds in a pool, decayed up to a time.
CREATE TABLE borrowing (
    pool_id     bigint NOT NULL REFERENCES pools,
    team_id     bigint NOT NULL REFERENCES teams,
    gpu_seconds double precision NOT NULL,
    at          timestamptz NOT NULL,
    PRIMARY KEY (pool_id, team_id)
);

CREATE TABLE booking_events (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    booking_id bigint NOT NULL REFERENCES bookings,
    at         timestamptz NOT NULL,
    kind       text   NOT NULL,
    was        timestamptz,
    becomes    timestamptz,
    cause      text   NOT NULL
);
CREATE INDEX ON booking_events (booking_id, id);

-- A waiting booking's question whether a running one could be released early.
CREATE TABLE asks (
    holder_id  bigint NOT NULL REFERENCES bookings,
    waiting_id bigint NOT NULL REFERENCES bookings,
    at         timestamptz NOT NULL,
    note       text   NOT NULL,
    PRIMARY KEY (holder_id, waiting_id)
);

-- Requests that were refused, or had to wait, for capacity planning.
CREATE TABLE unmet_demand (
    at         timestamptz NOT NULL,
    pool_id    bigint  NOT NULL REFERENCES pools,
    team_id    bigint  NOT NULL REFERENCES teams,
    owner_id   bigint  NOT NULL REFERENCES principals,
    -- Null if it was refused.
    booking_id bigint  UNIQUE REFERENCES bookings,
    gpus       integer NOT NULL,
    -- Null: open-ended.
    duration_s bigint,
    wanted_at  timestamptz NOT NULL,
    cause      text    NOT NULL,
    short      integer NOT NULL,
    -- Equal for a refused request that is tried again within the hour, which is no new demand.
    attempt    text    UNIQUE
);
CREATE INDEX ON unmet_demand (at);

-- What held back the bookings that waited for a pool, from an instant on: the cause of its free time.
CREATE TABLE pressure (
    pool_id bigint NOT NULL REFERENCES pools,
    from_at timestamptz NOT NULL,
    cause   text NOT NULL CHECK (cause IN ('no_demand', 'stranded', 'held_back')),
    PRIMARY KEY (pool_id, from_at)
);

-- What a portal must read again, to bring the plan that it has in memory up to date.
-- Triggers only add rows here, and so wait for no plan's lock.
CREATE TABLE plan_changes (
    id          uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    pool_id     bigint NOT NULL,
    -- The plan's first version that includes it; null while there is none.
    version     bigint,
    -- These bookings, or the users of this GPU. If both are null, everything.
    booking_ids bigint[],
    gpu_id      bigint
);
CREATE INDEX ON plan_changes (pool_id, version);

-- +goose StatementBegin
CREATE FUNCTION note_plan_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    CASE TG_ARGV[0]
    WHEN 'booking' THEN
        INSERT INTO plan_changes (pool_id, booking_ids) VALUES (NEW.pool_id, ARRAY[NEW.id]);
    WHEN 'users' THEN
        INSERT INTO plan_changes (pool_id, gpu_id) VALUES (NEW.pool_id, NEW.id);
    WHEN 'its_pool' THEN
        INSERT INTO plan_changes (pool_id) SELECT id FROM pools WHERE id IN (OLD.pool_id, NEW.pool_id);
    WHEN 'node' THEN
        INSERT INTO plan_changes (pool_id) SELECT DISTINCT pool_id FROM gpus WHERE node_id = NEW.id;
    WHEN 'every_pool' THEN
        INSERT INTO plan_changes (pool_id) SELECT id FROM pools;
    END CASE;
    RETURN NULL;
END $$;
-- +goose StatementEnd

-- The schedule itself lists the bookings that it changes.
CREATE TRIGGER plan_changed AFTER UPDATE OF name, colleague_ids ON bookings FOR EACH ROW EXECUTE FUNCTION note_plan_change('booking');
CREATE TRIGGER plan_users_changed AFTER UPDATE ON gpus FOR EACH ROW
    WHEN (OLD.users <> NEW.users) EXECUTE FUNCTION note_plan_change('users');
CREATE TRIGGER plan_changed AFTER UPDATE ON gpus FOR EACH ROW
    WHEN ((OLD.node_id, OLD.pool_id, OLD.index, OLD.health = 'failed', OLD.retired_at IS NULL, OLD.nvlink_group)
       <> (NEW.node_id, NEW.pool_id, NEW.index, NEW.health = 'failed', NEW.retired_at IS NULL, NEW.nvlink_group))
    EXECUTE FUNCTION note_plan_change('its_pool');
CREATE TRIGGER plan_changed AFTER UPDATE ON nodes FOR EACH ROW
    WHEN ((OLD.name, OLD.silent, OLD.driver_state, OLD.labels, OLD.cuda_version, OLD.enforcing)
       <> (NEW.name, NEW.silent, NEW.driver_state, NEW.labels, NEW.cuda_version, NEW.enforcing))
    EXECUTE FUNCTION note_plan_change('node');
CREATE TRIGGER plan_changed AFTER UPDATE ON teams FOR EACH ROW
    WHEN (OLD.weight <> NEW.weight) EXECUTE FUNCTION note_plan_change('every_pool');
CREATE TRIGGER plan_changed AFTER UPDATE ON unix_users FOR EACH ROW
    WHEN ((OLD.name, OLD.principal_id) <> (NEW.name, NEW.principal_id)) EXECUTE FUNCTION note_plan_change('every_pool');
CREATE TRIGGER plan_added_to AFTER INSERT OR DELETE ON gpus FOR EACH ROW EXECUTE FUNCTION note_plan_change('its_pool');
CREATE TRIGGER plan_added_to AFTER INSERT OR DELETE ON teams FOR EACH ROW EXECUTE FUNCTION note_plan_change('every_pool');
CREATE TRIGGER plan_added_to AFTER INSERT OR DELETE ON unix_users FOR EACH ROW EXECUTE FUNCTION note_plan_change('every_pool');
CREATE TRIGGER plan_changed AFTER INSERT OR UPDATE OR DELETE ON quotas FOR EACH ROW EXECUTE FUNCTION note_plan_change('its_pool');
CREATE TRIGGER plan_changed AFTER INSERT OR UPDATE OR DELETE ON boosts FOR EACH ROW EXECUTE FUNCTION note_plan_change('its_pool');
CREATE TRIGGER plan_changed AFTER INSERT OR UPDATE OR DELETE ON person_caps FOR EACH ROW EXECUTE FUNCTION note_plan_change('its_pool');
CREATE TRIGGER plan_changed AFTER INSERT OR UPDATE OR DELETE ON settings FOR EACH ROW EXECUTE FUNCTION note_plan_change('every_pool');
CREATE TRIGGER plan_changed AFTER INSERT OR UPDATE OR DELETE ON pools FOR EACH ROW EXECUTE FUNCTION note_plan_change('every_pool');
CREATE TRIGGER plan_changed AFTER INSERT OR UPDATE OR DELETE ON classes FOR EACH ROW EXECUTE FUNCTION note_plan_change('every_pool');
CREATE TRIGGER plan_changed AFTER INSERT OR UPDATE OR DELETE ON maintenance FOR EACH ROW EXECUTE FUNCTION note_plan_change('every_pool');
CREATE TRIGGER plan_changed AFTER INSERT OR UPDATE OR DELETE ON borrow_bans FOR EACH ROW EXECUTE FUNCTION note_plan_change('every_pool');
