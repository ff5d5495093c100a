-- What the agents saw, the state of every GPU-second, and what it cost.

-- +goose Up
-- A row is a pack: some readings of one GPU that end in the same hour, as internal/site/usage encodes them.
-- Those of an hour that is over are written here once, and stay as they are until they are pruned.
CREATE TABLE readings (
    gpu_id  bigint NOT NULL REFERENCES gpus,
    -- The earliest beginning, and the latest end.
    from_at timestamptz NOT NULL,
    to_at   timestamptz NOT NULL CHECK (to_at > from_at),
    packed  bytea NOT NULL
);
CREATE INDEX ON readings (gpu_id, to_at);

-- Reports come in here, so that only a small table has rows that come and go. A query of readings finds these too.
-- Its room is soon needed again, and giving that back would lock reports out.
CREATE TABLE fresh_readings () INHERITS (readings)
    WITH (autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false);
CREATE INDEX ON fresh_readings (gpu_id, to_at);

-- Readings are complete from this time on; spans before it cannot be rebuilt.
CREATE TABLE readings_kept (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    from_at  timestamptz NOT NULL
);
INSERT INTO readings_kept (from_at) VALUES ('epoch');

CREATE TABLE fresh_host_readings (
    node_id         bigint NOT NULL,
    from_at         timestamptz NOT NULL,
    to_at           timestamptz NOT NULL,
    cpu_percent     real,
    memory_percent  real,
    iowait_percent  real,
    disk_read_bps   real,
    disk_write_bps  real,
    net_receive_bps real,
    net_send_bps    real,
    PRIMARY KEY (node_id, to_at, from_at)
);

-- The same for an hour that is over, with an element for each report.
CREATE TABLE packed_host_readings (
    node_id         bigint NOT NULL REFERENCES nodes,
    pack_from       timestamptz NOT NULL,
    pack_to         timestamptz NOT NULL,
    -- In seconds: how long before pack_to it ended, and how long it was.
    ended           smallint[] NOT NULL,
    lasted          smallint[] NOT NULL,
    cpu_percent     real[] NOT NULL,
    memory_percent  real[] NOT NULL,
    iowait_percent  real[] NOT NULL,
    disk_read_bps   real[] NOT NULL,
    disk_write_bps  real[] NOT NULL,
    net_receive_bps real[] NOT NULL,
    net_send_bps    real[] NOT NULL
);
CREATE INDEX ON packed_host_readings (node_id, pack_to);

-- Only conditions on node_id, pack_from and pack_to spare unpacking. A reading ends less than an hour before its pack_to.
CREATE VIEW host_readings AS
SELECT node_id, from_at AS pack_from, to_at AS pack_to, from_at, to_at,
       cpu_percent, memory_percent, iowait_percent, disk_read_bps, disk_write_bps, net_receive_bps, net_send_bps
FROM fresh_host_readings
UNION ALL
SELECT node_id, pack_from, pack_to, pack_to - (ended + lasted) * interval '1 second', pack_to - ended * interval '1 second',
       cpu_percent, memory_percent, iowait_percent, disk_read_bps, disk_write_bps, net_receive_bps, net_send_bps
FROM (SELECT node_id, pack_from, pack_to, unnest(ended) AS ended, unnest(lasted) AS lasted,
             unnest(cpu_percent) AS cpu_percent, unnest(memory_percent) AS memory_percent, unnest(iowait_percent) AS iowait_percent,
             unnest(disk_read_bps) AS disk_read_bps, unnest(disk_write_bps) AS disk_write_bps,
             unnest(net_receive_bps) AS net_receive_bps, unnest(net_send_bps) AS net_send_bps
      FROM packed_host_readings) unpacked;

-- The end of the first report that had a process whose start its agent does not give.
CREATE TABLE sightings (
    gpu_id   bigint NOT NULL REFERENCES gpus,
    process  text   NOT NULL,
    first_at timestamptz NOT NULL,
    -- To within an hour.
    last_at  timestamptz NOT NULL,
    PRIMARY KEY (gpu_id, process)
);

