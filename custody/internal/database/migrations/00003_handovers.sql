-- +goose Up
-- A handover, an offboarding or a batch: work on many numbers.
CREATE TABLE runs (
    id            TEXT PRIMARY KEY,
    kind          TEXT NOT NULL,
    state         TEXT NOT NULL,
    requested_by  TEXT NOT NULL,
    reason        TEXT NOT NULL,
    recipient     TEXT NOT NULL,
    terms         TEXT NOT NULL,
    audit_entries TEXT NOT NULL,
    created_at    BIGINT NOT NULL,
    expires_at    BIGINT NOT NULL,
    accepted_at   BIGINT NOT NULL,
    finished_at   BIGINT NOT NULL
);
CREATE INDEX runs_by_kind ON runs (kind, id);
CREATE INDEX runs_by_state ON runs (state, expires_at);

-- One number's part in a run.
CREATE TABLE chores (
    id                   TEXT PRIMARY KEY,
    run_id               TEXT NOT NULL REFERENCES runs,
    number_id            TEXT NOT NULL REFERENCES numbers,
    phone_number_id      TEXT NOT NULL,
    display_phone_number TEXT NOT NULL,
    from_owner           TEXT NOT NULL,
    to_owner             TEXT NOT NULL,
    shed                 TEXT NOT NULL,
    state                TEXT NOT NULL,
    steps                TEXT NOT NULL,
    operation_id         TEXT NOT NULL,
    rotations            BIGINT NOT NULL,
    version_before       TEXT NOT NULL,
    verdict              TEXT NOT NULL,
    note                 TEXT NOT NULL,
    problem              TEXT NOT NULL,
    audit_entries        TEXT NOT NULL,
    due_at               BIGINT NOT NULL
);
CREATE INDEX chores_by_run ON chores (run_id, state);
CREATE INDEX chores_by_number ON chores (number_id, state);
CREATE INDEX chores_due ON chores (due_at) WHERE due_at > 0;

CREATE TABLE approvals (
    id           TEXT PRIMARY KEY,
    number_id    TEXT NOT NULL REFERENCES numbers,
    state        TEXT NOT NULL,
    requested_by TEXT NOT NULL,
    reason       TEXT NOT NULL,
    decided_by   TEXT NOT NULL,
    created_at   BIGINT NOT NULL,
    expires_at   BIGINT NOT NULL
);
CREATE INDEX approvals_by_number ON approvals (number_id, requested_by);
