-- +goose Up
CREATE TABLE alerts (
    id              TEXT PRIMARY KEY,
    incident        TEXT NOT NULL UNIQUE,
    kind            TEXT NOT NULL,
    text            TEXT NOT NULL,
    number_id       TEXT NOT NULL,
    phone_number_id TEXT NOT NULL,
    owner           TEXT NOT NULL,
    created_at      BIGINT NOT NULL,
    state           TEXT NOT NULL,
    attempts        BIGINT NOT NULL,
    due_at          BIGINT NOT NULL
);
CREATE INDEX alerts_pending ON alerts (number_id, id) WHERE state = 'pending';

-- Meta's events have no id, so a duplicate is known by its digest.
CREATE TABLE webhook_events (
    digest      TEXT PRIMARY KEY,
    received_at BIGINT NOT NULL
);
CREATE INDEX webhook_events_by_age ON webhook_events (received_at);

-- A reading of one account's numbers that is under way.
CREATE TABLE surveys (
    id         TEXT PRIMARY KEY,
    connection TEXT NOT NULL,
    waba_id    TEXT NOT NULL,
    listed     BOOLEAN NOT NULL,
    position   TEXT NOT NULL,
    tries      BIGINT NOT NULL,
    started_at BIGINT NOT NULL,
    due_at     BIGINT NOT NULL
);