-- Processes without a known owner that a holder has said are theirs.
CREATE TABLE process_claims (
    gpu_id     bigint NOT NULL REFERENCES gpus,
    process    text   NOT NULL,
    booking_id bigint NOT NULL REFERENCES bookings,
    PRIMARY KEY (gpu_id, process)
);

-- From when on a GPU's spans are out of date.
CREATE TABLE dirty_gpus (
    gpu_id  bigint NOT NULL,
    from_at timestamptz NOT NULL
) WITH (autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false);
CREATE INDEX ON dirty_gpus (gpu_id);

-- A GPU's spans follow each other without gaps, from its first report on.
CREATE TABLE spans (
    gpu_id     bigint NOT NULL REFERENCES gpus,
    from_at    timestamptz NOT NULL,
    to_at      timestamptz NOT NULL CHECK (to_at > from_at),
    -- That of the booking that holds or pays, or else the GPU's.
    pool_id    bigint NOT NULL REFERENCES pools,
    state      text   NOT NULL CHECK (state IN
        ('maintenance', 'failed', 'unknown', 'occupied', 'busy', 'idle', 'unbooked', 'free')),
    cause      text   NOT NULL,
    -- The holder.
    booking_id bigint REFERENCES bookings,
    -- The holder, or one that overruns. Without it, occupied and unbooked time is split among the users.
    paying_id  bigint REFERENCES bookings,
    -- The Unix users with a process on the GPU; '' stands for those that are not known.
    users      text[] NOT NULL,
    borrowed   boolean NOT NULL DEFAULT false,
    PRIMARY KEY (gpu_id, to_at)
);
CREATE INDEX ON spans (booking_id) WHERE booking_id IS NOT NULL;
CREATE INDEX spans_occupied ON spans (booking_id) WHERE state = 'occupied';
-- With from_at, adding up a past day fetches no later span.
CREATE INDEX ON spans (pool_id, to_at, from_at);
-- An index holds an equal text once, and an equal array once for each row.
CREATE FUNCTION users_key(users text[]) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT users::text';
-- Few values, so it is small, and the Unix users that were ever seen can be read off it.
CREATE INDEX spans_by_users ON spans (users_key(users)) WHERE users <> '{}';

-- Each value of users in spans, without open_spans. A step of the recursion skips to the next in the index.
CREATE VIEW user_sets AS
WITH RECURSIVE sets (users) AS (
    (SELECT users FROM ONLY spans WHERE users <> '{}' ORDER BY users_key(users) LIMIT 1)
    UNION ALL
    SELECT (SELECT s.users FROM ONLY spans s WHERE s.users <> '{}' AND users_key(s.users) > users_key(sets.users) ORDER BY users_key(s.users) LIMIT 1)
    FROM sets WHERE sets.users IS NOT NULL
)
SELECT users::text[] AS users FROM sets WHERE users IS NOT NULL;

-- A GPU's last two spans, which every sweep changes: mostly what it is doing, and the seconds since its last report.
-- A query of spans finds these too. No index has their times, so that they are updated in place.
CREATE TABLE open_spans (
    last boolean NOT NULL,
    PRIMARY KEY (gpu_id, last)
) INHERITS (spans) WITH (fillfactor = 45);
CREATE INDEX ON open_spans (booking_id);
CREATE INDEX open_spans_occupied ON open_spans (booking_id) WHERE state = 'occupied';

-- Readings summed by hour, and kept for good. A mean is over the seconds that had that reading.
CREATE TABLE hours (
    gpu_id          bigint NOT NULL REFERENCES gpus,
    hour            timestamptz NOT NULL,
    seconds         integer NOT NULL,
    utilization     real,
    sm_activity     real,
    iowait_percent  real,
    energy_j        real,
    -- These two are the highest.
    temperature_c   real,
    memory_used_mib bigint,
    PRIMARY KEY (gpu_id, hour)
-- The present hour is rewritten every few minutes, and the room of its old rows must not wait for a fifth of the table.
) WITH (autovacuum_vacuum_scale_factor = 0.002);

