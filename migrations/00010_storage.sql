-- Less to keep for good: one charge for a day's running time, one row for a day's hourly sums, and a smaller index of spans.

-- +goose Up
-- What has been posted so far of time that is still growing. A query of charges finds these too.
-- Each gives way to a larger one, and in the end to a charge.
CREATE TABLE accruals (PRIMARY KEY (source_key)) INHERITS (charges);
-- That is what tells one from a charge.
ALTER TABLE accruals ALTER id SET DEFAULT 0;
CREATE INDEX ON accruals (booking_id);
CREATE INDEX ON accruals (month, team_id);

-- +goose StatementBegin
CREATE OR REPLACE FUNCTION charges_posted() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    sign integer := CASE TG_OP WHEN 'DELETE' THEN -1 ELSE 1 END;
BEGIN
    INSERT INTO line_sums AS l
    SELECT month, coalesce(team_id, 0), coalesce(booking_id, 0), corrects, project, coalesce(payer_id, 0), unix_user, pool_id, imported, unit_price,
           coalesce(dispute_id, 0), sign * sum(gpu_seconds), sign * sum(busy_seconds), sign * sum(idle_seconds), sign * sum(credit)
    FROM posted GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11 ORDER BY 1, 2, 3
    ON CONFLICT ON CONSTRAINT one_line DO UPDATE
    SET gpu_seconds = l.gpu_seconds + excluded.gpu_seconds, busy_seconds = l.busy_seconds + excluded.busy_seconds,
        idle_seconds = l.idle_seconds + excluded.idle_seconds, credit = l.credit + excluded.credit;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION add_to_charged_days() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO charged_days AS d
    SELECT day, pool_id, team_id, CASE TG_OP WHEN 'DELETE' THEN -1 ELSE 1 END * sum(gpu_seconds)
    FROM posted WHERE team_id IS NOT NULL GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
    ON CONFLICT (day, pool_id, team_id) DO UPDATE SET gpu_seconds = d.gpu_seconds + excluded.gpu_seconds;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER add_up_days AFTER INSERT ON accruals REFERENCING NEW TABLE AS posted FOR EACH STATEMENT EXECUTE FUNCTION add_to_charged_days();
CREATE TRIGGER take_out_days AFTER DELETE ON accruals REFERENCING OLD TABLE AS posted FOR EACH STATEMENT EXECUTE FUNCTION add_to_charged_days();
CREATE TRIGGER add_up AFTER INSERT ON accruals REFERENCING NEW TABLE AS posted FOR EACH STATEMENT EXECUTE FUNCTION charges_posted();
CREATE TRIGGER take_out AFTER DELETE ON accruals REFERENCING OLD TABLE AS posted FOR EACH STATEMENT EXECUTE FUNCTION charges_posted();
CREATE TRIGGER never_changes BEFORE UPDATE OR TRUNCATE ON accruals FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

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

-- An index holds an equal text once, and an equal array once for each row.
CREATE FUNCTION users_key(users text[]) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT users::text';
DROP INDEX spans_by_users;
CREATE INDEX spans_by_users ON spans (users_key(users)) WHERE users <> '{}';

CREATE OR REPLACE VIEW user_sets AS
WITH RECURSIVE sets (users) AS (
    (SELECT users FROM ONLY spans WHERE users <> '{}' ORDER BY users_key(users) LIMIT 1)
    UNION ALL
    SELECT (SELECT s.users FROM ONLY spans s WHERE s.users <> '{}' AND users_key(s.users) > users_key(sets.users) ORDER BY users_key(s.users) LIMIT 1)
    FROM sets WHERE sets.users IS NOT NULL
)
SELECT users::text[] AS users FROM sets WHERE users IS NOT NULL;
