-- Sums kept ahead for the pages about money, efficiency and planning. Each can be made again from the rows that it adds up.

-- +goose Up
-- The charges of each line. Triggers keep this and the next table, in the transaction that posts.
CREATE TABLE line_sums (
    month        date   NOT NULL,
    team_id      bigint NOT NULL,
    booking_id   bigint NOT NULL,
    corrects     date,
    project      text   NOT NULL,
    payer_id     bigint NOT NULL,
    unix_user    text   NOT NULL,
    pool_id      bigint NOT NULL,
    imported     boolean NOT NULL,
    unit_price   numeric,
    dispute_id   bigint NOT NULL,
    gpu_seconds  bigint NOT NULL,
    busy_seconds bigint NOT NULL,
    idle_seconds bigint NOT NULL,
    credit       numeric NOT NULL,
    CONSTRAINT one_line UNIQUE NULLS NOT DISTINCT (month, team_id, booking_id, corrects, project, payer_id, unix_user, pool_id, imported, unit_price, dispute_id)
) WITH (fillfactor = 90);

-- The rounded lines of a team's month in a pool. A line that has come to nothing does not count.
CREATE TABLE subtotals (
    month            date   NOT NULL,
    team_id          bigint NOT NULL,
    pool_id          bigint NOT NULL,
    lines            bigint NOT NULL,
    gpu_seconds      bigint NOT NULL,
    unpriced_seconds bigint NOT NULL,
    busy_seconds     bigint NOT NULL,
    idle_seconds     bigint NOT NULL,
    amount           numeric NOT NULL,
    busy_amount      numeric NOT NULL,
    -- Of busy and idle time together.
    held_amount      numeric NOT NULL,
    PRIMARY KEY (month, team_id, pool_id)
);

-- +goose StatementBegin
CREATE FUNCTION add_to_subtotals(changed line_sums[], sign integer) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO subtotals AS s
    SELECT month, team_id, pool_id, sign * count(*), sign * sum(gpu_seconds), sign * coalesce(sum(gpu_seconds) FILTER (WHERE unit_price IS NULL), 0),
           sign * sum(busy_seconds), sign * sum(idle_seconds),
           sign * (coalesce(sum(cost(gpu_seconds, unit_price, currency_digits)), 0) - sum(credit)),
           sign * coalesce(sum(cost(busy_seconds, unit_price, currency_digits)), 0),
           sign * coalesce(sum(cost(busy_seconds + idle_seconds, unit_price, currency_digits)), 0)
    FROM unnest(changed), (SELECT currency_digits FROM settings LIMIT 1) currency
    WHERE gpu_seconds <> 0 OR credit <> 0
    GROUP BY month, team_id, pool_id
    ON CONFLICT (month, team_id, pool_id) DO UPDATE
    SET lines = s.lines + excluded.lines, gpu_seconds = s.gpu_seconds + excluded.gpu_seconds, unpriced_seconds = s.unpriced_seconds + excluded.unpriced_seconds,
        busy_seconds = s.busy_seconds + excluded.busy_seconds, idle_seconds = s.idle_seconds + excluded.idle_seconds,
        amount = s.amount + excluded.amount, busy_amount = s.busy_amount + excluded.busy_amount, held_amount = s.held_amount + excluded.held_amount;
END $$;

CREATE FUNCTION lines_changed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'UPDATE' THEN
        PERFORM add_to_subtotals(array_agg(was::line_sums), -1) FROM was GROUP BY month;
    END IF;
    PERFORM add_to_subtotals(array_agg(becomes::line_sums), 1) FROM becomes GROUP BY month;
    RETURN NULL;
END $$;

CREATE FUNCTION charges_posted() RETURNS trigger LANGUAGE plpgsql AS $$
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

