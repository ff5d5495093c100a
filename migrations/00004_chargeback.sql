-- Statements and their closing, budgets, and use from before Berth.
-- A month is the date of its first day.

-- +goose Up
CREATE TABLE closed_months (
    month     date PRIMARY KEY,
    -- Its bounds, zone and currency as they were, whatever the settings become.
    from_at   timestamptz NOT NULL,
    to_at     timestamptz NOT NULL,
    timezone  text NOT NULL,
    currency  text NOT NULL,
    closed_at timestamptz NOT NULL,
    closed_by text NOT NULL
);

-- The lines of closed months, frozen.
CREATE TABLE closed_lines (
    month        date   NOT NULL REFERENCES closed_months,
    corrects     date,
    team_id      bigint NOT NULL,
    team         text   NOT NULL,
    cost_center  text   NOT NULL,
    project      text   NOT NULL,
    payer_id     bigint NOT NULL,
    payer        text   NOT NULL,
    booking_id   bigint NOT NULL,
    booking_name text   NOT NULL,
    class        text   NOT NULL,
    pool_id      bigint NOT NULL,
    pool         text   NOT NULL,
    imported     boolean NOT NULL,
    unit_price   numeric,
    gpu_seconds  bigint NOT NULL,
    busy_seconds bigint NOT NULL,
    idle_seconds bigint NOT NULL,
    dispute_id   bigint NOT NULL,
    credit       numeric NOT NULL
);
CREATE INDEX ON closed_lines (month, team_id);
CREATE INDEX ON closed_lines (booking_id) WHERE booking_id <> 0;
CREATE TRIGGER only_grows BEFORE UPDATE OR DELETE OR TRUNCATE ON closed_lines
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
CREATE TRIGGER only_grows BEFORE UPDATE OR DELETE OR TRUNCATE ON closed_months
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

-- What money.Currency.Cost works out. It divides whole numbers, since numeric's own division rounds.
CREATE FUNCTION cost(gpu_seconds bigint, unit_price numeric, digits integer) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN div(gpu_seconds * unit_price * (10 ^ digits)::bigint + CASE WHEN gpu_seconds < 0 THEN -1800 ELSE 1800 END, 3600) / (10 ^ digits)::bigint;

-- The sums of closed_lines, so that a trend need not read a year of them.
CREATE TABLE closed_subtotals (
    month            date   NOT NULL REFERENCES closed_months,
    team_id          bigint NOT NULL,
    team             text   NOT NULL,
    cost_center      text   NOT NULL,
    pool_id          bigint NOT NULL,
    gpu_seconds      bigint NOT NULL,
    unpriced_seconds bigint NOT NULL,
    busy_seconds     bigint NOT NULL,
    idle_seconds     bigint NOT NULL,
    amount           numeric NOT NULL,
    busy_amount      numeric NOT NULL,
    idle_amount      numeric NOT NULL,
    PRIMARY KEY (month, team_id, pool_id)
);
CREATE TRIGGER only_grows BEFORE UPDATE OR DELETE OR TRUNCATE ON closed_subtotals
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

-- Whose a Unix name's use without a booking was when its day was first posted, so
-- that posting the day again does not move it to the owner's later team. Zero is nobody.
CREATE TABLE day_payers (
    pool_id   bigint NOT NULL,
    day       date   NOT NULL,
    unix_user text   NOT NULL,
    payer_id  bigint NOT NULL,
    team_id   bigint NOT NULL,
    PRIMARY KEY (pool_id, day, unix_user)
);
CREATE INDEX day_payers_without_team ON day_payers (payer_id) WHERE payer_id <> 0 AND team_id = 0;

-- A team's month, from when it is over.
CREATE TABLE statements (
    month         date   NOT NULL,
    team_id       bigint NOT NULL REFERENCES teams,
    signed_at     timestamptz,
    signed_by     text NOT NULL DEFAULT '',
    signed_amount numeric,
    -- These two are given when the month is closed.
    number        text UNIQUE,
    energy_j      double precision,
    PRIMARY KEY (month, team_id)
);

-- A booking's cost in one month goes to this project, in place of its own.
CREATE TABLE project_moves (
    booking_id bigint NOT NULL REFERENCES bookings,
    month      date   NOT NULL,
    project    text   NOT NULL,
    PRIMARY KEY (booking_id, month)
);

