-- What the organisation has and decides.
-- No column defaults to now(): every time comes from the portal's one clock.

-- +goose Up
CREATE EXTENSION IF NOT EXISTS btree_gist;

CREATE TABLE settings (
    only_row         boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    currency         text    NOT NULL DEFAULT 'USD',
    timezone         text    NOT NULL DEFAULT 'UTC',
    waiting_promises integer NOT NULL DEFAULT 10 CHECK (waiting_promises > 0),
    working_percent  integer NOT NULL DEFAULT 5 CHECK (working_percent BETWEEN 1 AND 100),
    notice_s         bigint  NOT NULL DEFAULT 300 CHECK (notice_s > 0),
    half_life_s      bigint  NOT NULL DEFAULT 604800 CHECK (half_life_s > 0),
    -- How far ahead a fixed start may lie. Zero: any distance.
    horizon_s        bigint  NOT NULL DEFAULT 0 CHECK (horizon_s >= 0),
    keep_readings_s  bigint  NOT NULL DEFAULT 1209600,
    -- How long a borrower who ignores a notice may not borrow. Zero: they always may.
    borrow_ban_s     bigint  NOT NULL DEFAULT 604800 CHECK (borrow_ban_s >= 0),
    -- A date such as 2026-04-01, before which use is shown and costs nothing; or empty.
    billing_from     text    NOT NULL DEFAULT '',
    -- The site means to set no rates, and is not reminded to.
    without_rates    boolean NOT NULL DEFAULT false,
    -- The places to which the currency is rounded.
    currency_digits  integer NOT NULL DEFAULT 2
);
INSERT INTO settings DEFAULT VALUES;

CREATE TABLE audit_events (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at         timestamptz NOT NULL,
    actor_kind text   NOT NULL,
    actor_id   bigint NOT NULL,
    actor_name text   NOT NULL,
    action     text   NOT NULL,
    subject    text   NOT NULL,
    denied     boolean NOT NULL,
    before     jsonb,
    after      jsonb,
    request_id text   NOT NULL
);
CREATE INDEX ON audit_events (subject text_pattern_ops, id);
CREATE INDEX ON audit_events (request_id) WHERE request_id <> '';
CREATE INDEX ON audit_events (id) WHERE denied;
-- Their values repeat, so these stay small.
CREATE INDEX ON audit_events (at);
CREATE INDEX ON audit_events (action text_pattern_ops);
-- These leave out the commonest values, which a look at the newest events soon finds.
CREATE INDEX ON audit_events (lower(actor_name), id) WHERE lower(actor_name) <> 'berth';
CREATE INDEX ON audit_events (actor_kind, id) WHERE actor_kind NOT IN ('person', 'service_account', 'system');

-- +goose StatementBegin
CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% only grows', TG_TABLE_NAME;
END $$;
-- +goose StatementEnd
CREATE TRIGGER only_grows BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_events
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

CREATE TABLE teams (
    id               bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name             text   NOT NULL,
    cost_center      text   NOT NULL DEFAULT '',
    oidc_groups      text[] NOT NULL DEFAULT '{}',
    oidc_lead_groups text[] NOT NULL DEFAULT '{}' CHECK ('*' <> ALL (oidc_lead_groups)),
    monthly_budget   numeric CHECK (monthly_budget >= 0),
    weight           numeric NOT NULL DEFAULT 1 CHECK (weight > 0),
    hard_budget      boolean NOT NULL DEFAULT false
);
CREATE UNIQUE INDEX teams_name ON teams (lower(name));

CREATE TABLE principals (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind       text   NOT NULL CHECK (kind IN ('person', 'service_account', 'bootstrap')),
    name       text   NOT NULL,
    issuer     text,
    subject    text,
    email      text   NOT NULL DEFAULT '',
    -- The provider said so; most say nothing.
    email_unverified boolean NOT NULL DEFAULT false,
    -- As of the last sign-in that said anything about groups.
    groups     text[] NOT NULL DEFAULT '{}',
    -- As of the last request: the portal's settings decide it.
    admin      boolean NOT NULL DEFAULT false,
    timezone   text   NOT NULL DEFAULT '',
    created_at timestamptz NOT NULL,
    signed_in_at timestamptz,
    disabled_at  timestamptz,
    UNIQUE (issuer, subject),
    -- A person without them is expected, and has not signed in yet.
    CHECK ((issuer IS NULL) = (subject IS NULL) AND (issuer IS NULL OR kind = 'person'))
);
CREATE UNIQUE INDEX principals_expected ON principals (lower(email)) WHERE kind = 'person' AND issuer IS NULL;
CREATE UNIQUE INDEX principals_one_bootstrap ON principals (kind) WHERE kind = 'bootstrap';