CREATE FUNCTION digits_changed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM subtotals;
    PERFORM add_to_subtotals(array_agg(line_sums), 1) FROM line_sums GROUP BY month;
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER add_up AFTER INSERT ON charges REFERENCING NEW TABLE AS posted FOR EACH STATEMENT EXECUTE FUNCTION charges_posted();
CREATE TRIGGER add_up AFTER INSERT ON accruals REFERENCING NEW TABLE AS posted FOR EACH STATEMENT EXECUTE FUNCTION charges_posted();
CREATE TRIGGER take_out AFTER DELETE ON accruals REFERENCING OLD TABLE AS posted FOR EACH STATEMENT EXECUTE FUNCTION charges_posted();
CREATE TRIGGER add_up_new AFTER INSERT ON line_sums REFERENCING NEW TABLE AS becomes FOR EACH STATEMENT EXECUTE FUNCTION lines_changed();
CREATE TRIGGER add_up_changed AFTER UPDATE ON line_sums REFERENCING OLD TABLE AS was NEW TABLE AS becomes FOR EACH STATEMENT EXECUTE FUNCTION lines_changed();
CREATE TRIGGER round_anew AFTER UPDATE ON settings FOR EACH ROW WHEN (old.currency_digits <> new.currency_digits) EXECUTE FUNCTION digits_changed();

-- The lines of all months, with today's names.
CREATE VIEW live_lines AS
SELECT l.month, l.corrects, l.team_id, coalesce(t.name, '')::text AS team, coalesce(t.cost_center, '')::text AS cost_center, l.project, l.payer_id,
       coalesce(p.name, l.unix_user)::text AS payer, l.booking_id, coalesce(b.name, '')::text AS booking_name, coalesce(c.name, '')::text AS class,
       l.pool_id, pools.name AS pool, l.imported, l.unit_price, l.gpu_seconds, l.busy_seconds, l.idle_seconds, l.dispute_id, l.credit
FROM line_sums l
LEFT JOIN teams t ON t.id = l.team_id
LEFT JOIN principals p ON p.id = l.payer_id
LEFT JOIN bookings b ON b.id = l.booking_id
LEFT JOIN classes c ON c.id = b.class_id
JOIN pools ON pools.id = l.pool_id
WHERE l.gpu_seconds <> 0 OR l.credit <> 0;

-- How far the two tables below are valid. From there on their readers add up the rows themselves.
CREATE TABLE summed (
    name  text PRIMARY KEY,
    until timestamptz NOT NULL
);
INSERT INTO summed VALUES ('span_hours', 'epoch'), ('demand_hours', 'epoch');

-- The GPU-seconds of each hour by state. Time without a span is there as unknown.
CREATE TABLE span_hours (
    hour        timestamptz NOT NULL,
    -- The pool that the GPUs are in today, and the spans' own.
    gpu_pool_id bigint NOT NULL,
    pool_id     bigint NOT NULL,
    -- The holder's, or zero.
    team_id     bigint NOT NULL,
    seconds     bigint NOT NULL,
    state       text   NOT NULL,
    cause       text   NOT NULL
);
CREATE INDEX ON span_hours (hour);

-- +goose StatementBegin
CREATE FUNCTION gpu_past_changed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE summed SET until = least(until, date_trunc('hour', CASE
        WHEN (old.pool_id, old.installed_at) = (new.pool_id, new.installed_at) THEN least(old.retired_at, new.retired_at)
        ELSE least(old.installed_at, new.installed_at) END, 'UTC'))
    WHERE name = 'span_hours';
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER sum_anew AFTER INSERT ON gpus FOR EACH ROW EXECUTE FUNCTION gpu_past_changed();
CREATE TRIGGER sum_changed_anew AFTER UPDATE ON gpus FOR EACH ROW
    WHEN ((old.pool_id, old.installed_at, old.retired_at) IS DISTINCT FROM (new.pool_id, new.installed_at, new.retired_at))
    EXECUTE FUNCTION gpu_past_changed();

