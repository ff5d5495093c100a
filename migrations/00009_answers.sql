-- What a large site's reports came to, kept for a while for the pages. Any row may be deleted at any time.

-- +goose Up
CREATE TABLE answers (
    question   text PRIMARY KEY,
    -- The sum of answer_inputs.changes when the work began. With another, the answer is void.
    changes    bigint NOT NULL,
    as_of      timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    content    bytea NOT NULL
);

-- A row for each table, so that a long import keeps no other change waiting.
CREATE TABLE answer_inputs (
    name    text PRIMARY KEY,
    changes bigint NOT NULL
);

-- +goose StatementBegin
CREATE FUNCTION void_answers() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO answer_inputs AS i VALUES (TG_TABLE_NAME, 1) ON CONFLICT (name) DO UPDATE SET changes = i.changes + 1;
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER void_answers AFTER INSERT OR UPDATE OR DELETE ON level_targets FOR EACH ROW EXECUTE FUNCTION void_answers();
CREATE TRIGGER void_answers AFTER INSERT OR UPDATE OR DELETE ON rates FOR EACH ROW EXECUTE FUNCTION void_answers();
CREATE TRIGGER void_answers AFTER INSERT OR UPDATE OR DELETE ON imported_jobs FOR EACH STATEMENT EXECUTE FUNCTION void_answers();
CREATE TRIGGER void_answers AFTER UPDATE ON settings FOR EACH ROW WHEN (old IS DISTINCT FROM new) EXECUTE FUNCTION void_answers();
CREATE TRIGGER void_answers AFTER UPDATE ON classes FOR EACH ROW WHEN (old IS DISTINCT FROM new) EXECUTE FUNCTION void_answers();
CREATE TRIGGER void_answers AFTER UPDATE ON pools FOR EACH ROW WHEN (old.name <> new.name) EXECUTE FUNCTION void_answers();