-- The rows of hours for a day in UTC that can no longer change, with an element for each hour from midnight on.
CREATE TABLE packed_hours (
    gpu_id          bigint NOT NULL REFERENCES gpus,
    day             timestamptz NOT NULL,
    -- Null for an hour that had no row.
    seconds         smallint[] NOT NULL,
    -- These four are in hundredths.
    utilization     smallint[] NOT NULL,
    sm_activity     smallint[] NOT NULL,
    iowait_percent  smallint[] NOT NULL,
    temperature_c   smallint[] NOT NULL,
    energy_j        real[] NOT NULL,
    -- Exact up to 16 TiB.
    memory_used_mib real[] NOT NULL,
    PRIMARY KEY (gpu_id, day)
);

-- No working sensor gives more than this holds.
CREATE FUNCTION hundredths(reading real) RETURNS smallint LANGUAGE sql IMMUTABLE
    AS 'SELECT (CASE WHEN reading > 327 THEN 32700 ELSE reading * 100 END)::smallint';

-- Only conditions on gpu_id and pack_from spare unpacking. An hour begins less than a day after its pack_from.
CREATE VIEW all_hours AS
SELECT gpu_id, hour AS pack_from, hour, seconds, utilization, sm_activity, iowait_percent, energy_j, temperature_c, memory_used_mib FROM hours
UNION ALL
SELECT gpu_id, day, day + (n - 1) * interval '1 hour', seconds[n]::integer, utilization[n]::real / 100::real, sm_activity[n]::real / 100::real,
       iowait_percent[n]::real / 100::real, energy_j[n], temperature_c[n]::real / 100::real, memory_used_mib[n]::bigint
FROM packed_hours, generate_series(1, 24) AS n WHERE seconds[n] IS NOT NULL;

CREATE TABLE dirty_hours (
    gpu_id bigint NOT NULL,
    hour   timestamptz NOT NULL,
    PRIMARY KEY (gpu_id, hour)
);

-- The state of each GPU of a large fleet, in physical order, as the last review of findings saw it.
CREATE TABLE census (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    taken_at timestamptz NOT NULL,
    node_ids bigint[] NOT NULL,
    pool_ids bigint[] NOT NULL,
    -- The holder's, or zero.
    team_ids bigint[] NOT NULL,
    states   text[]   NOT NULL
);

CREATE TABLE findings (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- Equal for as long as it is the same mismatch.
    key          text NOT NULL,
    kind         text NOT NULL CHECK (kind IN ('unbooked', 'overrun', 'intruder', 'no_show', 'idle', 'silent_node', 'failing_gpu')),
    node_id      bigint NOT NULL REFERENCES nodes,
    gpu_id       bigint REFERENCES gpus,
    -- For an overrun the booking that overruns; else the holder, if there is one.
    booking_id   bigint REFERENCES bookings,
    unix_user    text NOT NULL,
    principal_id bigint REFERENCES principals,
    detail       text NOT NULL,
    since        timestamptz NOT NULL,
    closed_at    timestamptz,
    -- When the owner of an idle booking was told that it may be reclaimed, and from when.
    reclaim_from timestamptz
);
CREATE UNIQUE INDEX findings_open ON findings (key) WHERE closed_at IS NULL;
CREATE INDEX ON findings (booking_id);
CREATE INDEX ON findings (node_id, id);

-- Each time that the owner of an idle booking has said "keep it".
CREATE TABLE keeps (
    booking_id bigint NOT NULL REFERENCES bookings,
    until      timestamptz NOT NULL
);
CREATE INDEX ON keeps (booking_id);

-- The time that a booking has been given back for being kept out.
CREATE TABLE made_up (
    booking_id bigint PRIMARY KEY REFERENCES bookings,
    seconds    bigint NOT NULL
);