CREATE TABLE disputes (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    month       date   NOT NULL,
    team_id     bigint NOT NULL REFERENCES teams,
    -- The line, as it was.
    line_key    text   NOT NULL,
    description text   NOT NULL,
    project     text   NOT NULL,
    payer_id    bigint REFERENCES principals,
    unix_user   text   NOT NULL,
    booking_id  bigint REFERENCES bookings,
    pool_id     bigint NOT NULL REFERENCES pools,
    imported    boolean NOT NULL,
    amount      numeric NOT NULL,

    reason      text   NOT NULL,
    raiser_id   bigint NOT NULL REFERENCES principals,
    raised_at   timestamptz NOT NULL,
    answered_at timestamptz,
    answered_by text   NOT NULL DEFAULT '',
    answer      text   NOT NULL DEFAULT '',
    credit      numeric NOT NULL DEFAULT 0 CHECK (credit >= 0)
);
CREATE UNIQUE INDEX disputes_open ON disputes (line_key) WHERE answered_at IS NULL;
CREATE INDEX ON disputes (month, team_id);
ALTER TABLE charges ADD FOREIGN KEY (dispute_id) REFERENCES disputes;

-- The energy that GPUs used on a day while a team's booking paid for them.
CREATE TABLE team_energy (
    day      date   NOT NULL,
    team_id  bigint NOT NULL REFERENCES teams,
    energy_j double precision NOT NULL,
    PRIMARY KEY (day, team_id)
);

-- The pools whose rates have changed since their charges were marked.
CREATE TABLE repriced_pools (
    pool_id bigint NOT NULL
);

-- What the rate builder was last given for a pool.
CREATE TABLE pool_costs (
    pool_id bigint PRIMARY KEY REFERENCES pools,
    costs   jsonb NOT NULL
);

-- Budgets besides a team's own monthly one.
CREATE TABLE budgets (
    team_id    bigint  NOT NULL REFERENCES teams,
    -- Empty: the whole team.
    project    text    NOT NULL,
    -- Null: each month anew. Else both are included.
    from_date  date,
    until_date date CHECK (until_date >= from_date),
    amount     numeric NOT NULL CHECK (amount >= 0),
    hard       boolean NOT NULL,
    CHECK ((from_date IS NULL) = (until_date IS NULL)),
    UNIQUE NULLS NOT DISTINCT (team_id, project, from_date)
);

CREATE TABLE budget_alerts (
    team_id    bigint NOT NULL REFERENCES teams,
    project    text   NOT NULL,
    from_date  date   NOT NULL,
    until_date date   NOT NULL,
    -- A budget with a new amount alerts afresh.
    amount     numeric NOT NULL,
    kind       text   NOT NULL,
    PRIMARY KEY (team_id, project, from_date, until_date, amount, kind)
);

-- Imported use, summed by day. Charges for it follow from these rows, as others do from spans.
CREATE TABLE imported_days (
    pool_id     bigint  NOT NULL REFERENCES pools,
    day         date    NOT NULL,
    team_id     bigint  NOT NULL REFERENCES teams,
    project     text    NOT NULL,
    unix_user   text    NOT NULL,
    -- False for history only, which has hours and costs nothing.
    billed      boolean NOT NULL,
    gpu_seconds bigint  NOT NULL,
    PRIMARY KEY (pool_id, day, team_id, project, unix_user, billed)
);

-- Each imported row, so that it is known when it comes again, and for forecasts and replays.
-- Its team and pool have no foreign keys, which would be checked a row at a time; imported_days has them.
CREATE TABLE imported_jobs (
    key          text COLLATE "C" NOT NULL,
    -- Which of a file's rows with the same content and no id this is; else 1.
    repeat       integer NOT NULL,
    team_id      bigint  NOT NULL,
    pool_id      bigint  NOT NULL,
    unix_user    text    NOT NULL,
    project      text    NOT NULL,
    gpus         integer NOT NULL,
    submit_at    timestamptz,
    starts_at    timestamptz NOT NULL,
    ends_at      timestamptz NOT NULL,
    -- It had not ended when it was last exported.
    running      boolean NOT NULL,
    -- How its time from billed_since on was imported.
    billed       boolean NOT NULL,
    billed_since timestamptz NOT NULL,
    PRIMARY KEY (key, repeat)
);