-- Where each job would have stood had it not waited, so that a full pool does not hide its own peaks.
CREATE VIEW job_demand AS
SELECT b.id AS booking_id, b.pool_id, b.state, b.ends_at, b.first_started, b.gpus,
       (CASE WHEN b.workload = 'online_inference' OR b.duration_s IS NULL THEN 'serving'
             WHEN b.interruptible THEN 'interruptible' ELSE 'firm' END)::text AS kind,
       least(greatest(b.created_at, b.fixed_start), b.first_started)::timestamptz AS wanted_at,
       (CASE WHEN b.state NOT IN ('ended', 'cancelled') THEN coalesce(b.duration_s, 3e9) ELSE
           (SELECT coalesce(sum(extract(epoch FROM upper(held) - lower(held))), 0)
            FROM unnest((SELECT range_agg(tstzrange(r.starts_at, r.ends_at)) FROM runs r WHERE r.booking_id = b.id)) AS held) END)::bigint AS seconds
FROM bookings b WHERE b.first_started IS NOT NULL;

-- The demand of the bookings that were over before the time in summed, as its changes in each hour.
CREATE TABLE demand_hours (
    pool_id     bigint NOT NULL,
    hour        timestamptz NOT NULL,
    kind        text   NOT NULL,
    -- By how many GPUs it rose, and how many GPU-seconds that added within the hour.
    gpus        bigint NOT NULL,
    gpu_seconds bigint NOT NULL,
    -- The bookings that were wanted in it.
    jobs        bigint NOT NULL,
    PRIMARY KEY (pool_id, hour, kind)
);

-- +goose StatementBegin
CREATE FUNCTION add_demand(booking_ids bigint[], sign integer) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH jobs AS MATERIALIZED (
        SELECT pool_id, kind, gpus, floor(extract(epoch FROM wanted_at))::bigint AS wanted, seconds FROM job_demand WHERE booking_id = ANY (booking_ids)
    )
    INSERT INTO demand_hours AS d
    SELECT pool_id, to_timestamp(at / 3600 * 3600), kind, sign * sum(change), sign * sum(change * (3600 - at % 3600)), sign * count(*) FILTER (WHERE change > 0)
    FROM jobs, LATERAL (VALUES (wanted, gpus), (wanted + seconds, -gpus)) edge (at, change)
    GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
    ON CONFLICT (pool_id, hour, kind) DO UPDATE
    SET gpus = d.gpus + excluded.gpus, gpu_seconds = d.gpu_seconds + excluded.gpu_seconds, jobs = d.jobs + excluded.jobs;
END $$;

-- A booking's workload is all of its demand that can change once it is over. It is taken out before, and put back after.
CREATE FUNCTION workload_changed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF new.ends_at < (SELECT until FROM summed WHERE name = 'demand_hours' FOR SHARE) THEN
        PERFORM add_demand(ARRAY[new.id], CASE TG_WHEN WHEN 'BEFORE' THEN -1 ELSE 1 END);
    END IF;
    RETURN new;
END $$;
-- +goose StatementEnd
CREATE TRIGGER take_out_demand BEFORE UPDATE OF workload ON bookings FOR EACH ROW WHEN (old.state IN ('ended', 'cancelled')) EXECUTE FUNCTION workload_changed();
CREATE TRIGGER put_back_demand AFTER UPDATE OF workload ON bookings FOR EACH ROW WHEN (old.state IN ('ended', 'cancelled')) EXECUTE FUNCTION workload_changed();

-- What is not summed is found by these.
CREATE INDEX bookings_over ON bookings (ends_at) WHERE state IN ('ended', 'cancelled');
CREATE INDEX bookings_by_start ON bookings (first_started);
CREATE INDEX bookings_gone_wrong ON bookings (ends_at) WHERE outcome NOT IN ('', 'completed');
CREATE INDEX booking_interruptions ON booking_events (at) WHERE kind = 'interrupted';
CREATE INDEX refusals ON unmet_demand (at) WHERE booking_id IS NULL;
CREATE INDEX spans_without_booking ON spans (to_at) WHERE state IN ('unbooked', 'occupied');
CREATE INDEX spans_starved ON spans (to_at) WHERE state = 'idle' AND cause IN ('starved', 'holding_memory');