CREATE TABLE unix_users (
    name         text PRIMARY KEY,
    principal_id bigint NOT NULL REFERENCES principals,
    -- Given by an admin or a lead, and so not dropped for being absent from a claim.
    by_hand      boolean NOT NULL DEFAULT false
);
CREATE INDEX ON unix_users (principal_id);

-- Memberships given by hand. Those that follow from groups are not stored, so
-- that a change to a team's groups takes effect without a new sign-in.
CREATE TABLE added_members (
    team_id      bigint NOT NULL REFERENCES teams,
    principal_id bigint NOT NULL REFERENCES principals,
    lead         boolean NOT NULL,
    PRIMARY KEY (principal_id, team_id)
);

-- Bookings and charges hold a project's name as text, so that they outlive its row.
CREATE TABLE projects (
    team_id bigint  NOT NULL REFERENCES teams,
    name    text    NOT NULL,
    closed  boolean NOT NULL
);
CREATE UNIQUE INDEX ON projects (team_id, lower(name));

CREATE VIEW members AS
SELECT team_id, principal_id, bool_or(lead)::boolean AS lead, bool_or(by_hand)::boolean AS by_hand
FROM (
    SELECT team_id, principal_id, lead, true AS by_hand FROM added_members
    UNION ALL
    SELECT t.id, p.id, p.groups && t.oidc_lead_groups, false
    FROM teams t JOIN principals p ON p.groups && (t.oidc_groups || t.oidc_lead_groups)
    UNION ALL
    -- Every person is in the group *.
    SELECT t.id, p.id, false, false FROM teams t, principals p WHERE '*' = ANY (t.oidc_groups) AND p.kind = 'person'
) AS sources
GROUP BY team_id, principal_id;

-- Secrets are stored as SHA-256 hashes throughout.
CREATE TABLE logins (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    hash         bytea  NOT NULL UNIQUE,
    principal_id bigint NOT NULL REFERENCES principals,
    created_at   timestamptz NOT NULL,
    expires_at   timestamptz NOT NULL,
    used_at      timestamptz
);
CREATE INDEX ON logins (principal_id);

