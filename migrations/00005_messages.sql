-- Where messages go besides the inbox, and calendar feeds.

-- +goose Up
-- A channel is a person's, a team's, or with neither the organisation's.
CREATE TABLE channels (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    principal_id bigint REFERENCES principals,
    team_id      bigint REFERENCES teams,
    name         text   NOT NULL,
    kind         text   NOT NULL CHECK (kind IN ('inbox', 'email', 'slack', 'webhook')),
    -- A URL or a mailbox. A person's email goes to the address that they signed in with.
    address      text   NOT NULL DEFAULT '',
    -- Signs a webhook's requests, and so cannot be hashed.
    secret       text   NOT NULL DEFAULT '',
    topics       text[] NOT NULL,
    -- The batch that is on its way, or empty; since when; and how often it has failed.
    batch        text   NOT NULL DEFAULT '',
    batch_at     timestamptz,
    attempts     integer NOT NULL DEFAULT 0,
    -- The last attempt. Its failure is empty if it went through.
    tried_at     timestamptz,
    failure      text   NOT NULL DEFAULT '',
    -- A batch was given up, and nothing has gone through since.
    gave_up      boolean NOT NULL DEFAULT false,
    CHECK (principal_id IS NULL OR team_id IS NULL)
);
CREATE UNIQUE INDEX ON channels (coalesce(principal_id, 0), coalesce(team_id, 0), lower(name));
CREATE INDEX ON channels (principal_id);

CREATE TABLE outbox (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    channel_id bigint NOT NULL REFERENCES channels ON DELETE CASCADE,
    queued_at  timestamptz NOT NULL,
    -- From then on it is not worth sending.
    stale_at   timestamptz,
    batched    boolean NOT NULL DEFAULT false,
    at         timestamptz NOT NULL,
    kind       text   NOT NULL,
    title      text   NOT NULL,
    body       text   NOT NULL,
    link       text   NOT NULL,
    -- On a shared channel, the names of those whom it is about.
    person     text   NOT NULL,
    team       text   NOT NULL,
    -- What a webhook's receiver is told besides the words, if anything.
    data       jsonb
);
CREATE INDEX ON outbox (channel_id, id);

-- The hosts on which people may have webhooks of their own.
CREATE TABLE webhook_hosts (host text PRIMARY KEY);

-- The latest end of which a booking's owner has been reminded.
CREATE TABLE reminders (
    booking_id bigint PRIMARY KEY REFERENCES bookings,
    ends_at    timestamptz NOT NULL
);

CREATE TABLE calendar_feeds (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    principal_id bigint NOT NULL REFERENCES principals,
    -- Null: the person's own bookings.
    team_id      bigint REFERENCES teams,
    secret_hash  bytea  NOT NULL UNIQUE,
    created_at   timestamptz NOT NULL,
    read_at      timestamptz,
    UNIQUE NULLS NOT DISTINCT (principal_id, team_id)
);