-- The signals that agents have reported, so that a report that comes twice is audited once.
CREATE TABLE agent_actions (
    node_id  bigint NOT NULL REFERENCES nodes,
    order_id text   NOT NULL,
    signal   text   NOT NULL,
    pid      bigint NOT NULL,
    at       timestamptz NOT NULL,
    PRIMARY KEY (node_id, order_id, signal, pid, at)
);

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
    -- Null: unattributed.
    team_id     bigint REFERENCES teams,
    project     text   NOT NULL,
    payer_id    bigint REFERENCES principals,
    -- Without a payer: the Unix user, if that much is known.
    unix_user   text   NOT NULL DEFAULT '',
    -- Null: use without a booking.
    booking_id  bigint REFERENCES bookings,
    pool_id     bigint NOT NULL REFERENCES pools,
    -- Per GPU-hour. Null: unpriced, which is not free.
    unit_price  numeric,
    -- Negative in a correction.
    gpu_seconds bigint NOT NULL,
    -- The parts of that which were busy, and idle.
    busy_seconds bigint NOT NULL DEFAULT 0,
    idle_seconds bigint NOT NULL DEFAULT 0,
    imported    boolean NOT NULL DEFAULT false,
    -- The closed month that the day lies in, if the entry came too late for it.
    corrects    date,
    -- An entry with a dispute has no time, and takes this much off.
    dispute_id  bigint,
    credit      numeric NOT NULL DEFAULT 0
);
CREATE INDEX ON charges (pool_id, day);
CREATE INDEX ON charges (month, team_id);
CREATE INDEX ON charges (booking_id);
CREATE TRIGGER only_grows BEFORE UPDATE OR DELETE OR TRUNCATE ON charges
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

-- The charges of a team's day in a pool, for the quota review. The trigger keeps it, in the transaction that posts.
CREATE TABLE charged_days (
    day         date   NOT NULL,
    pool_id     bigint NOT NULL,
    team_id     bigint NOT NULL,
    gpu_seconds bigint NOT NULL,
    PRIMARY KEY (day, pool_id, team_id)
);
-- +goose StatementBegin
CREATE FUNCTION add_to_charged_days() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO charged_days AS d
    SELECT day, pool_id, team_id, CASE TG_OP WHEN 'DELETE' THEN -1 ELSE 1 END * sum(gpu_seconds)
    FROM posted WHERE team_id IS NOT NULL GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
    ON CONFLICT (day, pool_id, team_id) DO UPDATE SET gpu_seconds = d.gpu_seconds + excluded.gpu_seconds;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER add_up_days AFTER INSERT ON charges REFERENCING NEW TABLE AS posted FOR EACH STATEMENT EXECUTE FUNCTION add_to_charged_days();

-- What has been posted so far of time that is still growing. A query of charges finds these too.
-- Each gives way to a larger one, and in the end to a charge.
CREATE TABLE accruals (PRIMARY KEY (source_key)) INHERITS (charges);
-- That is what tells one from a charge.
ALTER TABLE accruals ALTER id SET DEFAULT 0;
CREATE INDEX ON accruals (booking_id);
CREATE INDEX ON accruals (month, team_id);
CREATE TRIGGER never_changes BEFORE UPDATE OR TRUNCATE ON accruals FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
CREATE TRIGGER add_up_days AFTER INSERT ON accruals REFERENCING NEW TABLE AS posted FOR EACH STATEMENT EXECUTE FUNCTION add_to_charged_days();
CREATE TRIGGER take_out_days AFTER DELETE ON accruals REFERENCING OLD TABLE AS posted FOR EACH STATEMENT EXECUTE FUNCTION add_to_charged_days();

-- The weeks, by their Monday, for which a team's digest has been dealt with.
CREATE TABLE digests (
    team_id bigint NOT NULL REFERENCES teams,
    week    date   NOT NULL,
    PRIMARY KEY (week, team_id)
);