CREATE TABLE sign_in_attempts (
    state_hash bytea PRIMARY KEY,
    nonce      text NOT NULL,
    verifier   text NOT NULL,
    return_to  text NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON sign_in_attempts (expires_at);

CREATE TABLE sign_in_problems (
    id     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at     timestamptz NOT NULL,
    who    text NOT NULL,
    kind   text NOT NULL,
    detail text NOT NULL,
    -- A repeat replaces the time and the detail, and is counted.
    times  bigint NOT NULL DEFAULT 1,
    UNIQUE (kind, who)
);

CREATE TABLE tokens (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    hash         bytea  NOT NULL UNIQUE,
    principal_id bigint NOT NULL REFERENCES principals,
    created_at   timestamptz NOT NULL,
    revoked_at   timestamptz,
    -- The rest is for a person's token. A service account has these itself.
    name         text NOT NULL DEFAULT '',
    scope        text NOT NULL DEFAULT 'full' CHECK (scope IN ('read', 'book', 'full')),
    expires_at   timestamptz,
    used_at      timestamptz
);
CREATE INDEX ON tokens (principal_id);

CREATE TABLE service_accounts (
    id         bigint PRIMARY KEY REFERENCES principals,
    team_id    bigint NOT NULL REFERENCES teams,
    -- Null while the team has nobody to own it: the admins stand in.
    owner_id   bigint REFERENCES principals,
    scope      text   NOT NULL CHECK (scope IN ('read', 'book', 'full')),
    expires_at timestamptz NOT NULL,
    -- Empty: all that its team may use.
    pool_ids   bigint[] NOT NULL DEFAULT '{}',
    class_ids  bigint[] NOT NULL DEFAULT '{}',
    -- Zero: no cap of its own.
    max_gpus                integer NOT NULL DEFAULT 0 CHECK (max_gpus >= 0),
    max_gpu_hours_per_day   integer NOT NULL DEFAULT 0 CHECK (max_gpu_hours_per_day >= 0),
    max_requests_per_minute integer NOT NULL DEFAULT 0 CHECK (max_requests_per_minute >= 0),
    revoked_at timestamptz
);

-- Apart from the account, whose row a booking keeps locked while its caps are checked.
CREATE TABLE service_account_uses (
    account_id bigint PRIMARY KEY REFERENCES principals,
    used_at    timestamptz NOT NULL
);

CREATE TABLE issuers (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name           text   NOT NULL,
    kind           text   NOT NULL CHECK (kind IN ('github', 'kubernetes', 'other')),
    url            text   NOT NULL UNIQUE,
    -- A key set with public keys alone. Empty: they are found by discovery.
    keys           text   NOT NULL,
    max_lifetime_s bigint NOT NULL CHECK (max_lifetime_s > 0)
);
CREATE UNIQUE INDEX issuers_name ON issuers (lower(name));

-- An issuer's JWT with this audience and these claims acts as the account.
CREATE TABLE trusts (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    account_id bigint NOT NULL REFERENCES service_accounts,
    issuer_id  bigint NOT NULL REFERENCES issuers,
    audience   text   NOT NULL,
    claims     jsonb  NOT NULL
);
CREATE INDEX ON trusts (issuer_id, audience);

-- The ends that an owner has been warned of. One that is put off is warned of anew.
CREATE TABLE expiry_warnings (
    kind    text   NOT NULL,
    id      bigint NOT NULL,
    ends_at timestamptz NOT NULL,
    PRIMARY KEY (kind, id, ends_at)
);

-- A terminal that waits for a person's approval. It polls with the secret, and the person types the code.
CREATE TABLE terminal_logins (
    secret_hash bytea PRIMARY KEY,
    code_hash   bytea NOT NULL UNIQUE,
    name        text  NOT NULL,
    expires_at  timestamptz NOT NULL,
    -- Whoever has answered.
    principal_id bigint REFERENCES principals,
    approved    boolean NOT NULL DEFAULT false
);

CREATE TABLE join_tokens (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    hash       bytea NOT NULL UNIQUE,
    created_by text  NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    -- Null: any number until it expires.
    uses       integer CHECK (uses > 0),
    used       integer NOT NULL DEFAULT 0,
    revoked_at timestamptz
);

CREATE TABLE pools (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name          text NOT NULL,
    -- A pattern with * and ?, or the exact model in a pool that made itself.
    match_model   text NOT NULL,
    automatic     boolean NOT NULL,
    -- Null: the whole pool.
    default_quota integer CHECK (default_quota >= 0),
    -- The labels that a GPU's node must have.
    match_labels  jsonb   NOT NULL DEFAULT '{}',
    stoppable_only boolean NOT NULL DEFAULT false,
    walk_up       boolean NOT NULL DEFAULT false
);
CREATE UNIQUE INDEX pools_name ON pools (lower(name));

CREATE TABLE nodes (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name           text NOT NULL,
    enrolled_at    timestamptz NOT NULL,
    -- When a report last arrived, and the end of the newest interval reported.
    heard_at       timestamptz,
    reported_to    timestamptz,
    silent         boolean NOT NULL DEFAULT false,
    agent_version  text NOT NULL DEFAULT '',
    driver_state   text NOT NULL DEFAULT 'ok',
    driver_message text NOT NULL DEFAULT '',
    driver_version text NOT NULL DEFAULT '',
    -- Major × 1000 + minor × 10, as the driver gives it, so that 12.10 is after 12.9. Zero: unknown.
    cuda_version   integer NOT NULL DEFAULT 0 CHECK (cuda_version >= 0),
    enforcing      boolean NOT NULL DEFAULT false,
    labels         jsonb NOT NULL DEFAULT '{}',
    -- How far its clock is ahead of the portal's.
    clock_ahead_s  bigint NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX nodes_name ON nodes (lower(name));

CREATE TABLE node_tokens (
    node_id bigint PRIMARY KEY REFERENCES nodes,
    hash    bytea NOT NULL UNIQUE
);

CREATE TABLE gpus (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    uuid         text    NOT NULL UNIQUE,
    node_id      bigint  NOT NULL REFERENCES nodes,
    pool_id      bigint  NOT NULL REFERENCES pools,
    index        integer NOT NULL,
    model        text    NOT NULL,
    -- Numbered as a node's cuda_version is.
    compute_capability integer NOT NULL DEFAULT 0 CHECK (compute_capability >= 0),
    -- The card of a MIG slice, which need never have had a row. A slice's profile is in its model.
    parent_uuid  text    NOT NULL DEFAULT '',
    memory_mib   bigint,
    health       text    NOT NULL CHECK (health IN ('ok', 'warning', 'failed')),
    fault        text    NOT NULL DEFAULT '',
    installed_at timestamptz NOT NULL,
    retired_at   timestamptz,
    -- Equal, and not zero, for the GPUs of a node that NVLink joins.
    nvlink_group integer NOT NULL DEFAULT 0,
    shared_memory boolean NOT NULL DEFAULT false,
    -- The Unix users with a process on it in the newest report, each followed by a line break.
    users        text    NOT NULL DEFAULT ''
);
CREATE INDEX ON gpus (node_id);
CREATE INDEX ON gpus (pool_id);

CREATE TABLE health_events (
    gpu_id bigint NOT NULL REFERENCES gpus,
    at     timestamptz NOT NULL,
    text   text NOT NULL,
    PRIMARY KEY (gpu_id, at, text)
);

CREATE TABLE quotas (
    pool_id      bigint  NOT NULL REFERENCES pools,
    team_id      bigint  NOT NULL REFERENCES teams,
    gpus         integer NOT NULL CHECK (gpus >= 0),
    -- Null: no limit.
    borrow_limit integer CHECK (borrow_limit >= 0),
    PRIMARY KEY (pool_id, team_id)
);

-- How many of a pool's GPUs may be promised to one person of a team. Leads set it, with or without a quota.
CREATE TABLE person_caps (
    pool_id bigint  NOT NULL REFERENCES pools,
    team_id bigint  NOT NULL REFERENCES teams,
    gpus    integer NOT NULL CHECK (gpus > 0),
    PRIMARY KEY (pool_id, team_id)
);

-- Dates are in the organisation's zone, and both are included.
CREATE TABLE boosts (
    pool_id    bigint  NOT NULL,
    team_id    bigint  NOT NULL,
    gpus       integer NOT NULL CHECK (gpus > 0),
    from_date  date    NOT NULL,
    until_date date    NOT NULL CHECK (until_date >= from_date),
    FOREIGN KEY (pool_id, team_id) REFERENCES quotas
);
CREATE INDEX ON boosts (pool_id, team_id);

-- A cordon has no end until it is lifted; 9999-01-01 stands for that.
CREATE TABLE maintenance (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind       text NOT NULL CHECK (kind IN ('cordon', 'window')),
    pool_id    bigint REFERENCES pools,
    node_id    bigint REFERENCES nodes,
    gpu_id     bigint REFERENCES gpus,
    starts_at  timestamptz NOT NULL,
    ends_at    timestamptz NOT NULL CHECK (ends_at >= starts_at),
    reason     text NOT NULL,
    created_by text NOT NULL,
    CHECK (num_nonnulls(pool_id, node_id, gpu_id) = 1)
);
CREATE INDEX ON maintenance (ends_at);

CREATE VIEW maintained_gpus AS
SELECT m.id AS maintenance_id, m.kind, m.starts_at, m.ends_at, g.id AS gpu_id, g.pool_id
FROM maintenance m JOIN gpus g ON g.id = m.gpu_id OR g.node_id = m.node_id OR g.pool_id = m.pool_id
WHERE m.ends_at > m.starts_at;

CREATE TABLE messages (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    principal_id bigint NOT NULL REFERENCES principals,
    at           timestamptz NOT NULL,
    kind         text NOT NULL,
    title        text NOT NULL,
    body         text NOT NULL,
    -- A path in the portal.
    link         text NOT NULL,
    read_at      timestamptz
);
CREATE INDEX ON messages (principal_id, id);
CREATE INDEX messages_unread ON messages (principal_id) WHERE read_at IS NULL;

CREATE TABLE classes (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name         text    NOT NULL,
    rank         integer NOT NULL,
    price_factor numeric NOT NULL CHECK (price_factor >= 0),
    -- Zero: any duration.
    longest_s    bigint  NOT NULL DEFAULT 0 CHECK (longest_s >= 0),
    promise      boolean NOT NULL,
    overtakes    boolean NOT NULL,
    open_ended   boolean NOT NULL,
    exempt       boolean NOT NULL,
    -- Only for the teams that it is granted to.
    restricted   boolean NOT NULL
);
CREATE UNIQUE INDEX classes_name ON classes (lower(name));
INSERT INTO classes (name, rank, price_factor, promise, overtakes, open_ended, exempt, restricted) VALUES
    ('urgent',     40, 1,   true,  true,  false, false, true),
    ('production', 30, 1,   true,  false, true,  true,  true),
    ('standard',   20, 1,   true,  false, false, false, false),
    ('spot',       10, 0.5, false, false, false, false, false);

-- A pool with rows here is kept for those teams, or those classes.
CREATE TABLE pool_teams (
    pool_id bigint NOT NULL REFERENCES pools,
    team_id bigint NOT NULL REFERENCES teams,
    PRIMARY KEY (pool_id, team_id)
);
CREATE TABLE pool_classes (
    pool_id  bigint NOT NULL REFERENCES pools,
    class_id bigint NOT NULL REFERENCES classes,
    PRIMARY KEY (pool_id, class_id)
);

CREATE TABLE class_grants (
    class_id bigint NOT NULL REFERENCES classes,
    team_id  bigint NOT NULL REFERENCES teams,
    PRIMARY KEY (team_id, class_id)
);

-- Null stands for any pool, or any class. The most specific row applies.
CREATE TABLE idle_policies (
    pool_id  bigint REFERENCES pools,
    class_id bigint REFERENCES classes,
    action   text    NOT NULL CHECK (action IN ('observe', 'warn', 'reclaim')),
    after_s  bigint  NOT NULL CHECK (after_s > 0),
    grace_s  bigint  NOT NULL CHECK (grace_s > 0),
    keeps    integer NOT NULL CHECK (keeps >= 0),
    UNIQUE NULLS NOT DISTINCT (pool_id, class_id)
);

CREATE TABLE borrow_bans (
    principal_id bigint PRIMARY KEY REFERENCES principals,
    until        timestamptz NOT NULL,
    -- The end of the run whose notice was ignored.
    ignored_at   timestamptz NOT NULL
);

CREATE TABLE rates (
    pool_id      bigint  NOT NULL REFERENCES pools,
    -- From midnight in the organisation's zone.
    from_date    date    NOT NULL,
    per_gpu_hour numeric NOT NULL CHECK (per_gpu_hour >= 0),
    borrowing_factor numeric NOT NULL DEFAULT 1 CHECK (borrowing_factor >= 0),
    unbooked_factor  numeric NOT NULL DEFAULT 1 CHECK (unbooked_factor >= 0),
    off_peak_factor  numeric NOT NULL DEFAULT 1 CHECK (off_peak_factor >= 0),
    -- Peak time is between these minutes of the day, Monday to Friday.
    peak_from    integer NOT NULL DEFAULT 480,
    peak_until   integer NOT NULL DEFAULT 1200 CHECK (peak_until > peak_from),
    PRIMARY KEY (pool_id, from_date)
);

CREATE TABLE sweeps (
    name         text PRIMARY KEY,
    succeeded_at timestamptz,
    -- That of the last round, or empty.
    failure      text NOT NULL DEFAULT ''
);
