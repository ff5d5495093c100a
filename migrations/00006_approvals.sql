-- Approvals: which requests need one, and what became of them.

-- +goose Up
-- A rule applies where all of its conditions hold. Null is no condition.
CREATE TABLE approval_rules (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name          text   NOT NULL,
    team_id       bigint REFERENCES teams ON DELETE CASCADE,
    pool_id       bigint REFERENCES pools ON DELETE CASCADE,
    class_id      bigint REFERENCES classes ON DELETE CASCADE,
    gpus_over     integer CHECK (gpus_over >= 0),
    longer_than_s bigint  CHECK (longer_than_s > 0),
    cost_over     numeric CHECK (cost_over >= 0),
    approver      text   NOT NULL CHECK (approver IN ('lead', 'admin')),
    hold_s        bigint NOT NULL CHECK (hold_s > 0)
);
CREATE UNIQUE INDEX approval_rules_name ON approval_rules (lower(name));

CREATE TABLE approval_requests (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind        text   NOT NULL CHECK (kind IN ('booking', 'edit', 'quota')),
    team_id     bigint NOT NULL REFERENCES teams,
    pool_id     bigint NOT NULL REFERENCES pools,
    -- Several for a series; none for quota.
    booking_ids bigint[] NOT NULL,
    -- Neither of these two may decide.
    asker_id    bigint NOT NULL REFERENCES principals,
    owner_id    bigint NOT NULL REFERENCES principals,
    asked_at    timestamptz NOT NULL,
    expires_at  timestamptz NOT NULL,
    approver    text   NOT NULL CHECK (approver IN ('lead', 'admin')),
    -- What is asked for, why that needs approval, and what it does to others, in words.
    summary     text   NOT NULL,
    why         text   NOT NULL,
    effect      text   NOT NULL,
    -- Null: unpriced.
    cost        numeric,
    -- What an approval applies, for an edit or for quota.
    terms       jsonb  NOT NULL,
    -- A pending request may have lapsed or been withdrawn a moment before the sweep says so here.
    state       text   NOT NULL DEFAULT 'pending' CHECK (state IN ('pending', 'approved', 'rejected', 'lapsed', 'withdrawn')),
    closed_at   timestamptz,
    decided_by  text   NOT NULL DEFAULT '',
    reason      text   NOT NULL DEFAULT ''
);
CREATE INDEX ON approval_requests USING gin (booking_ids);
CREATE INDEX approval_requests_pending ON approval_requests (expires_at) WHERE state = 'pending';

-- Each decision about a booking or an edit of it: who let it have its GPUs, or did not.
CREATE TABLE approvals (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    booking_id bigint  NOT NULL REFERENCES bookings,
    decided_by text    NOT NULL,
    decided_at timestamptz NOT NULL,
    approved   boolean NOT NULL
);
CREATE INDEX ON approvals (booking_id);
